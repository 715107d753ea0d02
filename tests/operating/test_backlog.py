"""What waits for a job is known whether it runs, is suspended or has failed."""

import gzip
import json
import time

import pytest

import headrace as hr
from e2e.harness import wait_until

pytestmark = pytest.mark.usefixtures("work")


def copier(end, **settings):
    pipeline = hr.Pipeline("Copy")
    pipeline.read_from(end, **settings).write_to("topic:out")
    return pipeline


def wait_for_backlog(member, job, items):
    def reached():
        status = member.status(job)
        return status if status.get("backlog") == items else None

    return wait_until(reached, lambda: f"a backlog of {items} in {member.status(job)}")


def test_a_topic_of_a_suspended_job_also_after_the_member_restarts(member):
    job = copier("topic:in").submit()
    member.publish("in", range(10))
    member.wait_for_topic("out", 10)
    member.ok("suspend", job)
    assert member.status(job)["backlog"] == 0
    before = time.time()
    member.publish("in", range(700))
    after = time.time()
    member.stop()
    member.start()
    member.publish("in", range(300))
    least = time.time() - after
    total = wait_for_backlog(member, job, 1000)["total_backlog"]
    assert least - 0.1 <= total["oldest_seconds"] <= time.time() - before + 0.1
    assert "catch_up_seconds" not in total
    assert "  1000  " in member.ok("list-jobs")
    assert "not running" in member.ok("status", job)
    member.ok("resume", job)
    assert wait_for_backlog(member, job, 0)["total_backlog"]["catch_up_seconds"] == 0


def test_a_failed_job_counts_from_its_last_commit_and_names_its_item(member):
    pipeline = hr.Pipeline()
    pipeline.read_from("topic:in").map(int, workers=1).write_to("topic:out")
    job = pipeline.submit()
    member.publish("in", range(5))
    member.wait_for_topic("out", 5)
    member.publish("in", ['"six"', 7, 8])
    failure = member.wait_for_status(job, "FAILED")["failure"]
    assert (failure["stage"], failure["exception"], failure["item"]) == (
        "map",
        "ValueError",
        '"six"',
    )
    member.publish("in", [9])
    wait_for_backlog(member, job, 4)


def test_a_job_that_gains_on_its_input_has_a_time_to_catch_up(member):
    pipeline = hr.Pipeline()
    pipeline.read_from("topic:in").map(lambda _: time.sleep(0.005), workers=1).write_to("topic:out")
    member.publish("in", range(100_000))
    job = pipeline.submit()
    seconds = wait_until(lambda: member.status(job)["total_backlog"].get("catch_up_seconds"))
    assert seconds > 100  # No item takes less than its sleep.


def test_watched_files_that_grow_appear_and_are_rotated_while_it_is_down(member):
    log = member.write("logs/app.log", "one\ntwo\n")
    job = copier("logs/*.log", watch=True).submit()
    member.wait_for_topic("out", 2)
    member.ok("suspend", job)
    with log.open("a") as file:
        file.write("three\n")
    log.rename(log.with_suffix(".log.1"))
    member.write("logs/app.log", "four\n")
    member.write("logs/other.log", "five\nsix\n")
    total = wait_for_backlog(member, job, 4)["total_backlog"]
    assert (total["bytes"], total["estimated"]) == (20, False)
    member.ok("resume", job)
    member.wait_for_topic("out", 6)
    wait_for_backlog(member, job, 0)


@pytest.mark.parametrize("name", ["in/{}.txt", "in/{}.txt.gz"])
def test_files_that_are_read_once(member, name):
    lines = "".join(f"{n * 7919 % 1000003:09}\n" for n in range(400_000)).encode()
    for part in "abc":
        member.write(name.format(part), gzip.compress(lines, 1) if ".gz" in name else lines)
    pipeline = hr.Pipeline()
    pipeline.read_from("in").map(lambda _: time.sleep(0.001), workers=1).write_to("topic:out")
    job = pipeline.submit()
    member.wait_for_topic("out", 1)
    member.ok("suspend", job)
    status = member.status(job)
    left = 1_200_000 - len(member.topic("out"))
    stored = sum(file.stat().st_size for file in (member.work / "in").iterdir())
    if ".gz" in name:
        assert 0.9 * stored < status["total_backlog"]["bytes"] <= stored
    else:
        assert status["total_backlog"]["bytes"] == 10 * left
        assert status["backlog"] == pytest.approx(left, rel=0.001)


def test_an_array_of_json_is_not_counted_by_its_lines(member):
    member.write("in.json", json.dumps([{"n": 1_000_000 + n} for n in range(500_000)]))
    pipeline = hr.Pipeline()
    pipeline.read_from("in.json").map(lambda _: time.sleep(0.001), workers=1).write_to("topic:out")
    job = pipeline.submit()
    member.wait_for_topic("out", 100)
    member.ok("suspend", job)
    total = member.status(job)["total_backlog"]
    assert total["estimated"]
    assert total["items"] == pytest.approx(500_000 - len(member.topic("out")), rel=0.05)


def test_each_partition_of_kafka(member, members, kafka):
    topic = kafka.create(f"{members.name}-in", 2)
    job = copier(kafka.uri(topic)).submit()
    kafka.write(topic, ["a", "b"], "-p", "0")
    member.wait_for_topic("out", 2)
    member.ok("suspend", job)
    kafka.write(topic, ["c"] * 3, "-p", "0")
    kafka.write(topic, ["d"] * 40, "-p", "1")
    splits = wait_for_backlog(member, job, 43)["backlogs"]
    assert [(each["split"], each["items"]) for each in splits] == [("0", 3), ("1", 40)]
    assert [part["slot_stats"] for part in member.status(job)["parts"]] == [[]]


def test_a_topic_of_a_cluster_is_counted_in_items(pair):
    first, second = pair
    job = copier("topic:in").submit(slots=2)
    first.publish("in", range(10))
    first.wait_for_topic("out", 10)
    wait_for_backlog(second, job, 0)
    first.ok("suspend", job)
    for count in (500, 20):
        first.publish("in", range(count))
    wait_for_backlog(second, job, 520)


def test_a_source_that_cannot_tell_has_no_figure(member):
    class Quiet(hr.Source):
        def read(self, _split, _position):
            while True:
                yield [], 0

    job = copier(Quiet()).submit()
    assert "backlog" not in member.status(job)
    assert "unknown" in member.ok("list-jobs")
