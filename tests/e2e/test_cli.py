"""The command line's contract: exit statuses, streams, plain errors and Ctrl-C."""

import re
import signal
import stat
import subprocess

import pytest

from e2e.harness import HEADRACE, json_lines, wait_until
from e2e.python_map import IDENTITY, TOPICS, handler, numbers, submit

COMMANDS = [
    *("demo", "run", "start", "stop", "cluster", "submit", "list-jobs", "status", "logs"),
    *("cancel", "drain", "suspend", "resume", "restart", "publish", "subscribe", "map"),
    *("save-snapshot", "list-snapshots", "delete-snapshot"),
]
JOBS = ["points", "pi1", "pi2", "pi3", "python-map"]
MAP_FILE = "python-map --from file:in.txt --to topic:out"


def one_line(headrace, command, status):
    """The error of a command that must print one line to stderr, and nothing else."""
    result = headrace.call(*command.split())
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def test_help_lists_every_command_and_each_has_its_own(headrace):
    overview = headrace.ok("--help")
    for command in COMMANDS:
        assert re.search(rf"^ +{command} +\w", overview, re.MULTILINE), command
        result = headrace.call(command, "--help")
        assert (result.returncode, result.stderr) == (0, "")
        assert f"headrace {command}" in result.stdout
    assert not headrace.home.exists()


@pytest.mark.parametrize("job", JOBS)
def test_a_job_has_its_own_help(headrace, job):
    assert job in headrace.ok("run", "--help")
    assert ("--rate" if job == "points" else "--workers") in headrace.ok("run", job, "--help")


def test_version(headrace):
    assert re.search(r"\d+\.\d+\.\d+", headrace.ok("--version"))


@pytest.mark.parametrize(
    ("command", "culprit"),
    [
        ("", "--help"),
        ("frobnicate", "frobnicate"),
        ("list-jobs --frobnicate", "--frobnicate"),
        ("cancel", "required"),
        ("run", "JOB"),
        ("run --guarantee maybe pi2", "maybe"),
        ("run --slots 0 pi2", "--slots"),
        ("subscribe pi --count many", "--count"),
        ("subscribe pi --count -1", "--count"),
        ("run pi2 --frobnicate", "--frobnicate"),
        ("run pi2 --workers -1", "--workers"),
        ("run pi2 --window 0", "--window"),
        ("run pi2 --max-batch 0", "--max-batch"),
        ("run pi2 --from nowhere", "nowhere"),
        ("run pi2 --from random:many", "many"),
        (f"run {MAP_FILE}", "--handler"),
        (f"run {MAP_FILE} --base-dir .", "--module"),
        (f"run {MAP_FILE} --handler h.py --base-dir . --module h", "--handler"),
        (f"run {MAP_FILE} --handler h.py --timeout -1", "--timeout"),
        (f"run {MAP_FILE} --handler h.py --retries -1", "--retries"),
    ],
)
def test_wrong_usage_exits_with_2(headrace, command, culprit):
    headrace.write("in.txt", "a\n")
    headrace.write("h.py", IDENTITY)
    result = headrace.call(*command.split())
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert culprit in result.stderr


@pytest.mark.parametrize(
    "command",
    ["list-jobs", "cluster", "status a", "submit pi2", "publish a", "subscribe a", "map size a"],
)
def test_without_a_member_the_error_says_to_start_one(headrace, command):
    assert "headrace start" in one_line(headrace, command, 1)


def test_the_socket_of_a_killed_member_misleads_nobody(member):
    member.kill()
    assert "headrace start" in one_line(member, "list-jobs", 1)
    member.start()
    assert member.json("list-jobs") == []


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("run pi4", "pi2"),
        ("run ./absent", "absent"),
        ("run ./in.txt", "in.txt"),
        ("run pi2 --from file:absent.txt", "absent.txt"),
        (f"run {MAP_FILE} --handler absent.py", "absent.py"),
        (f"run {MAP_FILE} --base-dir absent --module stage", "absent"),
    ],
)
def test_something_missing_gets_one_plain_line(headrace, command, named):
    headrace.write("in.txt", "a\n")
    assert named in one_line(headrace, command, 1)
    assert list(headrace.tmp.iterdir()) == []


def test_the_output_cannot_be_the_input(headrace):
    path = headrace.write("in.txt", "a\n")
    ends = ("--from", "file:in.txt", "--to", "file:./in.txt")
    result = headrace.call("run", "python-map", *ends, *handler(headrace, IDENTITY))
    assert path.read_text() == "a\n"
    assert result.returncode != 0
    assert "in.txt" in result.stderr


def test_an_unknown_job_gets_one_plain_line(member):
    for command in ("status", "logs", "cancel", "drain", "suspend", "resume", "restart"):
        assert "nobody" in one_line(member, f"{command} nobody", 1)


def test_a_home_has_one_member_and_a_private_socket(member):
    assert "already" in one_line(member, "start --detach", 1)
    assert member.json("cluster")["pid"] == member.member_pid
    assert stat.S_IMODE((member.home / "member.sock").stat().st_mode) & 0o077 == 0


def test_run_prints_only_what_is_published_and_leaves_nothing(headrace):
    headrace.write("in.txt", "a\nb\n")
    stage = handler(headrace, "print('noise')\ntransform_list = list")
    result = headrace.call("run", *MAP_FILE.split(), *stage)
    assert result.returncode == 0, result.stderr
    assert re.fullmatch(
        r"Topic 'out' : Job '(.+)' : Value 'a'\nTopic 'out' : Job '\1' : Value 'b'\n", result.stdout
    )
    assert "noise" in result.stderr
    assert headrace.processes() == []
    assert list(headrace.tmp.iterdir()) == []
    assert not headrace.home.exists()


