"""Full disks, overflowing logs, and what must not grow."""

import contextlib
import os
import resource
import subprocess
import time

import psutil
import pytest

from e2e import ledger
from e2e.harness import EXAMPLES, wait_until
from e2e.python_map import IDENTITY, handler, numbers, submit

MIB = 1 << 20
SUBMITS = int(os.environ.get("HEADRACE_TEST_SUBMITS", 30))


def bytes_in(folder):
    total = 0
    for file in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


# ---- A full disk ----


class SmallDisk:
    """A file system of its own for a folder."""

    complaint = "No space left on device"

    def __init__(self, folder):
        self._ballast = folder / "ballast"

    def leave(self, room):
        free = os.statvfs(self._ballast.parent)
        with self._ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, free.f_bavail * free.f_frsize - room)

    def make_room(self):
        self._ballast.unlink()


@pytest.fixture
def mount(headrace):
    mounted = []

    def mount(folder):
        folder.mkdir(parents=True)
        result = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", folder])
        if result.returncode != 0:
            pytest.skip("mounting is not allowed here")
        mounted.append(folder)
        return SmallDisk(folder)

    yield mount
    for folder in mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)


def publish_until_refused(member, topic):
    """Returns the acknowledged items and the error."""
    acknowledged = []
    for number in range(500):
        item = f"{number} {'x' * 100_000}"
        result = member.call("publish", topic, stdin=item)
        if result.returncode != 0:
            assert result.returncode == 1
            return acknowledged, result.stderr
        acknowledged.append(item)
    pytest.fail("the disk never filled up")


@pytest.mark.parametrize("restart", [False, True], ids=["same member", "next member"])
def test_a_full_store_says_so_and_goes_on_once_there_is_room(headrace, mount, restart):
    disk = mount(headrace.home / "store")
    headrace.start()
    lines, gate = ledger.entries(5000), headrace.work / "gate"
    job = headrace.submit(*ledger.command(headrace, python=ledger.held_while(gate), workers=1))
    headrace.publish("in", lines[:1000])
    headrace.wait_for_topic("out", 1000)
    gate.touch()
    headrace.publish("in", lines[1000:])
    disk.leave(0)
    gate.unlink()

    assert disk.complaint in headrace.wait_for_status(job, "FAILED")["error"]
    error = headrace.fails("publish", "in", stdin="k0,0," + "0" * 100_000)
    assert f"the disk that holds {headrace.home / 'store'} is full" in error
    assert headrace.topic("in") == lines

    if restart:
        headrace.kill()
    disk.make_room()
    if restart:
        headrace.start()
    wait_until(lambda: headrace.call("resume", job).returncode == 0, "the job to resume")
    headrace.wait_for_topic("out", len(lines))
    headrace.ok("drain", job)
    headrace.kill()
    headrace.start()
    ledger.same(headrace.topic("out"), lines, "the topic out")
    ledger.check(headrace, lines)


def test_a_member_that_cannot_start_on_a_full_disk_says_why(headrace, mount):
    disk = mount(headrace.home / "store")
    headrace.start()
    headrace.publish("kept", numbers(10_000))
    headrace.kill()
    disk.leave(0)
    assert disk.complaint in headrace.fails("start", "--detach")
    disk.make_room()
    headrace.start()
    assert headrace.topic("kept") == numbers(10_000)


def test_a_store_whose_files_cannot_grow_says_so_and_opens_again(member):
    resource.prlimit(member.member_pid, resource.RLIMIT_FSIZE, (MIB, MIB))
    acknowledged, error = publish_until_refused(member, "big")
    assert str(member.home / "store") in error
    assert "File too large" in error
    member.stop()
    member.start()
    member.publish("big", ["more"])
    assert member.topic("big") == [*acknowledged, "more"]


