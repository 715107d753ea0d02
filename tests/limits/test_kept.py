"""What a member keeps, at the default sizes, and how long it waits."""

import json
import re
import subprocess
import sys

import psutil
import pytest

from e2e.harness import is_alive, wait_until
from e2e.network import Port
from e2e.python_map import IDENTITY, TOPICS, folder, handler, numbers, submit
from e2e.test_full_disk import mount  # noqa: F401
from limits.edges import KIB, MIB, attempt, edges


def load(member, command, lines):
    """Streams the lines to a command."""
    process = member.spawn(*command, stdin=subprocess.PIPE)
    with process.process.stdin as stdin:
        stdin.writelines(f"{line}\n".encode() for line in lines)
    assert process.wait() == 0, process.stderr


def first_of(member, source):
    """The first word of the oldest item."""
    stage = handler(member, "transform_list = lambda items: [i.split()[0] for i in items]")
    ends = ("--from", source, "--start", "oldest", "--count", 1, "--to", "file:first.txt")
    member.submit("--wait", "python-map", *ends, *stage, "--workers", 1, "--skip-lost")
    return (member.work / "first.txt").read_text().strip()


def test_bytes_of_a_topic(member):
    filler = "x" * (MIB - KIB)
    load(member, ("publish", "in"), (f"{number} {filler}" for number in range(1024)))
    assert first_of(member, "topic:in") == "0"
    load(member, ("publish", "in"), (f"{number} {filler}" for number in range(1024, 3072)))
    assert 2046 <= int(first_of(member, "topic:in")) <= 2048


def test_bytes_of_a_journal(member):
    filler = "x" * (MIB - KIB)
    load(member, ("map", "load", "m"), (f"k,{number} {filler}" for number in range(256)))
    assert first_of(member, "map:m") == "k,0"
    load(member, ("map", "load", "m"), (f"k,{number} {filler}" for number in range(256, 1024)))
    oldest = wait_until(lambda: int(first_of(member, "map:m")[2:]), "the journal to be trimmed")
    assert oldest <= 1024 - 256
    assert member.ok("map", "get", "m", "k").startswith("1023 ")


def test_a_batch_counts_for_256_bytes(headrace):
    headrace.start("--topic-bytes", 20 * 256)
    for number in numbers(60):
        headrace.publish("in", [number])
    assert headrace.topic("in") in (numbers(60)[-20:], numbers(60)[-21:])


def test_age_of_items_and_log_lines(headrace):
    headrace.start("--retention-hours", 0.002)
    job = submit(headrace, handler(headrace, "transform_list = lambda items: print('hi') or items"))
    headrace.publish("in", ["old"])
    assert headrace.wait_for_topic("out", 1) == ["old"]
    wait_until(lambda: "hi\n" in headrace.ok("logs", job), "the line")
    wait_until(lambda: not headrace.topic("out"), "the item to go", timeout=120)
    wait_until(lambda: "hi\n" not in headrace.ok("logs", job), "the line to go", timeout=120)


def test_long_lines_in_a_log_and_in_the_dashboard(member):
    source = """
        def transform_list(items):
            print("x" * int(items[0]), flush=True)
            return ["x" * int(items[0])]
    """
    sizes = [4 * KIB, 4 * KIB + 1, 64 * KIB, MIB]
    job = submit(member, handler(member, source), "--max-batch", 1)
    member.publish("in", sizes)
    member.wait_for_topic("out", len(sizes))
    wait_until(lambda: member.ok("logs", job).count("x") >= sum(sizes), "the lines")
    logged = [line.count("x") for line in member.ok("logs", job).splitlines() if "xx" in line]
    assert (logged[:3], sum(logged)) == (sizes[:3], sum(sizes))
    port = Port(member)
    items = json.loads(port.get_with_token("/api/topics/out").text)["items"]
    lines = json.loads(port.get_with_token(f"/api/logs/{job}").text)["lines"]
    for texts in ([item["value"] for item in items], lines):
        shown = [text.count("x") for text in texts if "xx" in text]
        assert shown[0] == 4 * KIB
        assert all(4 * KIB - 32 <= size <= 4 * KIB for size in shown[:4])


def test_error_of_a_job(member):
    script = f"head -c {10 * MIB} /dev/zero | tr '\\0' x; exit 1"
    error = member.fails(
        "submit", "-n", "job", "python-map", *TOPICS, *folder(member, {"init.sh": script})
    )
    assert "init.sh" in error
    assert 32 * KIB < len(member.status("job")["error"].encode()) <= 65 * KIB


def test_log_of_a_member(headrace):
    full = "x" * (10 * MIB - 1) + "\n"
    for _ in range(4):
        headrace.write(headrace.home / "member.log", full)
        headrace.home.chmod(0o700)
        headrace.start()
        headrace.stop()
    sizes = {log.name: log.stat().st_size for log in headrace.home.glob("member*.log")}
    assert sizes.keys() == {"member.log", "member.1.log", "member.2.log"}
    assert max(sizes.values()) == 10 * MIB


@edges([52 * MIB], [47 * MIB, 0], "disk .* is full")
def test_free_room_of_the_store(headrace, mount, n, outcome):  # noqa: F811
    disk = mount(headrace.home / "store")
    headrace.start()
    headrace.publish("in", ["first"])
    disk.leave(n)
    with outcome:
        attempt(headrace, "publish", "in", stdin="x" * 100_000)
    assert len(headrace.topic("in")) == (2 if n > 48 * MIB else 1)


def test_kills_in_a_row(member):
    source = """
        import os, psutil
        def transform_list(items):
            next(p for p in psutil.Process().parents() if p.ppid() == int(items[0])).kill()
    """
    job = submit(member, handler(member, source), "--python", sys.prefix)
    member.publish("in", [member.member_pid])
    assert "10 times in a row" in member.wait_for_status(job, "FAILED", timeout=120)["error"]
    pauses = re.findall(r"starts again in (\d+) ms", (member.home / "member.log").read_text())
    assert list(map(int, pauses)) == [100, 200, 400, 800, 1600, 3200, 5000, 5000, 5000]


@pytest.mark.parametrize("command", ["suspend", "cancel"])
def test_a_frozen_job_is_killed_when_it_is_stopped(member, command):
    job = submit(member, handler(member, IDENTITY))
    member.publish("in", ["a"])
    member.wait_for_topic("out", 1)
    [process] = psutil.Process(member.member_pid).children()
    process.suspend()
    member.publish("in", ["b"])
    member.ok(command, job)
    assert not is_alive(process.pid)
    if command == "suspend":
        member.ok("resume", job)
        assert member.wait_for_topic("out", 2) == ["a", "b"]
