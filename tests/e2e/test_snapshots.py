"""Saving a job's state, moving it, and starting other jobs from it."""

import pytest

from e2e import ledger
from e2e.harness import EXAMPLES, wait_until
from e2e.python_map import IDENTITY, TOPICS, handler

LINES = ledger.entries(3000, keys=25)
FIRST, REST = LINES[:1250], LINES[1250:]
COUNT = (
    "transform_list = lambda key, n, items: ((n or 0) + len(items), [str((n or 0) + len(items))])"
)


def start_visits(member, *visitors):
    member.submit(EXAMPLES / "visits_v1")
    member.publish("visitors", visitors)
    member.wait_for_topic("greetings", len(visitors))


def greetings_of(member, job, count):
    def published():
        found = [each["value"] for each in member.records("greetings") if each["job"] == job]
        return len(found) >= count and found

    return wait_until(published, f"{count} greetings of {job}")


@pytest.mark.parametrize(("before", "after", "workers"), [(8, 3, 1), (1, 64, 3)])
def test_a_job_takes_over_with_other_slots_and_workers(member, before, after, workers):
    old = member.submit("--slots", before, *ledger.command(member))
    member.publish("in", FIRST)
    member.wait_for_topic("out", len(FIRST))
    member.ok("save-snapshot", "-C", old, "handover")
    assert member.status(old)["status"] == "CANCELLED"
    member.publish("in", REST)
    command = ledger.command(member, workers=workers)
    new = member.submit("-s", "handover", "--slots", after, *command)
    assert (member.status(new)["slots"], len(member.workers(new))) == (after, workers)
    member.wait_for_topic("out", len(LINES))
    member.ok("drain", new)
    ledger.same(member.topic("out"), LINES, "the topic out")
    ledger.check(member, LINES)


def test_a_handover_under_load_loses_and_doubles_nothing(member):
    slow = "import time\ntransform_list = lambda items: time.sleep(len(items) / 5000) or items"
    lines = ledger.entries(10_000)
    command = ledger.command(member, to="file:out.txt", python=slow, workers=1)
    member.publish("in", lines)
    job = member.submit(*command)
    for slots in (3, 11):
        member.ok("save-snapshot", "-C", job, f"to-{slots}")
        job = member.submit("-s", f"to-{slots}", "--slots", slots, *command)
    ledger.wait_for_line(member.work / "out.txt", lines[-1])
    member.ok("drain", job)
    ledger.same(ledger.lines_of(member.work / "out.txt"), lines, "the file")
    ledger.check(member, lines)


def test_a_new_version_starts_while_the_old_one_runs_on(member):
    start_visits(member, "u1", "u1")
    process = member.status("Visits")["parts"][0]["pid"]
    member.ok("save-snapshot", "Visits", "live")
    member.publish("visitors", ["u1"])
    member.submit("-n", "v2", "-s", "live", EXAMPLES / "visits_v2")
    member.publish("visitors", ["u1"])
    assert greetings_of(member, "Visits", 4) == ["u1 1", "u1 2", "u1 3", "u1 4"]
    assert greetings_of(member, "v2", 2) == [f"Hello u1, this is visit {n}" for n in (3, 4)]
    assert member.status("Visits")["parts"][0]["pid"] == process


def test_a_job_needs_its_snapshot_only_once(member):
    start_visits(member, "u1")
    member.ok("save-snapshot", "-C", "Visits", "once")
    member.submit("-n", "next", "-s", "once", EXAMPLES / "visits_v1")
    member.publish("visitors", ["u1"])
    greetings_of(member, "next", 1)
    member.ok("delete-snapshot", "once")
    member.kill()
    member.start()
    member.publish("visitors", ["u1"])
    assert greetings_of(member, "next", 2) == ["u1 2", "u1 3"]


@pytest.mark.parametrize("action", ["suspend", "drain"])
def test_a_job_that_does_not_run_has_a_snapshot_too(member, action):
    start_visits(member, "u1")
    member.ok(action, "Visits")
    member.ok("save-snapshot", "Visits", "still")
    member.submit("-n", "next", "-s", "still", EXAMPLES / "visits_v1")
    member.publish("visitors", ["u1"])
    assert greetings_of(member, "next", 1) == ["u1 2"]


