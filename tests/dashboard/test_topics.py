"""The chart of a topic."""

import math
import re

import pytest

from e2e.python_map import handler, submit


def scaled(factor):
    return f"def transform_list(items):\n    return [str(int(i) * {factor}) for i in items]\n"


def test_each_job_has_a_line_that_grows(member, page):
    submit(member, handler(member, scaled(2)), name="double")
    submit(member, handler(member, scaled(-1)), name="negate")
    member.publish("in", [1, 2])
    page.show(member)
    page.wait_for(lambda: page.lines() == {"double": [2, 4], "negate": [-1, -2]})
    member.publish("in", [3])
    page.wait_for(lambda: page.lines() == {"double": [2, 4, 6], "negate": [-1, -2, -3]})
    assert page.text("#legend").split() == ["double", "6", "negate", "-3"]


def test_any_topic_can_be_chosen_and_one_without_numbers_shows_its_text(member, page):
    member.publish("levels", ["1.5", "", "0x10", "1e999", "n/a", "-2e3"])
    member.publish("words", ["<i>weir</i>"])
    page.show(member)
    page.wait_for(lambda: page.lines() == {"(client)": [1.5, -2000]})
    page.choose("topic-name", "words")
    page.wait_for_text("#topic-items", "<i>weir</i>")
    assert page.lines() == {}


def test_a_field_of_a_structure_can_be_chosen(member, page):
    member.publish("gauges", ['{"depth": 3, "flow": {"mean": 7}}', '{"depth": 4, "flow": null}'])
    page.show(member)
    page.wait_for(lambda: page.lines() == {"(client)": [7]})
    page.choose("topic-field", "depth")
    page.wait_for(lambda: page.lines() == {"(client)": [3, 4]})


def test_the_demo_charts_both_estimates_without_a_click_or_an_outside_request(headrace, page):
    demo = headrace.spawn("demo")
    demo.wait_for_output("#token=")
    url, origin = re.search(r"((http://[\d.:]+)/#token=\S+)", demo.stderr).groups()
    page.open(url)
    page.wait_for(lambda: page.lines().keys() == {"Pi1Job", "Pi2Job"})
    for values in page.lines().values():
        assert values[-1] == pytest.approx(math.pi, abs=0.2)

    requests = page.requests()
    assert {f"{origin}/chart.min.js", f"{origin}/api/topics/pi"} <= set(requests)
    assert [request for request in requests if not request.startswith(f"{origin}/")] == []
    assert page.complaints() == []
