"""Each program in examples/ gives the right results when run as its opening comment says."""

import json
import re
import subprocess

import pytest

from e2e.harness import EXAMPLES, INSTALL_SECONDS, REPOSITORY, json_lines, wait_until


def published(headrace, example, *arguments):
    output = headrace.ok("run", "--json", EXAMPLES / example, *arguments)
    return [record["value"] for record in json_lines(output)]


def test_word_count(headrace):
    headrace.write("texts/a.txt", "The mill, the race.\n\n(The wheel!)\n")
    headrace.write("texts/b.txt", "race\twheel race")
    expected = [["race", 3], ["the", 3], ["wheel", 2], ["mill", 1]]
    assert published(headrace, "word_count", "texts") == expected


def test_sessions(headrace):
    results = published(headrace, "sessions", REPOSITORY / "examples/sessions/clicks.csv")
    visits = [result for result in results if "clicks" in result]
    assert [late["page"] for late in results if late not in visits] == ["/blog"]
    found = [(v["user"], v["start"][11:19], v["last_click"][11:19], v["clicks"]) for v in visits]
    assert sorted(found) == [
        ("u1", "09:00:00", "09:20:00", 3),
        ("u1", "10:16:00", "10:16:00", 1),
        ("u2", "09:04:00", "09:04:00", 1),
        ("u2", "10:15:00", "10:18:45", 2),
    ]


def test_enrichment_follows_a_map_that_changes(member):
    member.ok("map", "put", "prices", "tea", "2.5")
    member.submit(EXAMPLES / "enrichment")
    member.publish("orders", ["tea", "milk"])
    assert member.wait_for_topic("priced", 1) == [["tea", 2.5]]
    [letter] = map(json.loads, member.wait_for_topic("unpriced", 1))
    assert "milk" in letter["item"]
    assert letter["error"] == "the product has no price"

    member.ok("map", "put", "prices", "tea", "3")

    def repriced():
        member.publish("orders", ["tea"])
        return member.topic("priced")[-1] == ["tea", 3]

    wait_until(repriced, "the new price")


def test_upgrade_keeps_the_counts_and_the_place_in_the_topic(member):
    member.submit(EXAMPLES / "visits_v1")
    member.publish("visitors", ["ada", "ada"])
    member.wait_for_topic("greetings", 2)
    member.ok("save-snapshot", "-C", "Visits", "before-v2")
    member.publish("visitors", ["searchbot", "ada"])
    member.submit("-s", "before-v2", EXAMPLES / "visits_v2")
    assert member.wait_for_topic("greetings", 3) == ["ada 1", "ada 2", "Hello ada, this is visit 3"]


def test_scoring_labels_flowers_and_sets_bad_lines_aside(member):
    flowers = {
        "5.1,3.5,1.4,0.2": "setosa",
        "5.7,2.8,4.1,1.3": "versicolor",
        "7.7,3.0,6.1,2.3": "virginica",
    }
    bad = ["", "5.1,3.5", "a,b,c,d", "nan,1,1,1"]
    member.submit(EXAMPLES / "scoring", timeout=INSTALL_SECONDS)
    member.publish("measurements", [*flowers, *bad, *flowers])
    assert member.wait_for_topic("labels", 6) == [*flowers.values()] * 2
    letters = map(json.loads, member.wait_for_topic("unscored", len(bad)))
    assert [letter["item"] for letter in letters] == bad


@pytest.mark.parametrize(("arguments", "flowers"), [([], 32 * 32), (["3"], 3 * 3)])
def test_sunflowers_are_harvested_from_most_petals_to_fewest(arguments, flowers):
    output = subprocess.check_output([EXAMPLES / "sunflowers", *arguments], text=True)
    harvests = re.findall(r"^(\d+) flowers with (\d+) petals$", output, re.MULTILINE)
    petals = [int(petals) for _, petals in harvests]
    assert petals == sorted(set(petals) & set(range(7, 16)), reverse=True)
    assert sum(int(count) for count, _ in harvests) == flowers
    assert output.endswith(f"Score: {5 * flowers} of {5 * flowers}\n")