def test_snapshots_are_listed_kept_and_deleted(member):
    assert member.json("list-snapshots") == []
    start_visits(member, "u1")
    for name in ("monday", "tuesday"):
        member.ok("save-snapshot", "Visits", name)
    assert "'monday' is already there" in member.fails("save-snapshot", "-C", "Visits", "monday")
    assert member.status("Visits")["status"] == "RUNNING"
    member.ok("cancel", "Visits")
    assert "cancelled" in member.fails("save-snapshot", "Visits", "wednesday")

    member.kill()
    member.start()
    member.ok("delete-snapshot", "monday")
    [kept] = member.json("list-snapshots")
    assert (kept["name"], kept["job"]) == ("tuesday", "Visits")
    assert "tuesday" in member.ok("list-snapshots")
    for command in (
        ("delete-snapshot", "monday"),
        ("export-snapshot", "monday", "file"),
        ("submit", "-s", "monday", EXAMPLES / "visits_v1"),
    ):
        assert "there is no snapshot 'monday'" in member.fails(*command)
    assert len(member.json("list-jobs", "-a")) == 1


def test_a_snapshot_moves_to_another_member_which_has_other_topics(member, make_headrace):
    start_visits(member, "u1", "u1", "u1")
    member.ok("save-snapshot", "Visits", "here")
    file = member.work / "visits.snapshot"
    member.ok("export-snapshot", "here", file)

    other = make_headrace()
    other.start()
    assert other.ok("import-snapshot", file) == "here\n"
    assert "already there" in other.fails("import-snapshot", file)
    assert other.ok("import-snapshot", file, "there") == "there\n"
    other.publish("visitors", ["u1"])
    other.submit("-s", "there", EXAMPLES / "visits_v1")
    assert greetings_of(other, "Visits", 1) == ["u1 4"]


def test_a_damaged_snapshot_file_is_refused(member):
    start_visits(member, *(f"u{number}" for number in range(500)))
    member.ok("save-snapshot", "Visits", "whole")
    member.ok("export-snapshot", "whole", "file")
    whole = (member.work / "file").read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (whole[:middle], whole[:-20], whole[:18], flipped):
        member.write("file", damaged)
        assert "damaged or cut short" in member.fails("import-snapshot", "file", "copy")
    member.write("file", "u1,3\n")
    assert "not a Headrace snapshot" in member.fails("import-snapshot", "file", "copy")
    assert [snapshot["name"] for snapshot in member.json("list-snapshots")] == ["whole"]


@pytest.fixture
def counted(member):
    """The command of a job that counts in Python, and has left the snapshot `counts`."""
    command = ("python-map", *TOPICS, *handler(member, COUNT), "--key-separator", ",")
    job = member.submit(*command)
    member.publish("in", ["a,"])
    member.wait_for_topic("out", 1)
    member.ok("save-snapshot", "-C", job, "counts")
    member.publish("in", ["a,"])
    return command


def test_python_state_is_in_the_snapshot(member, counted):
    member.submit("-s", "counts", "--slots", 5, *counted)
    assert member.wait_for_topic("out", 2) == ["1", "2"]


def test_drop_state_resets_one_stage_and_keeps_the_others(member, counted):
    member.submit("-s", "counts", "--drop-state", "python-stateful", *counted)
    member.publish("in", ["b,"])
    assert member.wait_for_topic("out", 3) == ["1", "1", "1"]


def test_state_without_a_stage_is_refused_until_it_is_dropped(member, counted):
    stateless = ("python-map", *TOPICS, *handler(member, IDENTITY))
    error = member.fails("submit", "-s", "counts", *stateless)
    assert "stage 'python-stateful' does not fit: this job has no stage of that name" in error
    assert "--drop-state 'python-stateful'" in error
    member.submit("-s", "counts", "--drop-state", "python-stateful", *stateless)
    assert member.wait_for_topic("out", 2) == ["1", "a,"]


def test_state_of_another_type_is_refused(member, counted):
    error = member.fails("submit", "-s", "counts", *counted, "--bytes")
    assert "stage 'python-stateful' does not fit: it holds" in error
    assert member.topic("out") == ["1"]


def test_dropping_the_state_of_no_stage_is_refused(member, counted):
    error = member.fails("submit", "-s", "counts", "--drop-state", "pyhton-stateful", *counted)
    assert "pyhton-stateful" in error


def test_going_back_to_a_snapshot_cuts_the_file_back_too(member):
    out = member.work / "out.txt"
    old = member.submit(*ledger.command(member, to="file:out.txt"))
    member.publish("in", FIRST)
    member.wait_for_topic("windows", 1)
    member.ok("save-snapshot", old, "earlier")
    member.publish("in", REST)
    ledger.wait_for_line(out, REST[-1])
    command = ("submit", "-n", "new", "-s", "earlier", *ledger.command(member, to="file:out.txt"))
    assert "being written by another job" in member.fails(*command)
    assert ledger.lines_of(out) == LINES

    member.ok("cancel", old)
    member.ok("resume", "new")
    ledger.wait_for_line(out, REST[-1])
    member.ok("drain", "new")
    assert ledger.lines_of(out) == LINES
