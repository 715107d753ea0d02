"""What the page shows of real jobs: their graphs, workers, errors and logs."""

import os
import re
import signal

from e2e.python_map import IDENTITY, handler, numbers, submit

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def sleeping(seconds):
    return f"""
        import time
        def transform_list(items):
            time.sleep({seconds} * len(items))
            return items
    """


def python_stage(member, job):
    (name,) = [s["name"] for s in member.status(job)["graph"]["stages"] if s["python_path"]]
    return name


def test_a_member_without_jobs_says_how_to_start_one(headrace, page):
    headrace.start("--name", "mill")
    page.show(headrace)
    page.wait_for_text("#job", "headrace submit")
    assert "mill" in page.text("#members li")


def test_the_graph_has_every_stage_and_edge(member, page):
    job = submit(member, handler(member, IDENTITY), "--dead-letter", "topic:dead")
    stages = member.status(job)["graph"]["stages"]
    page.show(member)
    rows = page.wait_for(lambda: page.rows("#graph"))
    assert [row["name"] for row in rows] == [stage["name"] for stage in stages]
    assert len(page.browser.find_elements("css selector", ".rails path")) == sum(
        len(stage["inputs"]) for stage in stages
    )
    page.wait_for_text("#graph header", "No bottleneck")
    assert page.text("#members li").split()[1:] == ["8", "slots"]


def test_rates_rise_with_input_and_fall_to_zero_without(member, page):
    submit(member, handler(member, IDENTITY))
    page.show(member)
    page.wait_for(lambda: page.rows("#graph"))

    def flows():
        member.publish("in", numbers(100))
        return page.rows("#graph")[-1]["In"] != "0/s"

    page.wait_for(flows)
    page.wait_for(lambda: page.rows("#graph")[-1]["In"] == "0/s")


def test_a_slow_handler_is_the_bottleneck_and_holds_up_its_source(member, page):
    job = submit(member, handler(member, sleeping(0.02)), "--max-batch", 5)
    page.show(member)
    page.wait_for(lambda: page.rows("#graph"))

    def source_is_held_up():
        member.publish("in", ["x" * 1000] * 2000)
        return int(page.rows("#graph")[0]["Back-pressure"].rstrip("%")) > 50

    page.wait_for(source_is_held_up)
    page.wait_for(lambda: page.texts("tr.bottleneck strong") == [python_stage(member, job)])
    assert "Bottleneck" in page.text("tr.bottleneck")


def test_a_stage_with_event_time_shows_its_watermark_lag(member, page):
    member.submit("pi1", "--window", 1)
    member.submit("points", "--rate", 100)
    page.show(member)
    page.wait_for(
        lambda: any(re.fullmatch(r"[\d.]+ m?s", r["Watermark lag"]) for r in page.rows("#graph"))
    )


def test_workers_show_their_process_and_restarts(member, page):
    job = submit(member, handler(member, IDENTITY), workers=2)
    member.publish("in", numbers(10))
    member.wait_for_topic("out", 10)
    pids = [worker["pid"] for worker in member.workers(job)]
    page.show(member)
    page.wait_for_text("#workers", f"pid {pids[1]}")
    for row, pid in zip(page.rows("#workers"), pids, strict=True):
        assert f"pid {pid}" in row["Worker"]
        assert re.fullmatch(r"\d+%", row["CPU"])
        assert re.fullmatch(r"\d+ MB", row["Memory"])
    os.kill(pids[0], signal.SIGKILL)
    page.wait_for(lambda: [row["Restarts"] for row in page.rows("#workers")] == ["1", "0"])
    assert page.figures()["Restarts"] == "1"
    assert "1 restart" in page.text("#jobs")


def test_a_long_call_is_flagged_and_counts_as_busy(member, page):
    job = submit(member, handler(member, sleeping(600)))
    member.publish("in", ["stuck"])
    page.show(member)
    page.wait_for_text("#workers", "In one call for")
    page.wait_for(lambda: page.texts("tr.bottleneck strong") == [python_stage(member, job)])


