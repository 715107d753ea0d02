"""Event time on real clocks and processes. The unit tests have the rest, on simulated time."""

import time

from e2e import ledger
from e2e.harness import wait_until

IDLE_MS = 100
WHEN_IDLE = ("--idle-ms", IDLE_MS, "--advance-when-idle")
LINES = ["a,100,1", "b,200,2", "a,300,4"]
WINDOWS = ["a,0,5", "b,0,2"]


def outwait_the_idle_timeout():
    time.sleep(10 * IDLE_MS / 1000)


def test_the_last_window_closes_under_ingestion_time(member):
    member.publish("points", ["0,0"])
    member.submit("pi2", "--from", "topic:points", "--window", 0.2, "--workers", 1)
    assert member.wait_for_topic("pi", 1) == [4]


def test_the_last_window_closes_when_idle_if_the_job_opts_in(member):
    member.publish("in", LINES)
    member.submit(*ledger.command(member, *WHEN_IDLE))
    assert sorted(member.wait_for_topic("windows", 2)) == WINDOWS


def test_the_last_window_otherwise_waits_for_a_drain(member):
    member.publish("in", LINES)
    job = member.submit(*ledger.command(member, "--idle-ms", IDLE_MS, lag_ms=0))
    member.wait_for_topic("out", len(LINES))
    outwait_the_idle_timeout()
    assert member.topic("windows") == []
    member.ok("drain", job)
    assert sorted(member.topic("windows")) == WINDOWS


def test_the_end_of_input_closes_windows_that_are_decades_apart(member):
    decade = 10 * 365 * 86_400_000
    lines = [f"a,{decades * decade - 1},1" for decades in (-5, 0, 5, 500)]
    member.write("in.txt", "\n".join(lines))
    member.submit("--wait", *ledger.command(member, source="file:in.txt"))
    assert len(member.topic("windows")) == len(lines)
    ledger.check(member, lines)


def test_after_a_restore_a_window_closes_without_its_key(member):
    member.submit(*ledger.command(member))
    member.publish("in", LINES)
    member.wait_for_topic("out", len(LINES))
    member.kill()
    member.start()
    member.publish("in", ["other,5000,1"])
    assert sorted(member.wait_for_topic("windows", 2)) == WINDOWS


def test_late_items_are_counted_and_kept_across_a_restart_too(member):
    job = member.submit(*ledger.command(member))
    member.publish("in", ["a,5000,1"])
    member.wait_for_topic("out", 1)
    member.ok("restart", job)
    member.publish("in", ["a,4499,2", "a,4500,4", "b,0,8"])
    assert sorted(member.wait_for_topic("late", 2)) == [["a", 4499, 2], ["b", 0, 8]]
    member.ok("drain", job)
    assert sum(stage["late"] for stage in member.status(job)["stages"]) == 2
    assert member.topic("windows") == ["a,4000,4", "a,5000,1"]


def test_a_source_that_python_holds_back_is_not_idle(member):
    gate = member.write("gate", "")
    # In order, and so dense that a watermark that moved with the clock would pass them all.
    lines = [f"k{number % 5},{number // 100},1" for number in range(20_000)]
    member.publish("in", lines)
    python = ledger.held_while(gate)
    command = ledger.command(member, *WHEN_IDLE, to="file:out.txt", lag_ms=0, python=python)
    job = member.submit(*command)

    def items_read():
        return member.status(job)["stages"][0]["items_out"]

    wait_until(items_read, "the source to read")
    outwait_the_idle_timeout()
    assert items_read() < len(lines)
    gate.unlink()
    member.wait_for_topic("windows", 5)
    member.ok("drain", job)
    ledger.check(member, lines, lag_ms=0)
