"""A script under `python` and `headrace run`: its arguments, its status, its end, its terminal."""

import os
import re
import signal
import subprocess
import sys

import pexpect
import psutil
import pytest

import headrace as hr
from e2e.harness import PATIENCE, wait_until
from pipelines.outputs import lines
from pipelines.scripts import Python

DIVIDE = """
    import argparse
    import headrace as hr

    parser = argparse.ArgumentParser()
    parser.add_argument("numbers", type=int, nargs="+")
    parser.add_argument("--slots", type=int, default=12)
    given = parser.parse_args()
    pipeline = hr.Pipeline("Divide")
    stream = pipeline.read_from(given.numbers).map(lambda n: given.slots // n, workers=1)
    stream.write_to("topic:out")
    pipeline.run(slots=2)
    print("after")
"""
STUCK = """
    import pathlib, subprocess, time
    import headrace as hr

    def stick(n):
        subprocess.Popen(["sleep", "600"])
        pathlib.Path("began").touch()
        time.sleep(600)

    print(hr.Pipeline().read_from([1]).map(stick, workers=1).collect())
"""


def test_a_script_runs_alike_under_python_and_the_command(python, headrace):
    python.write("job.py", DIVIDE)
    direct = python.run("job.py", "2", "3", "--slots", "6")
    assert re.findall(r"Value '(.*)'|(after)", direct.stdout) == [
        ("3", ""),
        ("2", ""),
        ("", "after"),
    ]
    through = headrace.ok("run", "--slots", 3, "job.py", 2, 3, "--slots", 6)
    assert re.findall(r"'\d'|after", through) == re.findall(r"'\d'|after", direct.stdout)
    assert "numbers" in headrace.ok("run", "job.py", "--help")
    assert "invalid int" in headrace.fails("run", "job.py", "x", status=2)

    cause = f"{headrace.work}/job.py, line 9: ZeroDivisionError"
    assert headrace.fails("run", "job.py", 0).startswith(cause)
    failed = python.run("job.py", "0", status=1)
    assert failed.stderr.count(cause) == 1
    assert "_launch.py" not in failed.stderr
    assert "after" not in failed.stdout
    assert re.fullmatch(
        "headrace: no member is running .*\n", headrace.fails("submit", "job.py", 1)
    )
    assert headrace.processes() == []
    assert list(headrace.tmp.iterdir()) == []


def test_scripts_that_do_not_call_run(python, headrace):
    start = "import headrace as hr\npipeline = hr.Pipeline()\nstream = pipeline.read_from([1])\n"
    python.write("built.py", start + "stream.map(lambda n: hr.Record(n=n)).write_to('out')\n")
    headrace.ok("run", "built.py")
    assert lines(headrace.work / "out") == ['{"n":1}']
    python.write("collects.py", start + "print(stream.collect())\n")
    assert headrace.ok("run", "collects.py") == "[1]\n"
    python.write("none.py", "")
    assert "did not call pipeline.run()" in headrace.fails("run", "none.py")
    python.write("wrong.py", start + "stream.window(hr.tumbling('1s'))\n")
    error = headrace.fails("run", "wrong.py")
    assert re.findall(r'File ".*/(.*)", line (\d+)', error) == [("wrong.py", "4")]
    assert "needs timestamps" in error
    python.write("syntax.py", "def\n")
    assert "SyntaxError" in headrace.fails("run", "syntax.py")


