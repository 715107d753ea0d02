"""`headrace compare`."""

import re

from e2e.harness import wait_until
from e2e.python_map import IDENTITY, handler, numbers, submit


def model(member, expression, name, *flags):
    source = (
        f"def transform_list(items):\n    return [str({expression}) for x in map(int, items)]\n"
    )
    return submit(member, handler(member, source), *flags, name=name)


def finish(member, *jobs):
    for job in jobs:
        member.ok("drain", job)


def outputs(member, *arguments):
    rows = member.json("compare", *arguments)["outputs"]
    return [(row["a"], row["b"], row["difference"]) for row in rows]


def test_results_without_windows_pair_up_in_order(member):
    member.publish("in", [1, 2, 3])
    first = model(member, "2 * x", "double")
    member.wait_for_topic("out", 3)
    finish(member, first)
    model(member, "x * x", "square")
    member.publish("in", [4])
    member.wait_for_topic("out", 7)
    assert outputs(member, first, "square") == [
        ("2", "1", -1),
        ("4", "4", 0),
        ("6", "9", 3),
        (None, "16", None),
    ]
    text = member.ok("compare", "double", "square")
    assert re.search(r"^TIME +double +square +DIFFERENCE$", text, re.M)
    assert re.search(r" 6 +9 +\+3$", text, re.M)
    assert "1 of the newest 3 pairs are equal" in text


def test_windows_pair_up_by_their_time(member):
    member.submit("points", "--rate", 2000)
    member.submit("pi1", "--window", 0.2, "--workers", 1)
    member.wait_for_topic("pi", 2)
    member.submit("pi2", "--window", 0.2, "--workers", 1)
    wait_until(lambda: sum(row[2] is not None for row in outputs(member, "Pi1Job", "Pi2Job")) > 2)
    finish(member, "Pi1Job", "Pi2Job")

    published = {(each["job"], each["time"]): each["value"] for each in member.records("pi")}
    rows = member.json("compare", "Pi1Job", "Pi2Job")["outputs"]
    assert [row["time"] for row in rows] == sorted({time for _, time in published})
    assert rows[0]["b"] is None
    for row in rows:
        a, b = (published.get((job, row["time"])) for job in ("Pi1Job", "Pi2Job"))
        assert (row["a"], row["b"]) == (a, b)
        assert row["difference"] == (None if None in (a, b) else float(b) - float(a))


def test_it_counts_items_errors_and_the_cpu_of_workers(member):
    member.publish("in", numbers(10))
    model(member, "x", "cheap")
    model(member, "sum(range(3_000_000)) // x", "costly", "--dead-letter", "topic:dead")
    member.wait_for_topic("out", 19)
    finish(member, "cheap", "costly")
    cheap, costly = member.json("compare", "cheap", "costly")["jobs"]
    assert (cheap["items"], cheap["dead_letters"]) == (10, 0)
    assert (costly["items"], costly["dead_letters"]) == (10, 1)
    assert costly["cpu_seconds"] > cheap["cpu_seconds"] > 0
    for job in (cheap, costly):
        assert job["items_per_second"] > 0
        assert job["latency_ms"] > 0


def test_a_name_that_is_used_again_has_only_its_own_results(member):
    member.publish("in", [1])
    old = model(member, "x + 10", "trial")
    member.wait_for_topic("out", 1)
    member.ok("cancel", old)
    new = model(member, "x + 20", "trial")
    member.wait_for_topic("out", 2)
    member.publish("in", [2])
    member.wait_for_topic("out", 3)
    assert outputs(member, old, new) == [("11", "21", 10), (None, "22", None)]


def test_long_outputs_keep_their_newest_pairs(member):
    member.publish("in", numbers(25_000))
    model(member, "x", "a")
    model(member, "x + 1", "b")
    member.wait_for_topic("out", 50_000)
    assert outputs(member, "a", "b") == [(str(x), str(x + 1), 1) for x in range(15_000, 25_000)]
    assert len(member.ok("compare", "a", "b").splitlines()) < 40


def test_plain_errors(member):
    submit(member, handler(member, IDENTITY))
    assert "nobody" in member.fails("compare", "job", "nobody")
    member.submit("-n", "silent", "points", "--rate", 1)
    assert "'silent' publishes to no topic" in member.fails("compare", "job", "silent")
