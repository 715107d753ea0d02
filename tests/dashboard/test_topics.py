"""A topic's items, as a chart and as text."""

import json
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
    page.click("#topic button", "Chart")
    page.wait_for(lambda: page.lines() == {"(client)": [1.5, -2000]})
    assert "2 of 6 items" in page.text("#topic header")
    page.choose("topic-name", "words")
    page.wait_for_text("#topic-items", "<i>weir</i>")
    assert page.lines() == {}
    page.go("topic=nowhere")
    page.wait_for_text("#topic", "Nothing has been published to nowhere")


def test_a_topic_is_text_or_a_chart_at_will(member, page):
    member.publish("mixed", ["hello", "42", "world"])
    page.show(member)
    page.wait_for(lambda: page.texts("#topic-items code") == ["world", "42", "hello"])
    page.click("#topic button", "Chart")
    page.wait_for(lambda: page.lines() == {"(client)": [42]})
    page.click("#topic button", "Text")
    page.wait_for_text("#topic-items", "hello")


def test_an_item_opens_in_full_and_stays_while_newer_ones_arrive(member, page):
    long = "<b>" + "water " * 20_000 + "end"
    member.publish("words", [long, "short"])
    page.show(member)
    page.click("#topic-items summary", "water")
    page.wait_for(lambda: page.texts("#topic-items pre") == [long])
    member.publish("words", ["newer"] * 600)
    member.publish("later", ["x"])
    page.wait_for_text("#topic-name", "later")
    assert page.texts("#topic-items pre") == [long]
    page.click("#topic-items summary", "water")
    page.wait_for(lambda: page.texts("#topic-items code") == ["newer"] * 500)


def test_a_64_bit_number_keeps_its_digits(member, page):
    script = (
        "import headrace as hr\n"
        "pipeline = hr.Pipeline()\n"
        "pipeline.read_from([{'id': 2**62 + 1}]).write_to('topic:ids')\n"
        "pipeline.run()\n"
    )
    member.submit(member.write("ids.py", script))
    page.show(member)
    page.wait_for(lambda: list(page.lines().values()) == [[pytest.approx(2**62)]])
    page.click("#topic button", "Text")
    page.wait_for_text("#topic-items", f'{{"id":{2**62 + 1}}}')


def test_items_that_were_published_at_once_make_a_curve(member, page):
    member.publish("squares", [json.dumps({"y": n * n}) for n in range(100)])
    page.show(member)
    places, values = zip(*page.wait_for(page.points)["(client)"], strict=True)
    assert list(values) == [n * n for n in range(100)]
    assert list(places) == sorted(set(places))
    assert places[-1] - places[0] > 0.8


def test_a_named_field_is_offered_whatever_comes_before_it(member, page):
    before = {
        "list": {"embedding": [0.5] * 64},
        "long": {"embedding": [0.123456789] * 1536},
        "wide": {f"feature{n}": 0 for n in range(200)},
    }
    for score, (topic, fields) in enumerate(before.items(), 1):
        member.publish(topic, [json.dumps({**fields, "score": score})])
    page.show(member)
    for score, topic in enumerate(before, 1):
        page.choose("topic-name", topic)
        page.wait_for(lambda score=score: page.lines() == {"(client)": [score]})
        assert page.text("#topic-field option:checked") == "score"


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
    page.resize(1280, 800)
    page.open(url)
    # A first window may have only one point.
    both = dict.fromkeys(["Pi1Job", "Pi2Job"], pytest.approx(math.pi, abs=0.2))
    page.wait_for(lambda: {job: values[-1] for job, values in page.lines().items()} == both)
    assert page.is_in_sight("#topic")

    requests = page.requests()
    assert {f"{origin}/chart.min.js", f"{origin}/api/topics/pi"} <= set(requests)
    assert [request for request in requests if not request.startswith(f"{origin}/")] == []
    assert page.complaints() == []
