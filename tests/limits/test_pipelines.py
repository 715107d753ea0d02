"""The limits of a Python pipeline's types, times, timers and functions."""

import asyncio
import functools
import json
import os
import time
from dataclasses import dataclass, make_dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import headrace as hr
from limits.edges import MIB, edges, refused
from pipelines.outputs import objects

pytestmark = pytest.mark.usefixtures("work")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read(source, **settings):
    return hr.Pipeline().read_from(source, **settings)


@edges([32], [33, 300], "32")
def test_nesting_of_a_schema(n, outcome):
    schema = functools.reduce(lambda a, b: make_dataclass(f"L{b}", [("a", a)]), range(n), int)
    Path("in.jsonl").write_text('{"a":' * n + "7" + "}" * n)
    with outcome:
        stream = read("in.jsonl", schema=schema)
        assert stream.map(lambda x: functools.reduce(getattr, "a" * n, x)).collect() == [7]


@edges([128], [129, 1_000_000], "(?i)deep|nest")
def test_nesting_of_json(n, outcome):
    text = '{"a":' * (n - 1) + "7" + "}" * (n - 1)
    Path("in.jsonl").write_text(text)
    with outcome:
        assert read("in.jsonl").map(lambda item: item).collect() == [json.loads(text)]


WINDOWS = {"size": hr.tumbling, "slide": lambda n: hr.sliding(n, n), "gap": hr.session}


@pytest.mark.parametrize("window", WINDOWS)
def test_duration_of_a_window(window):
    for length in (timedelta(milliseconds=1), timedelta(days=365_000)):
        stream = read([{"at": 0}]).with_timestamps("at", unit="ms")
        [result] = stream.window(WINDOWS[window](length)).aggregate(n=hr.count()).collect()
        assert result == {"start": EPOCH, "end": EPOCH + length, "n": 1}
    for length in ("0ms", "0.5ms", "1.5ms", "365000d1ms", timedelta.max, "9" * 400 + "d"):
        with refused("whole milliseconds, from 1 ms to 1000 years"):
            WINDOWS[window](length)


@dataclass
class Timed:
    at: datetime


def test_time_in_a_field():
    within = ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"]
    beyond = ["0000-12-31T23:59:59Z", "9999-12-31T23:59:59-01:00", "10000-01-01T00:00:00Z"]
    Path("in.jsonl").write_text("".join(f'{{"at":"{at}"}}\n' for at in within + beyond))
    stream = hr.Pipeline(dead_letters="dead.jsonl").read_from("in.jsonl", schema=Timed)
    assert stream.map(lambda item: item.at).collect() == list(map(datetime.fromisoformat, within))
    assert [json.loads(letter["item"])["at"] for letter in objects("dead.jsonl")] == beyond


@pytest.mark.parametrize("at", [253402300800000, -62135596800001, 2**61 + 1, -(2**63), 2**70])
def test_an_event_time_beyond_those_years_is_a_bad_item(at):
    stream = hr.Pipeline(dead_letters="dead.jsonl").read_from([{"at": at}, {"at": 0}])
    windows = stream.with_timestamps("at", unit="ms").window(hr.tumbling("1ms"))
    assert [result.start for result in windows.aggregate(n=hr.count()).collect()] == [EPOCH]
    [letter] = objects("dead.jsonl")
    assert "the years 1 to 9999" in letter["error"]
    assert json.loads(letter["item"]) == {"at": at}


@edges([1000], [1001, 1_000_000], "1,?000")
def test_timers_of_one_key(n, outcome):
    def on_item(context, _item):
        for number in range(n):
            context.set_timer(context.time + timedelta(seconds=number + 1), str(number))

    keyed = read([{"at": 0}]).with_timestamps("at", unit="s").group_by("at")
    with outcome:
        fired = keyed.process(on_item, lambda context: context.emit(int(context.timer)))
        assert fired.collect() == list(range(n))