def test_a_frozen_job_is_not_shown_as_current(member, page):
    job = submit(member, handler(member, IDENTITY))
    member.workers(job)
    page.show(member)
    page.wait_for(lambda: page.rows("#workers"))
    pid = member.status(job)["parts"][0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    page.wait_for_text("#errors", "has not reported")
    os.kill(pid, signal.SIGCONT)
    page.wait_for(lambda: "has not reported" not in page.text("#errors"))


def test_a_failed_job_shows_its_traceback_and_log_as_text(member, page):
    source = """
        def transform_list(items):
            print("saw", items[0], flush=True)
            raise ValueError(items[0])
    """
    submit(member, handler(member, source))
    page.show(member)
    page.wait_for_text("#summary", "Running")
    member.publish("in", [MARKUP])
    page.wait_for_text("#summary", "Failed")
    for text in ["Traceback", "handler.py", "in transform_list", f"ValueError: {MARKUP}"]:
        assert text in page.text("#errors")
    page.wait_for_text("#log", f"saw {MARKUP}")
    assert page.texts("main img, main b") == []


def test_a_failed_job_opens_on_its_exception_and_item(member, page):
    source = """
        def descend(item, depth):
            return climb(item, depth - 1) if depth else {}[item]

        def climb(item, depth):
            return descend(item, depth)

        def transform_list(items):
            return [descend(item, 40) for item in items]
    """
    member.publish("other", numbers(10))
    job = submit(member, handler(member, source), name="deep")
    member.publish("in", ["weir"])
    member.wait_for_status(job, "FAILED")
    member.submit("points", "--rate", 10)
    page.resize(1280, 800)
    page.show(member)
    page.click("#jobs a:first-of-type", "deep")
    page.wait_for(lambda: page.text("#failure h2") == "KeyError: 'weir'")
    assert "weir" in page.text("#failure .item")
    assert page.is_in_sight("#failure h2")
    assert page.is_in_sight("#failure .item")
    assert page.text("#failure .trace").count("in climb") > 20
    assert page.text("#topic option:checked") == "out"


def test_a_click_shows_another_job_and_an_ended_one_keeps_its_totals(member, page):
    first = submit(member, handler(member, IDENTITY), name="first")
    member.publish("in", numbers(1234))
    member.wait_for_topic("out", 1234)
    member.ok("drain", first)
    member.wait_for_status(first, "COMPLETED")
    submit(member, handler(member, IDENTITY), name="second")
    page.show(member)
    page.wait_for_text("h1", "second")
    page.click("#jobs a", "first")
    page.wait_for_text("h1", "first")
    assert "Completed" in page.text("h1")
    assert page.rows("#graph")[-1]["In"] == "1,234"
    page.browser.back()
    page.wait_for_text("h1", "second")


def test_a_link_opens_the_job_that_it_names_or_says_that_there_is_none(member, page):
    old = submit(member, handler(member, IDENTITY), name="mill")
    member.ok("cancel", old)
    new = submit(member, handler(member, IDENTITY), name="mill")
    submit(member, handler(member, IDENTITY), name="newest")
    page.open(member.json("cluster")["dashboard_url"] + "&job=mill")
    page.wait_for_text("#summary", new)
    page.go(f"job={old}")
    page.wait_for_text("#summary", old)
    page.go("job=0123456789abcdef")
    page.wait_for_text("#job", "No job has the name or id 0123456789abcdef")
    assert page.texts("#summary, #jobs [aria-current]") == []


def test_the_focus_stays_on_its_job_when_the_list_changes(member, page):
    submit(member, handler(member, IDENTITY), name="mill")
    page.show(member)
    link = page.click("#jobs a", "mill")
    submit(member, handler(member, IDENTITY), name="dam")
    page.wait_for(lambda: page.texts("#jobs strong") == ["dam", "mill"])
    assert page.focused() == link
    assert "mill" in link.text

    member.ok("cancel", "dam")
    page.wait_for(lambda: page.texts("#jobs strong") == ["mill", "dam"])
    assert page.focused() == link
