"""Handlers that raise, crash or hang, and workers and engines that are killed."""

import json
import os
import signal
from textwrap import dedent

import pytest

from e2e.harness import is_alive, wait_until
from e2e.python_map import (
    DEAD_LETTERS,
    IDENTITY,
    folder,
    handler,
    numbers,
    run,
    run_source,
    submit,
)

# What a handler does, the flags that catch it, and what the error must say.
FAULTS = {
    "exception": ("raise ValueError('no good')", (), ["ValueError: no good", "in fail"]),
    "segfault": ("ctypes.string_at(0)", (), ["SIGSEGV", "in fail"]),
    "exit": ("os._exit(7)", (), ["exited with status 7"]),
    "sys.exit": ("sys.exit(7)", (), ["SystemExit: 7", "in fail"]),
    "kill": ("os.kill(os.getpid(), 9)", (), ["SIGKILL"]),
    "hang": ("time.sleep(600)", ("--timeout", 1, "--max-batch", 1), ["timeout", "in fail"]),
    "memory": (
        "held = b'x' * (200 << 20); time.sleep(600)",
        ("--max-memory", 150 << 20, "--max-batch", 1),
        ["memory limit", "in fail"],
    ),
}


def failing(statement, when="item == 'bad'"):
    return dedent(f"""
        import ctypes, os, sys, time
        def fail():
            {statement}
        def transform_list(items):
            for item in items:
                if {when}:
                    fail()
            return items
    """)