def test_however_a_run_is_stopped_it_leaves_no_process(make_headrace):
    """All at once, since each gives its call some seconds to return."""

    def press_ctrl_c(script):
        os.killpg(script.pid, signal.SIGINT)

    def stop_engine(script):
        [engine] = [each for each in psutil.Process(script.pid).children() if each.name() != "sh"]
        engine.terminate()

    runs = []
    for stop, status in [
        (press_ctrl_c, -signal.SIGINT),
        (press_ctrl_c, 130),
        (stop_engine, 1),
        (subprocess.Popen.terminate, -signal.SIGTERM),
        (subprocess.Popen.kill, -signal.SIGKILL),
    ]:
        headrace = make_headrace()
        python = Python(headrace)
        python.write("job.py", STUCK)
        command = headrace.spawn("run", "job.py") if status == 130 else python.spawn("job.py")
        wait_until((headrace.work / "began").exists, "the call")
        stop(command.process)
        runs.append((headrace, command, status))
    for headrace, command, status in runs:
        assert (command.wait(), command.stdout) == (status, ""), command.stderr
        headrace.wait_for_no_processes()
    assert [list(headrace.tmp.iterdir()) for headrace, _, _ in runs[:3]] == [[]] * 3


def on_terminal(python, headrace, source):
    python.write("job.py", source)
    environment = python.environment | {"TERM": "xterm"}
    options = {"cwd": headrace.work, "env": environment, "timeout": PATIENCE, "encoding": "utf-8"}
    return pexpect.spawn(sys.executable, ["job.py"], **options)


def test_a_bounded_run_shows_progress_on_a_terminal(python, headrace):
    source = """
        import os, time
        import headrace as hr

        def wait(n):
            while n == 50 and not os.path.exists("go"):
                time.sleep(0.01)
            return n

        print(sum(hr.Pipeline().read_from(range(100)).map(wait, workers=1).collect()))
    """
    with on_terminal(python, headrace, source) as terminal:
        terminal.expect(r"\d+ ?%")
        headrace.write("go", "")
        terminal.expect("4950")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_a_breakpoint_stops_in_the_users_function(python, headrace):
    source = """
        import headrace as hr

        def double(number):
            if number == 21:
                breakpoint()
            return 2 * number

        print("got", hr.Pipeline().read_from([1, 21]).map(double).collect(debug=True))
        hr.Pipeline(dead_letters="dead").read_from([21, 21]).map(double).collect(debug=True)
        print("not reached")
    """
    with on_terminal(python, headrace, source) as terminal:
        terminal.expect(r"(?s)job.py\(\d\)double\(\).*\(Pdb\) ")
        terminal.sendline("p number + 1000")
        terminal.expect("1021")
        terminal.sendline("continue")
        terminal.expect(r"(?s)got \[2, 42\].*\(Pdb\) ")
        terminal.sendline("quit")
        terminal.expect(pexpect.EOF)
    assert "not reached" not in terminal.before
    assert terminal.exitstatus == 1
    headrace.wait_for_no_processes()


def test_debugging_calls_every_kind_of_function_in_this_process(work):
    seen = []

    async def note(n):
        seen.append((os.getpid(), os.environ.get("GIVEN")))
        return 6 // n

    pipeline = hr.Pipeline(dead_letters="dead", environment={"GIVEN": "yes"})
    stream = pipeline.read_from(range(4)).map(note, concurrency=2).group_by(lambda n: 0)
    totals = stream.map_stateful(lambda total, n: (total + n, total + n), 0)
    totals.map_batches(lambda batch: [-n for n in batch]).write_to("out")
    pipeline.on_completion(lambda: seen.append(lines("out")))
    pipeline.run(debug=True)
    assert seen == [(os.getpid(), "yes")] * 4 + [["-6", "-9", "-11"]]
    assert len(lines("dead")) == 1
    assert "GIVEN" not in os.environ
    with pytest.raises(hr.JobFailure, match=r"test_running.py, line \d+: ZeroDivisionError"):
        hr.Pipeline().read_from([0]).map(note).collect(debug=True)


def test_a_wrong_setting_is_refused(work):
    stream = hr.Pipeline().read_from([1])
    for settings, cause in [
        ({"slot": 1}, "no setting slot="),
        ({"slots": 0}, "slots"),
        ({"guarantee": "once"}, "exactly-once"),
        ({"commit_interval": 5}, "commit_interval is 5"),
    ]:
        with pytest.raises(hr.PipelineError, match=cause):
            stream.collect(**settings)
