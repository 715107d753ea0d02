"""What waits for a job, now and over time."""

import re

from e2e.python_map import IDENTITY, handler, numbers, submit

AGE = r"[\d.]+ m?s"


def test_a_suspended_jobs_backlog_shows_everywhere_until_it_is_worked_off(member, page):
    job = submit(member, handler(member, IDENTITY))
    member.ok("suspend", job)
    member.publish("in", numbers(1234))
    page.show(member)
    page.wait_for_figure("Backlog", "1,234")
    assert re.fullmatch(AGE, page.figures()["Oldest"])
    assert re.search(f"1,234 waiting · oldest {AGE}", page.text("#jobs"))
    (row,) = page.rows("#backlog")
    assert (row["Items"], row["Catch-up"]) == ("1,234", "Not running")
    page.wait_for(lambda: 1234 in page.lines("#waiting").get("items", []))
    page.wait_for(lambda: any(page.lines("#oldest")["age"]))

    member.ok("resume", job)
    page.wait_for_figure("Catch-up", "Caught up")
    assert "waiting" not in page.text("#jobs")
    page.wait_for(lambda: page.lines("#waiting")["items"][-1] == 0)


def test_rates_and_latency_have_a_history_that_outlasts_a_reload(member, page):
    submit(member, handler(member, IDENTITY))
    page.show(member)

    def charted():
        member.publish("in", numbers(100))
        lines = page.lines("#rates") | page.lines("#latency")
        return all(any(lines.get(name, [])) for name in ["read", "written", "cut to durable"])

    page.wait_for(charted)
    before = page.lines("#rates")["read"]
    page.browser.refresh()
    assert page.wait_for(lambda: page.lines("#rates"))["read"][: len(before)] == before


def test_a_failed_job_shows_what_waits_in_its_file(member, page):
    member.write("in.txt", "weir\n" * 1000)
    stage = handler(member, "transform_list = lambda items: 1 / 0")
    member.submit("python-map", "--from", "file:in.txt", "--to", "topic:out", *stage)
    page.show(member)
    page.wait_for_text("h1", "Failed")
    page.wait_for(lambda: [row["Bytes"] for row in page.rows("#backlog")] == ["5 kB"])
    assert page.figures()["Backlog"].lstrip("≈") == "1,000"


def test_the_time_to_catch_up_is_put_into_words(member, page):
    page.show(member)
    for words, backlog in [
        ("Caught up", {"items": 0}),
        ("Keeping up", {"items": 90, "oldest_seconds": 0.2}),
        ("Not shrinking", {"items": 90, "oldest_seconds": 60}),
        ("Not shrinking", {"bytes": 90}),
        ("5 min", {"items": 90, "oldest_seconds": 60, "catch_up_seconds": 300}),
    ]:
        assert page.call("backlog.js", "catchUp", {"running": True}, backlog) == words
