"""`headrace profile`, on real workers."""

import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from e2e.harness import INSTALL_SECONDS, wait_until
from e2e.python_map import IDENTITY, handler, submit

PTRACE_SEIZE = 0x4206
# Each of these handlers stays in its first call for good, so every sample finds it there.
BLOCKS = """
    import pathlib, queue

    def fetch():
        pathlib.Path({began!r}).touch()
        queue.Queue().get()

    def transform_list(items):
        return fetch()
"""
AWAITS = """
    import asyncio, pathlib

    async def fetch():
        pathlib.Path({began!r}).touch()
        await asyncio.sleep(1000)

    async def transform_list(items):
        {call}
"""


def start(headrace, with_py_spy=True):
    folders = [path for path in os.get_exec_path() if not shutil.which("py-spy", path=path)]
    if with_py_spy:
        (tools := headrace.root / "tools").mkdir()
        (tools / "py-spy").symlink_to(Path(sys.executable).with_name("py-spy"))
        folders.append(str(tools))
    headrace.environment |= {
        "PATH": os.pathsep.join(folders),
        "XDG_CACHE_HOME": str(headrace.root / "cache"),
    }
    headrace.start()
    return headrace


@pytest.fixture
def member(headrace):
    headrace.environment["PIP_NO_INDEX"] = "1"
    return start(headrace)


def stuck(member, source, *flags, **parts):
    began = member.work / "began"
    job = submit(member, handler(member, source.format(began=str(began), **parts)), *flags)
    member.publish("in", ["a"])
    wait_until(began.exists, "the call")
    return job


def profile(member, job, *flags, **options):
    return member.ok("profile", job, "--seconds", 0.5, *flags, **options)


def shares(report, row):
    """The percentages before a row's text."""
    found = re.search(rf"^((?: *[\d.]+%)+)  {re.escape(row)}$", report, re.M)
    assert found, f"no {row!r} in:\n{report}"
    return [float(share) for share in found[1].split("%")[:-1]]


@pytest.mark.parametrize("embedded", [True, False])
def test_a_blocked_handler_is_charged_to_its_own_line(member, embedded):
    flags = []
    if not embedded:
        venv = member.work / "venv"
        subprocess.run(
            [sys.executable, "-m", "venv", "--copies", "--without-pip", venv], check=True
        )
        flags = ["--python", venv]
    job = stuck(member, BLOCKS, *flags)
    [worker] = member.workers(job)
    assert psutil.Process(worker["pid"]).exe().endswith("headrace-worker") == embedded

    report = profile(member, job)
    assert shares(report, "your code")[0] > 90
    assert shares(report, "waiting for input") == [0]
    assert shares(report, "handler.py:6  queue.Queue().get()")[0] > 90
    own, total = shares(report, "transform_list  handler.py")
    assert own == 0 and total > 90
    assert shares(report, "Condition.wait  threading.py")[0] > 90
    assert "headrace_worker" not in report and "serve" not in report


@pytest.mark.parametrize("call", ["return await fetch()", "yield await fetch()"])
def test_an_await_is_charged_to_its_line(member, call):
    report = profile(member, stuck(member, AWAITS, call=call))
    assert shares(report, "your code")[0] > 90
    assert shares(report, "(await)")[0] > 90
    assert shares(report, "handler.py:6  await asyncio.sleep(1000)")[0] > 90


@pytest.mark.parametrize("source", [IDENTITY, f"async {IDENTITY}"])
def test_idle_workers_wait_for_input(member, source):
    job = submit(member, handler(member, source), workers=2)
    member.publish("in", ["a"])
    member.wait_for_topic("out", 1)
    report = profile(member, job)
    assert "of 2 workers" in report
    assert shares(report, "waiting for input")[0] > 50
    assert shares(report, "your code") == [0]


def test_a_pipelines_lambdas_show_with_the_source_that_was_submitted(member):
    script = """\
        import itertools, time
        import headrace as hr

        pipeline = hr.Pipeline("lambdas")
        numbers = pipeline.read_from(itertools.count())
        slow = numbers.map(lambda n: time.sleep(0.002) or n, workers=1, max_batch=10)
        slow.map(lambda n: sum(range(100_000))).write_to("topic:out")
    """
    job = member.submit(member.write("lambdas.py", dedent(script)))
    member.write("lambdas.py", "# Edited since.\n" * 10)
    member.wait_for_topic("out", 1)
    report = member.ok("profile", job, "--seconds", 2)
    for number in (6, 7):
        assert shares(report, f"<lambda>  lambdas.py:{number}")[0] > 0
        assert shares(report, f"lambdas.py:{number}  {script.splitlines()[number - 1].strip()}")


def test_speedscope_gets_one_file(member):
    file = json.loads(profile(member, stuck(member, BLOCKS), "--format", "speedscope"))
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    [stage] = file["profiles"]
    assert stage["type"] == "sampled"
    assert len(stage["samples"]) == len(stage["weights"]) == stage["endValue"] > 0
    names = [file["shared"]["frames"][at]["name"] for at in stage["samples"][-1]]
    assert names == ["your code", "transform_list", "fetch", "Queue.get", "Condition.wait"]


def test_a_worker_that_dies_meanwhile_is_named(member):
    job = submit(member, handler(member, IDENTITY))
    [worker] = member.workers(job)
    command = member.spawn("profile", job, "--seconds", 3)
    wait_until(lambda: member.descendants_named("py-spy"), "py-spy")
    os.kill(worker["pid"], signal.SIGKILL)
    command.wait()
    assert f"Worker {worker['pid']} ended" in command.stdout + command.stderr
    assert not member.descendants_named("py-spy")


def test_a_refusal_to_trace_says_why(member):
    job = submit(member, handler(member, IDENTITY))
    [worker] = member.workers(job)
    if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, worker["pid"], None, None) != 0:
        pytest.skip("only the member may trace its workers here")
    try:
        error = member.fails("profile", job, "--seconds", 0.5)
    finally:
        os.kill(worker["pid"], signal.SIGKILL)
        os.waitpid(worker["pid"], 0)
    assert f"does not let py-spy trace the worker {worker['pid']}" in error
    assert "traces it already" in error


def test_workers_know_the_member_that_may_trace_them(member):
    [worker] = member.workers(submit(member, handler(member, IDENTITY)))
    assert psutil.Process(worker["pid"]).environ()["HEADRACE_MEMBER_PID"] == str(member.member_pid)


def test_py_spy_is_fetched_once(headrace):
    member = start(headrace, with_py_spy=False)
    job = submit(member, handler(member, IDENTITY))
    assert "waiting for input" in profile(member, job, timeout=INSTALL_SECONDS)
    [program] = (member.root / "cache/headrace/py-spy").glob("*/bin/py-spy")
    before = program.stat().st_ino
    assert "waiting for input" in profile(member, job)
    assert program.stat().st_ino == before


def test_with_no_index_it_says_what_to_install(headrace):
    headrace.environment |= {"PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
    member = start(headrace, with_py_spy=False)
    job = submit(member, handler(member, IDENTITY))
    assert "pip install py-spy" in member.fails("profile", job)
