"""Backlog, dead letters and the dashboard's address."""

import json
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from e2e.harness import PATIENCE, wait_until
from e2e.python_map import IDENTITY, TOPICS, handler

# The file stands for whatever is mended outside the job.
PICKY = """
    import pathlib

    def transform_list(items):
        if pathlib.Path({mended!r}).exists():
            return items
        return [str(1 // int(item)) for item in items]
"""


def submit(client, member, source, **options):
    flags = [*handler(member, source), "--workers", 1, "--dead-letter", "topic:dead"]
    return client.submit("python-map", [*TOPICS, *flags], **options)


@pytest.fixture
def job(client, member):
    """It has failed on x, 0 and y, in that order."""
    job = submit(client, member, PICKY.format(mended=str(member.work / "mended")))
    for count, item in enumerate(["x", "0", "y"], 1):
        client.publish("in", [item])
        member.wait_for_topic("dead", count)
    wait_until(lambda: sum(each.count for each in client.status(job).dead_letters) == 3, "letters")
    return job


def items(letters):
    return [letter.item for letter in letters]


def test_a_suspended_job_has_a_backlog(client, member):
    job = submit(client, member, IDENTITY)
    client.publish("in", ["a"])
    member.wait_for_topic("out", 1)
    client.suspend(job)
    member.wait_for_status(job, "SUSPENDED")
    client.publish("in", ["b", "c"])
    status = wait_until(lambda: (s := client.status(job)).backlog == 2 and s, "the backlog")
    [split] = status.backlogs
    assert split.items == status.total_backlog.items == 2
    assert split.oldest_seconds >= 0 and split.catch_up_seconds is None
    assert status.dead_letters == ()


def test_dead_letters_are_grouped_and_chosen(client, job):
    groups = [
        (each.newest.exception, each.count, each.replayable, each.newest.item)
        for each in client.status(job).dead_letters
    ]
    assert groups == [("ValueError", 2, 2, "y"), ("ZeroDivisionError", 1, 1, "0")]
    letters = client.dead_letters(job)
    assert items(letters) == ["x", "0", "y"]
    assert "1 // int(item)" in letters[0].error
    assert items(client.dead_letters(job, limit=2)) == ["0", "y"]
    assert items(client.dead_letters(job, exception="ValueError")) == ["x", "y"]
    assert client.dead_letters(job, stage=letters[1].stage, ids=[letters[1].id]) == [letters[1]]
    with pytest.raises(TypeError, match="not one string"):
        client.dead_letters(job, ids=letters[0].id)


def test_dead_letters_are_replayed_or_discarded(client, member, job):
    assert client.dead_letters(job, ids=[]) == []
    assert client.discard_dead_letters(job, ids=[]).taken == 0
    assert client.discard_dead_letters(job, exception="ZeroDivisionError").taken == 1
    member.write("mended", "")
    outcome = client.replay_dead_letters(job)
    assert (outcome.taken, outcome.left, outcome.new_dead_letters) == (2, 0, 0)
    assert member.wait_for_topic("out", 2) == ["x", "y"]
    assert client.dead_letters(job) == []


def test_a_job_replays_the_dead_letters_of_its_snapshot(client, member, job):
    client.save_snapshot(job, "broken", cancel=True)
    client.wait(job, timeout=PATIENCE)
    submit(client, member, IDENTITY, snapshot="broken", replay=True)
    assert member.wait_for_topic("out", 3) == ["x", "0", "y"]


def test_a_pipeline_replays_those_of_the_job_that_it_replaces(package, client, member):
    def submitted(function, **options):
        pipeline = package.Pipeline("numbers", dead_letters="topic:dead")
        pipeline.read_from("topic:in").map(function, workers=1).write_to("topic:out")
        return pipeline.submit(**options)

    client.publish("in", ["x"])
    broken = submitted(lambda item: str(int(item)))
    member.wait_for_topic("dead", 1)
    submitted(lambda item: item.upper(), replace=broken, replay=True)
    assert member.wait_for_topic("out", 1) == ["X"]


def test_the_dashboards_address_may_act(client):
    page, _, token = client.dashboard().partition("#token=")
    request = Request(f"{page}api/cluster", headers={"Authorization": f"Bearer {token}"})
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as reply:
        assert json.load(reply)["may_act"]