def test_a_full_output_disk_fails_the_job_which_resumes_exactly(member, mount):
    disk = mount(member.work / "small")
    disk.leave(MIB // 4)
    lines = numbers(100_000)
    member.write("in.txt", "\n".join(lines))
    ends = ("--from", "file:in.txt", "--to", "file:small/out.txt")
    error = member.fails("submit", "--wait", "python-map", *ends, *handler(member, IDENTITY))
    assert "small/out.txt" in error
    assert disk.complaint in error
    disk.make_room()
    member.ok("resume", "PythonMap")
    member.wait_for_status("PythonMap", "COMPLETED")
    ledger.same(ledger.lines_of(member.work / "small/out.txt"), lines, "the file")


# ---- Readers that retention overtakes ----


def overflow(member, source, *flags):
    """Writes far more than is retained while a reader is suspended. Returns it and the lines."""
    member.start("--topic-bytes", 100_000, "--journal-bytes", 100_000)
    ends = ("--from", f"{source}:log", "--to", "file:out.txt")
    job = member.submit("python-map", *ends, *handler(member, IDENTITY), "--workers", 1, *flags)
    lines = [f"k{number % 10},{number}" for number in range(60_010)]

    def write(part):
        command = ("publish", "log") if source == "topic" else ("map", "load", "log")
        member.ok(*command, stdin="\n".join(part))

    write(lines[:10])
    ledger.wait_for_line(member.work / "out.txt", lines[9])
    member.ok("suspend", job)
    for start in range(10, len(lines), 20_000):
        write(lines[start : start + 20_000])
        # A journal is trimmed in the background, in spans of what was written between two rounds.
        if source == "map":
            time.sleep(1.5)
    return job, lines


@pytest.mark.parametrize("source", ["topic", "map"])
def test_delivered_and_reported_lost_add_up_to_written(headrace, source):
    job, lines = overflow(headrace, source, "--skip-lost")
    headrace.ok("resume", job)
    ledger.wait_for_line(headrace.work / "out.txt", lines[-1])
    headrace.ok("drain", job)
    lost = headrace.status(job)["stages"][0]["lost"]
    assert lost > 0
    delivered = ledger.lines_of(headrace.work / "out.txt")
    ledger.same(delivered, lines[:10] + lines[10 + lost :], "the output")
    assert f"{lost} items of {source} 'log'" in headrace.ok("logs", job)


def test_by_default_a_loss_fails_the_job_with_the_count(headrace):
    job, lines = overflow(headrace, "topic")
    headrace.call("resume", job)
    lost = len(lines) - 10 - len(headrace.topic("log"))
    assert f"{lost} items of topic 'log'" in headrace.wait_for_status(job, "FAILED")["error"]


# ---- What must not grow ----


def test_state_and_store_are_back_at_their_baseline_after_a_million_sessions(headrace):
    headrace.start("--topic-bytes", 100_000)
    store = headrace.home / "store"

    def sessions(name, users):
        """Each user clicks once. A quarter of them have sessions open at a time."""
        rows = (f"u{n},2024-01-01 {4 * n // users:02}:00:00,/\n" for n in range(users))
        headrace.write("clicks.csv", "user,time,page\n" + "".join(rows))
        options = ("-n", name, "--wait", "--commit-interval", 20)
        headrace.submit(*options, EXAMPLES / "sessions", "clicks.csv")
        assert headrace.status(name)["stages"][-1]["items_in"] == users
        headrace.ok("save-snapshot", name, name)
        return next(each for each in headrace.json("list-snapshots") if each["name"] == name)

    state = sessions("few", 400)["bytes"]
    baseline = bytes_in(store)
    # Positions in a longer file take a few bytes more.
    assert sessions("million", 1_000_000)["bytes"] < state + 16
    wait_until(
        lambda: bytes_in(store) < baseline + 8 * MIB,
        lambda: f"the store to shrink from {bytes_in(store)} to about {baseline} bytes",
    )


def test_submits_and_cancels_leave_nothing_behind(member):
    stage = handler(member, IDENTITY)
    process = psutil.Process(member.member_pid)

    def cycle(count):
        for _ in range(count):
            member.ok("cancel", submit(member, stage))
        files = [*member.tmp.rglob("*"), *(member.home / "jobs").rglob("*")]
        assert (member.descendants(), files) == ([], [])
        return {
            "descriptors": process.num_fds(),
            "threads": process.num_threads(),
            "memory": process.memory_info().rss,
            "store": bytes_in(member.home / "store"),
        }

    member.publish("in", ["item"])
    before, after = cycle(SUBMITS // 3), cycle(SUBMITS)
    print(before, after)
    # Threads and connections of gRPC come and go, and the records of 100 ended jobs are kept.
    slack = {"descriptors": 8, "threads": 12, "memory": 16 * MIB, "store": 4 * MIB}
    assert {name for name in slack if after[name] > before[name] + slack[name]} == set()
    assert process.children() == []
