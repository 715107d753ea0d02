"""Dead letters are kept, grouped and listed, and a replay takes each exactly once."""

import os
import random
import signal
from datetime import UTC, datetime

import pytest

import headrace as hr
from e2e.harness import wait_until
from operating.letters import groups, listed, mend, replay, until_mended, wait_for_letters

HANDLER = """
import os

def transform_list(items):
    if not os.path.exists({flag!r}):
        return [str(100 // int(item)) for item in items]
    return [f"mended {{item}}" for item in items]
"""


@pytest.fixture
def divider(member):
    handler = member.write("divide.py", HANDLER.format(flag=str(member.work / "mended")))
    ends = ["--from", "topic:in", "--to", "topic:out", "--dead-letter", "topic:dead"]
    job = member.submit("python-map", *ends, "--handler", handler, "--workers", 1)
    member.publish("in", ["1", "0", "two", "0", "5", "six", "seven"])
    wait_for_letters(member, job, 5)
    return job


def test_they_are_grouped_by_exception_and_listed_oldest_first(member, divider):
    assert groups(member, divider) == {
        ("python", "ValueError"): 3,
        ("python", "ZeroDivisionError"): 2,
    }
    assert [each["item"] for each in listed(member, divider)] == ["0", "two", "0", "six", "seven"]
    newest = listed(member, divider, "--exception", "ValueError", "--limit", 2)
    assert [each["item"] for each in newest] == ["six", "seven"]
    assert newest[0]["headline"] == "ValueError: invalid literal for int() with base 10: 'six'"
    assert 'File "divide.py"' in member.ok("dead-letters", "list", divider)
    wait_until(lambda: "ZeroDivisionError" in member.ok("status", divider))


def test_they_outlast_a_suspend_a_kill_and_the_member(member, divider):
    before = listed(member, divider)
    member.ok("suspend", divider)
    assert [each["count"] for each in member.status(divider)["dead_letters"]] == [3, 2]
    assert "resume it first" in member.fails("dead-letters", "replay", divider)
    member.ok("resume", divider)
    assert [each["count"] for each in member.status(divider)["dead_letters"]] == [3, 2]
    member.kill()
    member.start()
    wait_for_letters(member, divider, 5)
    assert listed(member, divider) == before
    member.ok("cancel", divider)
    assert "only in their sink" in member.fails("dead-letters", "list", divider)


@pytest.mark.usefixtures("work")
def test_a_replay_takes_the_chosen_once_and_leaves_the_rest(member, divider):
    mend()
    [two] = (each["id"] for each in listed(member, divider) if each["item"] == "two")
    assert replay(member, divider, "--id", two)["taken"] == 1
    assert "no dead letter fits" in member.fails("dead-letters", "replay", divider, "--id", two)
    assert replay(member, divider, "--exception", "ValueError")["taken"] == 2
    assert member.ok("dead-letters", "discard", divider) == "Discarded 2 dead letters.\n"
    member.ok("restart", divider)
    assert member.ok("dead-letters", "replay", divider) == "Replayed 0 dead letters.\n"
    assert member.topic("out") == ["100", "20", "mended two", "mended six", "mended seven"]
    assert len(member.topic("dead")) == 5


def test_one_that_fails_again_is_a_new_letter_and_is_not_replayed_in_a_loop(member, divider):
    before = {each["id"] for each in listed(member, divider)}
    outcome = replay(member, divider)
    assert (outcome["taken"], outcome["new_dead_letters"]) == (5, 5)
    member.ok("restart", divider)
    member.publish("in", ["50"])
    assert member.wait_for_topic("out", 3) == ["100", "20", "2"]
    after = {each["id"] for each in listed(member, divider)}
    assert (len(after), after & before, len(member.topic("dead"))) == (5, set(), 10)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        (["--stage", "pyhton"], 'has no stage "pyhton"'),
        (["--exception", "KeyError"], "no dead letter fits"),
        (["--id", "the first"], "is no id of a dead letter"),
        (["--stage", ""], "it is empty"),
    ],
)
def test_a_mistaken_choice_takes_none(member, divider, choice, cause):
    result = member.call("dead-letters", "discard", divider, *choice)
    assert result.returncode != 0
    assert cause in result.stderr
    assert len(listed(member, divider)) == 5