@edges([1000], [1001, 2**64], "retries.*1,?000")
def test_retries(n, outcome):
    calls = []

    def succeeds_at_last(_item):
        calls.append(None)
        if len(calls) <= n:
            raise ValueError("not yet")
        return len(calls)

    with outcome:
        assert read([0]).map(succeeds_at_last, retries=n, workers=1).collect() == [n + 1]


@edges([], [0, 1025, 2**64], "workers.*1,?024")
def test_workers(n, outcome):
    with outcome:
        read([0]).map(str, workers=n).collect()


@edges([100_000], [100_001, 2**40], "concurrency.*100,?000")
def test_calls_in_flight(n, outcome):
    class Meeting:
        def __init__(self):
            self.arrived, self.all_here = 0, asyncio.Event()

        async def __call__(self, item):
            self.arrived += 1
            if self.arrived == n:
                self.all_here.set()
            await self.all_here.wait()
            return item

    with outcome:
        met = read(range(n)).map(Meeting, concurrency=n, workers=1, timeout="100s", retries=0)
        assert met.collect() == list(range(n))


def count_successes(items, function):
    stream = hr.Pipeline(dead_letters="dead.jsonl").read_from(items)
    return len(stream.map(function, workers=1, retries=0).collect())


@edges([1000], [1001, 100_000], "1001 items in a row.*max_failures")
def test_failures_before_the_first_success(n, outcome):
    with outcome:
        assert count_successes([0] * n + [1], lambda item: 1 / item) == 1
        assert len(objects("dead.jsonl")) == n


@edges([10_000], [10_001, 100_000], "10001 items in a row.*max_failures")
def test_failures_after_a_success(n, outcome):
    with outcome:
        assert count_successes([1] + [0] * n + [1], lambda item: 1 / item) == 2
        assert len(objects("dead.jsonl")) == n


@edges([10], [11], "11 items in a row.*max_failures")
def test_a_crash_counts_as_100_failures(n, outcome):
    with outcome:
        assert count_successes([0] * n + [1], lambda item: item or os._exit(1)) == 1
        assert len(objects("dead.jsonl")) == n


def test_what_a_source_refuses_has_no_limit():
    Path("in.jsonl").write_text("bad\n" * 100_000 + "1\n")
    assert hr.Pipeline(dead_letters="dead.jsonl").read_from("in.jsonl").collect() == [1]
    assert len(objects("dead.jsonl")) == 100_000


@pytest.mark.parametrize(
    ("items", "settings", "most"),
    [
        (range(300_000), {"format": "list"}, 8192),
        (range(3 << 20), {"format": "numpy", "min_batch": 1 << 20, "max_wait": "5s"}, 1 << 20),
        (["x" * (MIB - 16)] * 40, {"format": "list", "min_batch": 40, "max_wait": "5s"}, 8),
    ],
    ids=["list", "columns", "bytes"],
)
def test_items_in_one_call(items, settings, most):
    def size(batch):
        time.sleep(0.02)  # A fixed cost makes calls grow.
        return [len(batch if isinstance(batch, list) else batch["value"])]

    sizes = read(items).map_batches(size, workers=1, **settings).collect()
    assert most // 4 < max(sizes) <= most
    assert sum(sizes) == len(items)


@edges([1, 4096], [0, 4097, 1_000_000], "4,?096")
def test_splits_of_a_source(n, outcome):
    class Wide(hr.Source):
        bounded = True

        def splits(self):
            return [str(number) for number in range(n)]

        def read(self, split, position):
            if position is None:
                yield [int(split)], 1

    with outcome:
        assert sorted(read(Wide()).collect()) == list(range(n))


@pytest.mark.parametrize("n", [19_000, 20_001, 100 * MIB])
def test_traceback(n):
    def fail(_item):
        raise ValueError("<" + "x" * n + ">")

    assert count_successes([0], fail) == 0
    [letter] = objects("dead.jsonl")
    assert "ValueError: <" in letter["error"]
    assert 19_000 < len(letter["error"]) < 20_500