def with_one_bad_item(count):
    return [*numbers(count)[: count // 2], "bad", *numbers(count)[count // 2 :]]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_item_fails_the_job_and_is_named(headrace, fault):
    statement, flags, texts = FAULTS[fault]
    items = with_one_bad_item(200)
    error = run_source(headrace, failing(statement), items, "--retries", 0, *flags).error
    for text in [*texts, '"bad"']:
        assert text in error
    headrace.wait_for_no_processes(10)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_item_becomes_a_dead_letter_and_the_others_flow_on(headrace, fault):
    statement, flags, texts = FAULTS[fault]
    flags = (*flags, *DEAD_LETTERS, "--retries", 0)
    outcome = run_source(headrace, failing(statement), with_one_bad_item(200), *flags, workers=2)
    assert outcome.lines == numbers(200)
    [letter] = outcome.dead
    assert set(letter) == {"item", "error", "stage"}
    assert letter["item"] == "bad"
    for text in texts:
        assert text in letter["error"]


@pytest.mark.parametrize("fault", ["exception", "segfault", "exit"])
def test_a_passing_fault_loses_and_doubles_nothing(headrace, fault):
    marker = headrace.work / "failed"
    statement = f"open('{marker}', 'w'); {FAULTS[fault][0]}"
    source = failing(statement, f"item == '15000' and not os.path.exists('{marker}')")
    assert run_source(headrace, source, numbers(30_000), workers=2).lines == numbers(30_000)
    assert marker.exists()


def test_many_bad_items_become_dead_letters_in_order(headrace):
    items = [f'é"\\\t\0{number}' if number % 97 == 0 else str(number) for number in range(20_000)]
    source = "transform_list = lambda items: [str(int(item)) for item in items]"
    outcome = run_source(headrace, source, items, *DEAD_LETTERS, workers=2)
    assert outcome.lines == [item for item in items if item.isdigit()]
    assert [letter["item"] for letter in outcome.dead] == items[::97]


def test_each_dead_letter_has_its_own_traceback(headrace):
    source = """
        def transform_list(items):
            for item in items:
                number = int(item)
                yield str(1 // number)
    """
    dead = run_source(headrace, source, ["x", "0", "y", "0"], *DEAD_LETTERS).dead
    x, zero, y, zero_again = (letter["error"] for letter in dead)
    assert "line 4" in x
    assert "line 5" in zero
    assert x != y == x.replace("'x'", "'y'")
    assert zero_again == zero


def test_a_dropped_item_is_found_by_its_length(headrace):
    source = "transform_list = lambda items: [item for item in items if item != 'bad']"
    outcome = run_source(headrace, source, with_one_bad_item(1000), *DEAD_LETTERS)
    assert outcome.lines == numbers(1000)
    [letter] = outcome.dead
    assert letter["item"] == "bad"
    assert "wrong length" in letter["error"]


@pytest.mark.parametrize(
    ("flags", "calls"), [((), 3), (("--retries", 0), 1), (("--retries", 5), 6)]
)
def test_retries_call_the_handler_again_with_its_globals(headrace, flags, calls):
    source = """
        calls = 0
        def transform_list(items):
            global calls
            calls += 1
            raise ValueError(f"call {calls}")
    """
    [letter] = run_source(headrace, source, ["a"], *DEAD_LETTERS, *flags).dead
    assert letter["error"].endswith(f"call {calls}")


@pytest.mark.parametrize("fault", ["exception", "exit"])
def test_a_handler_that_fails_on_everything_ends_the_job(headrace, fault):
    source = failing(FAULTS[fault][0], "True")
    error = run_source(headrace, source, numbers(100_000), *DEAD_LETTERS, "--retries", 0).error
    assert "in a row" in error
    assert FAULTS[fault][2][0] in error


def test_an_exception_fails_its_job_once_and_no_other(member):
    member.write("good.py", IDENTITY)
    ends = ("--from", "topic:in", "--to", "topic:other")
    member.submit("-n", "good", "python-map", *ends, "--handler", "good.py", "--workers", 1)
    submit(member, handler(member, failing("1 / 0")))
    member.publish("in", ["a", "bad", "b"])
    status = member.wait_for_status("job", "FAILED")
    assert status["error"].startswith("Traceback")
    assert "ZeroDivisionError" in status["error"]
    assert status["restarts"] == 0
    assert member.wait_for_topic("other", 3) == ["a", "bad", "b"]
    assert member.status("good")["status"] == "RUNNING"


def test_the_traceback_comes_first_and_has_only_the_users_frames(headrace):
    error = run_source(headrace, failing("1 / 0"), ["bad"]).error
    assert error.startswith('Traceback (most recent call last):\n  File "handler.py", line 8')
    assert error.count('File "') == 2
    assert error.count("ZeroDivisionError") == 1


@pytest.mark.parametrize("name", ["tokenize", "traceback", "token", "re"])
def test_a_handler_named_like_a_standard_module_still_gets_its_traceback(headrace, name):
    headrace.write(f"{name}.py", "def transform_list(items): return 1 / 0")
    error = run(headrace, ("--handler", f"{name}.py"), ["a"]).error
    assert error.startswith("Traceback")
    assert "ZeroDivisionError" in error


@pytest.mark.parametrize(
    ("source", "first", "cause"),
    [
        ("import no_such_package", "Traceback", "No module named 'no_such_package'"),
        ("def transform_list(:", '  File "stage.py", line 1', "SyntaxError"),
        ("def other(items): pass", "module 'stage'", "no function 'transform_list'"),
        ("import ctypes; ctypes.string_at(0)", "the Python worker", "SIGSEGV"),
    ],
)
def test_the_submitter_sees_why_a_module_did_not_load(member, source, first, cause):
    stage = folder(member, {"stage.py": source})
    error = member.fails("submit", "python-map", "--from", "topic:in", "--to", "topic:out", *stage)
    assert error.lstrip().startswith(first.lstrip())
    assert error.count(cause) == 1
    assert len(error.splitlines()) <= 8


def test_a_missing_module_is_named(headrace):
    assert "'absent'" in run(headrace, folder(headrace, {}, module="absent"), ["a"]).error


def test_a_64_mib_item_makes_the_round_trip(headrace):
    content = b"a\n" + b"0123456789abcdef" * (4 << 20) + b"\nb\n"
    outcome = run_source(headrace, IDENTITY, content)
    assert outcome.status == 0, outcome.stderr
    assert len(outcome.output) == len(content)
    assert outcome.output.startswith(content)


def test_an_item_past_the_limit_names_the_setting(headrace):
    error = run_source(headrace, IDENTITY, ["x" * 5000], "--max-item-bytes", 1000).error
    assert "max_item_bytes" in error
    assert len(error) < 1000


def test_the_limit_holds_for_an_item_among_small_ones(headrace):
    items = [*numbers(5000), "x" * 1000, "y" * 1001, *numbers(5000)]
    outcome = run_source(headrace, IDENTITY, items, "--max-item-bytes", 1000, *DEAD_LETTERS)
    assert [letter["item"] for letter in outcome.dead] == ["y" * 1001]
    assert outcome.lines == [item for item in items if len(item) <= 1000]


def test_a_result_past_the_limit_names_the_setting(headrace):
    source = "transform_list = lambda items: ['x' * (32 << 20)]"
    assert "max_item_bytes" in run_source(headrace, source, ["a"], "--max-item-bytes", 1000).error


def test_a_killed_worker_is_replaced_and_flow_resumes(member):
    source = """
        import time
        def transform_list(items):
            time.sleep(0.002)
            return items
    """
    submit(member, handler(member, source), "--max-batch", 10, workers=2)
    items = numbers(6000)
    for kills in range(1, 4):
        victim = member.workers("job")[0]["pid"]
        member.publish("in", items[(kills - 1) * 2000 : kills * 2000])
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda pid=victim: member.workers("job")[0]["pid"] != pid, "a new worker")
    assert member.wait_for_topic("out", len(items)) == items
    assert [worker["restarts"] for worker in member.workers("job")] == [3, 0]
    assert member.status("job")["restarts"] == 0


def test_an_idle_worker_that_is_killed_is_replaced(member):
    submit(member, handler(member, IDENTITY))
    os.kill(member.workers("job")[0]["pid"], signal.SIGKILL)
    member.publish("in", ["a"])
    assert member.wait_for_topic("out", 1) == ["a"]


def start_hanging_job(member):
    """Returns the ids of a worker that is busy for good, and of a process that it started."""
    marker = member.work / "busy"
    source = f"""
        import os, signal, subprocess
        def transform_list(items):
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            child = subprocess.Popen(["sleep", "600"])
            if not os.path.islink("{marker}"):
                os.symlink(f"{{os.getpid()}} {{child.pid}}", "{marker}")
            signal.pause()
    """
    submit(member, handler(member, source), workers=2)
    member.publish("in", ["a"])
    wait_until(marker.is_symlink, "the handler to be called")
    return [int(pid) for pid in str(marker.readlink()).split()]


def test_status_shows_a_hung_handler_and_cancel_ends_it(member):
    start_hanging_job(member)
    wait_until(lambda: any(w["call_seconds"] > 0.5 for w in member.workers("job")), "a long call")
    member.ok("cancel", "job")
    assert member.status("job")["status"] == "CANCELLED"
    wait_until(lambda: len(member.processes()) == 1, "all but the member to end", 10)


def test_no_worker_outlives_a_killed_member(member):
    start_hanging_job(member)
    member.kill()
    member.wait_for_no_processes(10)


def test_no_worker_outlives_a_killed_job(member):
    doomed = start_hanging_job(member) + [worker["pid"] for worker in member.workers("job")]
    os.kill(member.status("job")["parts"][0]["pid"], signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, doomed)), "the old workers to end", 10)


def test_dead_letters_reach_a_topic_and_the_status(member):
    submit(member, handler(member, failing("1 / 0")), "--dead-letter", "topic:dead")
    member.publish("in", ["a", "bad", "b"])
    assert member.wait_for_topic("out", 2) == ["a", "b"]
    [letter] = map(json.loads, member.wait_for_topic("dead", 1))
    [stage] = wait_until(lambda: [s for s in member.status("job")["stages"] if s["dead_letters"]])
    assert (letter["item"], letter["stage"]) == ("bad", stage["name"])
    assert stage["dead_letters"] == 1
    assert [json.loads(recent) for recent in stage["recent_dead_letters"]] == [letter]