def test_run_prints_every_item_of_a_long_output(headrace):
    headrace.write("in.txt", "\n".join(numbers(200_000)))
    output = headrace.ok("run", "--json", *MAP_FILE.split(), *handler(headrace, IDENTITY))
    assert [record["value"] for record in json_lines(output)] == numbers(200_000)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_nothing(headrace, signal_number):
    job = headrace.spawn("run", "pi2", "--from", "random:1000000000000", "--window", 0.1)
    job.wait_for_output("Value")
    job.process.send_signal(signal_number)
    job.wait()
    assert headrace.processes() == []
    assert list(headrace.tmp.iterdir()) == []


def test_a_run_whose_reader_is_gone_ends_and_leaves_nothing(headrace):
    command = [HEADRACE, "run", "pi2", "--from", "random:1000000000000", "--window", "0.1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=headrace.environment) as job:
        assert job.stdout.readline().startswith(b"Topic 'pi'")
        job.stdout.close()
        try:
            headrace.wait_for_no_processes(20)
        finally:
            job.kill()
    assert list(headrace.tmp.iterdir()) == []


def test_a_member_in_the_foreground_stops_at_ctrl_c(headrace):
    member = headrace.spawn("start")
    wait_until(lambda: headrace.call("cluster").returncode == 0, "the member")
    submit(headrace, handler(headrace, IDENTITY))
    assert member.interrupt() == 0
    assert member.stdout == ""
    assert headrace.processes() == []
    assert not (headrace.home / "member.sock").exists()


def test_the_life_of_a_job(member):
    stage = handler(member, "print('loaded')\ntransform_list = list")
    job = submit(member, stage, name="my-job")
    [listed] = member.json("list-jobs")
    assert (listed["id"], listed["name"], listed["status"]) == (job, "my-job", "RUNNING")
    assert member.status("my-job")["id"] == member.status(job)["id"] == job
    for text in (member.ok("list-jobs"), member.ok("status", job)):
        assert "my-job" in text
        assert "RUNNING" in text
    assert "my-job" in member.fails("submit", "-n", "my-job", "python-map", *TOPICS, *stage)

    logs = member.spawn("logs", "-f", job)
    wait_until(lambda: "loaded" in logs.stdout, "the job's log")
    member.ok("cancel", job)
    assert logs.wait() == 0
    assert member.json("list-jobs") == []
    assert [listed["status"] for listed in member.json("list-jobs", "-a")] == ["CANCELLED"]
    assert "loaded" in member.ok("logs", job)
    assert member.descendants() == []
    assert submit(member, stage, name="my-job") != job


def test_submit_wait_reports_how_the_job_ended(member):
    member.write("in.txt", "a\n")
    job = member.submit("--wait", *MAP_FILE.split(), *handler(member, IDENTITY))
    assert member.status(job)["status"] == "COMPLETED"
    assert member.topic("out") == ["a"]
    broken = handler(member, "transform_list = lambda items: 1 / 0")
    assert member.fails("submit", "--wait", *MAP_FILE.split(), *broken).startswith("Traceback")


def test_published_items_are_durable_and_exact(member):
    items = ["plain", "", " spaced ", "é𝄞", 'it\'s "quoted" \\', "nul\0", "3.10", "{}"]
    member.publish("news", items)
    member.kill()
    member.start()
    records = member.records("news")
    assert [record["value"] for record in records] == items
    assert {tuple(sorted(record)) for record in records} == {("job", "time", "topic", "value")}
    assert member.ok("subscribe", "news", "--from-start", "--count", 2).count("\n") == 2


def test_publish_reads_untidy_lines_and_long_input(member):
    member.ok("publish", "untidy", stdin=b"\xef\xbb\xbfa\r\n\r\nb")
    assert member.topic("untidy") == ["a", "", "b"]
    items = [*numbers(100_000), "x" * (8 << 20)]
    member.publish("long", items)
    assert member.topic("long") == items


def test_a_line_is_published_while_the_input_stays_open(member):
    publisher = member.spawn("publish", "news", stdin=subprocess.PIPE)
    with publisher.process.stdin as pipe:
        pipe.write(b"first\n")
        pipe.flush()
        assert member.wait_for_topic("news", 1) == ["first"]
    assert publisher.wait() == 0


def test_subscribe_starts_from_now(member):
    member.publish("news", ["old"])
    subscriber = member.spawn("subscribe", "news", "--json")

    def heard():
        member.publish("news", ["new"])
        return subscriber.stdout.endswith("\n")

    wait_until(heard, "the subscriber")
    member.stop()
    assert subscriber.wait() == 1
    assert {record["value"] for record in json_lines(subscriber.stdout)} == {"new"}


def test_maps(member):
    member.ok("map", "put", "prices", "tea", "3")
    member.ok("map", "load", "prices", stdin="tea,4\ncafé,5,50\nwater,\n")
    member.stop()
    member.start()
    values = [member.ok("map", "get", "prices", key) for key in ("tea", "café", "water")]
    assert values == ["4\n", "5,50\n", "\n"]
    assert member.ok("map", "size", "prices") == "3\n"
    assert "milk" in one_line(member, "map get prices milk", 1)
    assert "line 2" in member.fails("map", "load", "prices", stdin="a,1\nno comma\n")
