"""Reading, replaying and discarding dead letters."""

from textwrap import dedent

import pytest

from e2e.python_map import handler, submit

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
# It fails on an item until the working folder has a file of that name.
PICKY = """
    from pathlib import Path

    def check(item):
        if not Path({work!r}, item).exists():
            raise (KeyError if item.startswith("k") else ValueError)(item)
        return item

    def transform_list(items):
        return [check(item) for item in items]
"""
WINDOWS = """
    import json
    from pathlib import Path
    import headrace as hr

    def check(event):
        assert event["time"] != 1 or Path({work!r}, "mended").exists()
        return event

    def on_item(context, _event):
        context.set_timer(context.time)

    def on_timer(context):
        return 1 // (context.key - 2)

    pipeline = hr.Pipeline("Windows", dead_letters="topic:dead")
    events = pipeline.read_from("topic:in").map(json.loads, workers=1)
    checked = events.with_timestamps("time", unit="s").map(check, workers=1)
    checked.window(hr.tumbling("10s")).aggregate(n=hr.count()).write_to("topic:out")
    checked.group_by("time").process(on_item, on_timer, workers=1).write_to("topic:timers")
    pipeline.run()
"""


def start(member, source):
    return submit(member, handler(member, source), "--dead-letter", "topic:dead")


@pytest.fixture
def picky(member):
    return start(member, PICKY.format(work=str(member.work)))


def groups(page):
    """Each group's count, by its exception."""
    rows = [text.split() for text in page.texts(".group > details > summary")]
    return {exception.rstrip(":"): int(count) for count, exception, *_ in rows}


def test_a_group_opens_to_its_letters_which_stay_text(member, page, picky):
    member.publish("in", ["k1", MARKUP, "k2"])
    page.show(member)
    page.wait_for(lambda: groups(page) == {"KeyError": 2, "ValueError": 1})
    assert "3 dead letters" in page.text("#graph")
    assert "window has closed, it counts as late" in page.text("#dead-letters")
    assert [request for request in page.requests() if "api/dead-letters" in request] == []

    page.click(".group summary", "ValueError")
    page.wait_for(lambda: page.texts(".letter .item") == [MARKUP])
    assert "Traceback" not in page.text("#dead-letters")
    page.click(".letter summary")
    assert "in check" in page.text(".letter .trace")
    page.choose("topic-name", "dead")
    page.click("#topic button", "Text")
    page.wait_for_text("#topic-items", MARKUP)
    assert page.texts("main img, main b") == []


def test_the_headline_is_the_exception_whatever_the_traceback_and_message(member, page):
    source = """
        def descend(depth):
            return climb(depth - 1) if depth else 1 / 0

        def climb(depth):
            return descend(depth)

        def transform_list(items):
            if items == ["deep"]:
                descend(60)
            raise ValueError("2 fields are wrong\\\\nname\\\\n  is missing")
    """
    start(member, source)
    member.publish("in", ["deep", "lines"])
    page.show(member)
    page.wait_for(lambda: len(groups(page)) == 2)
    lines, deep = sorted(page.texts(".group strong"))
    assert lines.startswith("ValueError: 2 fields are wrong")
    assert deep == "ZeroDivisionError: division by zero"


def test_they_outlast_suspend_and_resume(member, page, picky):
    member.publish("in", [f"v{n}" for n in range(22)])
    page.command(member)
    page.wait_for_figure("Dead letters", "22")
    for command, status in [("Suspend", "Suspended"), ("Resume", "Running")]:
        page.click("#summary button", command)
        page.wait_for_text("h1", status)
        page.wait_for(lambda: groups(page) == {"ValueError": 22})
        assert "22 dead letters" in page.text("#jobs")
        assert "22 dead letters" in page.text("#graph")
        assert ("need a running job" in page.text("#dead-letters")) == (status == "Suspended")
        assert bool(page.texts("#dead-letters button:enabled")) == (status == "Running")


def test_the_open_traceback_and_the_focus_stay_when_letters_arrive(member, page, picky):
    member.publish("in", ["first"])
    page.show(member)
    page.click(".group summary")
    summary = page.click(".letter summary")
    member.publish("in", ["second", "k1", "k2", "k3"])
    page.wait_for(lambda: list(groups(page).items()) == [("ValueError", 2), ("KeyError", 3)])
    assert page.focused() == summary

    page.click(".group button", "refresh")
    page.wait_for(lambda: page.texts(".letter .item") == ["second", "first"])
    assert page.texts(".letter:has([open]) .item") == ["first"]


def test_one_a_group_or_all_can_be_replayed(member, page, picky):
    member.publish("in", ["v1", "v2", "v3", "k1", "k2"])
    page.command(member)
    page.wait_for(lambda: groups(page) == {"ValueError": 3, "KeyError": 2})
    for item in ["v1", "v2", "v3", "k1"]:
        member.write(item, "")

    page.click(".group summary", "ValueError")
    first, *others = page.wait_for(lambda: page.texts(".letter .item"))
    page.click(".letter button", "Replay")
    page.wait_for(lambda: page.text(".outcome h2") == "Replayed 1 dead letter")
    page.wait_for(lambda: page.texts(".letter .item") == others)
    assert member.wait_for_topic("out", 1) == [first]

    page.click(".group:has([open]) > .buttons button", "Replay")
    page.wait_for(lambda: groups(page) == {"KeyError": 2})
    page.click("#dead-letters button", "Replay all")
    page.wait_for_text(".outcome", "1 item failed meanwhile")
    assert page.text(".outcome h2") == "Replayed 2 dead letters"
    page.wait_for(lambda: groups(page) == {"KeyError": 1})
    assert sorted(member.wait_for_topic("out", 4)) == ["k1", "v1", "v2", "v3"]


def test_one_a_group_or_all_can_be_discarded_after_a_question(member, page, picky):
    member.publish("in", ["v1", "v2", "v3", "k1"])
    page.command(member)
    page.wait_for(lambda: groups(page) == {"ValueError": 3, "KeyError": 1})
    page.click("#dead-letters button", "Discard all")
    assert "Discard 4 dead letters?" in page.text("dialog")
    page.click("dialog button", "Keep")

    page.click(".group summary", "ValueError")
    for place, left in [
        (".letter", {"ValueError": 2, "KeyError": 1}),
        (".group:has([open]) > .buttons", {"KeyError": 1}),
        ("#dead-letters header", {}),
    ]:
        page.click(f"{place} button", "Discard")
        page.click("dialog button", "Discard")
        page.wait_for(lambda left=left: groups(page) == left)
    page.wait_for_text(".outcome", "Discarded 1 dead letter")
    assert (member.topic("out"), len(member.topic("dead"))) == ([], 4)


def test_a_replay_says_what_was_late_and_what_had_an_obstacle(member, page):
    member.submit(member.write("windows.py", dedent(WINDOWS.format(work=str(member.work)))))
    member.publish("in", [f'{{"time": {time}}}' for time in (1, 2, 3, 15)])
    page.command(member)
    page.wait_for(lambda: groups(page) == {"AssertionError": 1, "ZeroDivisionError": 1})
    page.click(".group summary", "1 not replayable")
    page.wait_for_text(".letter", "Cannot be replayed: ")
    assert page.texts(".group:has([open]) button:disabled") == ["Replay", "Replay"]

    member.write("mended", "")
    page.click("#dead-letters button", "Replay all")
    page.wait_for_text(".outcome", "Replayed 1 dead letter")
    assert "1 item came late" in page.text(".outcome")
    assert "Left 1 dead letter in place: " in page.text(".outcome")
