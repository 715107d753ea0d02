"""Managing jobs and snapshots."""

import pytest

from e2e.harness import PATIENCE, wait_until
from e2e.python_map import IDENTITY, TOPICS, handler


def submit(client, member, source=IDENTITY, **options):
    arguments = [*TOPICS, *handler(member, source), "--workers", 1]
    return client.submit("python-map", arguments, **options)


def wait_for(client, job, status):
    wait_until(lambda: client.status(job).status == status, status)


def test_a_job_through_its_life(client, member):
    results = client.subscribe("out", timeout=PATIENCE)
    job = submit(client, member, name="copy", options=["--slots", "2"])
    assert [(each.id, each.name, each.status) for each in client.jobs()] == [
        (job, "copy", "RUNNING")
    ]
    assert member.status(job)["slots"] == 2
    with pytest.raises(TimeoutError):
        client.wait(job, timeout=0.2)

    client.suspend("copy")
    wait_for(client, job, "SUSPENDED")
    client.publish("in", ["a"])
    client.resume(job)
    assert next(results).value == "a"

    (worker,) = member.workers(job)
    client.restart(job)
    wait_until(lambda: member.workers(job)[0]["pid"] != worker["pid"], "a new worker")
    client.publish("in", ["b"])
    assert next(results).value == "b"

    client.cancel(job)
    assert client.wait(job).status == member.status(job)["status"] == "CANCELLED"


def test_a_snapshot_starts_the_next_job_where_the_last_one_was(client, member):
    results = client.subscribe("out", timeout=PATIENCE)
    first = submit(client, member, name="first")
    client.publish("in", ["a"])
    assert next(results).job == "first"
    saved = client.save_snapshot(first, "handover", cancel=True)
    assert client.snapshots() == [saved]
    assert saved.name == "handover" and saved.bytes > 0
    assert client.wait(first).status == "CANCELLED"

    client.publish("in", ["b"])
    submit(client, member, name="second", snapshot="handover")
    item = next(results)
    assert (item.job, item.value) == ("second", "b")
    client.delete_snapshot("handover")
    assert client.snapshots() == []


def test_followed_logs_end_with_the_job(client, member):
    job = submit(client, member, "def transform_list(items):\n print('saw', *items)\n return items")
    client.publish("in", ["marker"])
    lines = client.logs(job, follow=True)
    assert any(line.endswith("saw marker") for line in lines)
    client.drain(job)
    list(lines)
    assert client.status(job).status == "COMPLETED"
    assert any(line.endswith("saw marker") for line in client.logs(job))


def test_waiting_for_a_failed_job_raises_its_traceback(package, client, member):
    job = submit(client, member, "def transform_list(items):\n return 1 / 0")
    client.publish("in", ["a"])
    with pytest.raises(package.Error, match="ZeroDivisionError"):
        client.wait(job, timeout=PATIENCE)
    assert "ZeroDivisionError" in client.status(job).error


def test_arguments_reach_the_job_as_they_are(client, member):
    name = "it's $(one) file; *.txt"
    member.write(name, "a\n")
    arguments = ["--from", f"file:{name}", "--to", "topic:out", *handler(member, IDENTITY)]
    client.wait(client.submit("python-map", arguments), timeout=PATIENCE)
    assert member.topic("out") == ["a"]


def test_plain_errors(package, client, monkeypatch):
    with pytest.raises(package.Error, match="nothing"):
        client.status("nothing")
    with pytest.raises(package.Error, match="nothing"):
        client.submit("nothing")
    with pytest.raises(TypeError, match="not one string"):
        client.submit("pi2", "--workers 1")
    with pytest.raises(ValueError, match="cannot start with"):
        client.submit("--help")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(package.Error, match="on PATH"):
        client.submit("pi2")