@pytest.mark.parametrize("keyed", [False, True])
def test_a_replay_with_no_cure_does_not_fail_the_job(work, member, keyed):
    def check(n):
        return 1 // (n % 2)

    pipeline = hr.Pipeline(dead_letters="topic:dead")
    numbers = pipeline.read_from("topic:in").map(int, workers=1)
    if keyed:
        numbers = numbers.group_by(lambda _: 0)
        results = numbers.map_stateful(lambda _, n: (0, check(n)), 0, workers=1, max_failures=3)
    else:
        results = numbers.map(check, workers=1, max_failures=3)
    results.write_to("topic:out")
    job = pipeline.submit()
    member.publish("in", range(40))
    wait_for_letters(member, job, 20)
    assert replay(member, job)["new_dead_letters"] == 20
    assert member.status(job)["status"] == "RUNNING"


def test_it_is_exact_though_the_job_and_the_member_die_meanwhile(work, member):
    check = until_mended(work)

    def slowly(total, n):
        check(n % 3)
        sum(range(20_000))
        return total + 1, [n, total + 1]

    pipeline = hr.Pipeline(dead_letters="topic:dead")
    numbers = pipeline.read_from("topic:in").map(int, workers=1)
    numbers.group_by(lambda n: n % 5).map_stateful(slowly, 0, workers=1).write_to("topic:out")
    job = pipeline.submit(commit_interval="20ms")
    member.publish("in", range(3000))
    wait_for_letters(member, job, 2000)
    mend()
    member.spawn("dead-letters", "replay", job)
    dice = random.Random(17)
    for victim in ("job", "member", "job"):
        member.wait_for_topic("out", min(len(member.topic("out")) + dice.randrange(1, 99), 3000))
        if victim == "member":
            member.kill()
            member.start()
        else:
            pid = wait_until(lambda: member.wait_for_status(job, "RUNNING")["parts"][0]["pid"])
            os.kill(pid, signal.SIGKILL)
    wait_for_letters(member, job, 0)
    results = member.wait_for_topic("out", 3000)
    assert sorted(n for n, _ in results) == list(range(3000))
    assert sorted(count for n, count in results if n % 5 == 0) == list(range(1, 601))


def test_an_item_whose_window_has_closed_is_late_and_the_result_stands(work, member):
    check = until_mended(work)

    def amount(second):
        check(second in (3, 23))
        return second

    pipeline = hr.Pipeline(dead_letters="topic:dead")
    seconds = pipeline.read_from("topic:in").map(int, workers=1)
    stamped = seconds.with_timestamps(
        lambda second: datetime.fromtimestamp(1_700_000_000 + second, UTC)
    )
    counts = stamped.map(amount, workers=1).window(hr.tumbling("10s")).aggregate(n=hr.count())
    counts.write_to("topic:out")
    job = pipeline.submit()
    member.publish("in", [1, 3, 21, 23])
    wait_for_letters(member, job, 2)
    member.wait_for_topic("out", 1)
    mend()
    assert "1 item came too late" in member.ok("dead-letters", "replay", job)
    member.ok("drain", job)
    assert [window["n"] for window in member.topic("out")] == [1, 2]


def test_a_timer_has_no_item_to_replay(work, member):
    def set_timer(context, _item):
        context.set_clock_timer(context.now)

    pipeline = hr.Pipeline(dead_letters="topic:dead")
    keyed = pipeline.read_from("topic:in").group_by(str)
    keyed.process(set_timer, on_timer=lambda _: 1 / 0, workers=1).write_to("topic:out")
    job = pipeline.submit()
    member.publish("in", ["a"])
    wait_for_letters(member, job, 1)
    assert "1 dead letter could not be replayed: the stage has no input for it" in member.fails(
        "dead-letters", "replay", job
    )
    assert len(listed(member, job)) == 1
