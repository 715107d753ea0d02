"""Stages beyond a list of text: bytes, flat-map, columns and keyed state."""

import os
import signal
from collections import defaultdict
from itertools import accumulate

import pytest

from e2e.harness import TEST_JOBS, is_alive, json_lines, wait_until
from e2e.python_map import DEAD_LETTERS, folder, handler, numbers, run, run_source, submit

KEYED = ("--key-separator", ":")
RUNNING_SUM = """
    import os
    def transform_list(key, total, items):
        total = total or {"sum": 0}
        results = []
        for item in items:
            value = item.partition(":")[2]
            if value == "crash":
                os._exit(1)
            total["sum"] += int(value)
            results.append(f"{key}:{total['sum']}")
        return total, results
"""


def by_key(lines):
    groups = defaultdict(list)
    for line in lines:
        key, _, value = line.partition(":")
        groups[key].append(int(value))
    return groups


def running_sums(items):
    return {key: list(accumulate(values)) for key, values in by_key(items).items()}


def keyed_items(count, keys=23):
    return [f'k"é{number % keys}:{number}' for number in range(count)]


def test_bytes_need_not_be_utf8(headrace):
    source = "transform_list = lambda items: [item[::-1] + b'\\xfe' for item in items]"
    outcome = run_source(headrace, source, b"\xff\x00a\n\nbc\n", "--bytes")
    assert outcome.status == 0, outcome.stderr
    assert outcome.output == b"a\x00\xff\xfe\n\xfe\ncb\xfe\n"


def test_a_dead_letter_of_bytes_is_valid_json(headrace):
    source = "transform_list = lambda items: [item.decode() for item in items]"
    outcome = run_source(headrace, source, b"a\nx\xff\nb\n", "--bytes", *DEAD_LETTERS)
    assert outcome.lines == ["a", "b"]
    [letter] = outcome.dead
    assert letter["item"].startswith("x")


def test_flat_map_returns_any_number_of_results(headrace):
    source = """
        def transform_list(items):
            for item in items:
                yield (f"{item}.{index}" for index in range(int(item) % 4))
    """
    expected = [f"{number}.{index}" for number in range(5000) for index in range(number % 4)]
    assert run_source(headrace, source, numbers(5000), "--flat", workers=2).lines == expected


def test_flat_map_does_not_spell_out_a_string(headrace):
    error = run_source(headrace, "transform_list = list", ["abc"], "--flat").error
    assert "returned the type str" in error


def test_flat_map_of_bytes_drops_all_results_of_a_bad_item(headrace):
    source = """
        def transform_list(items):
            return [(b"%d" % int(word) for word in item.split()) for item in items]
    """
    items = ["1 2", "", "3 x 4", "5"]
    outcome = run_source(headrace, source, items, "--flat", "--bytes", *DEAD_LETTERS)
    assert outcome.lines == ["1", "2", "5"]
    assert [letter["item"] for letter in outcome.dead] == ["3 x 4"]


def test_keyed_state_follows_its_key(headrace):
    items = keyed_items(20_000)
    lines = run_source(headrace, RUNNING_SUM, items, *KEYED, workers=3).lines
    assert by_key(lines) == running_sums(items)


def test_keyed_state_is_untouched_by_bad_items_and_crashes(headrace):
    items, bad = keyed_items(3000, keys=3), ['k"é1:x', 'k"é2:crash']
    mixed = [*items[:1000], bad[0], *items[1000:2000], bad[1], *items[2000:]]
    flags = (*KEYED, *DEAD_LETTERS, "--retries", 0)
    outcome = run_source(headrace, RUNNING_SUM, mixed, *flags, workers=2)
    assert by_key(outcome.lines) == running_sums(items)
    assert sorted(letter["item"] for letter in outcome.dead) == bad


def test_keyed_state_may_be_the_handlers_own_class_whatever_its_files_are_called(headrace):
    source = """
        class Count:
            seen = 0
        def transform_list(key, count, items):
            count = count or Count()
            count.seen += len(items)
            return count, [str(count.seen)]
    """
    stage = folder(headrace, {"stage.py": source, "json.py": "", "pickle.py": ""})
    assert run(headrace, stage, ["a:"] * 50, *KEYED).lines[-1] == "50"


def test_a_state_of_none_forgets_the_key(member):
    source = "transform_list = lambda key, state, items: (None if state else 1, [repr(state)])"
    submit(member, handler(member, source), *KEYED)
    for count in range(1, 4):
        member.publish("in", ["a:"])
        states = member.wait_for_topic("out", count)
    assert states == ["None", "1", "None"]


@pytest.mark.parametrize(
    ("result", "complaint"),
    [("items", "must return (state, results)"), ("(lambda: 0), items", "pickle")],
)
def test_a_keyed_handler_is_told_what_is_wrong(headrace, result, complaint):
    source = f"def transform_list(key, state, items): return {result}"
    assert complaint in run_source(headrace, source, ["a:1"], *KEYED).error


def test_keyed_state_survives_the_death_of_worker_job_and_member(member):
    def kill_worker():
        os.kill(member.workers("job")[0]["pid"], signal.SIGKILL)

    def kill_job():
        os.kill(member.status("job")["parts"][0]["pid"], signal.SIGKILL)

    def kill_member():
        member.kill()
        member.start()

    submit(member, handler(member, RUNNING_SUM), *KEYED, workers=2)
    items = keyed_items(3000)
    for index, kill in enumerate([kill_worker, kill_job, kill_member]):
        member.publish("in", items[index * 1000 : index * 1000 + 500])
        member.wait_for_topic("out", index * 1000 + 500)
        wait_until(lambda: all(is_alive(worker["pid"]) for worker in member.workers("job")))
        member.publish("in", items[index * 1000 + 500 : (index + 1) * 1000])
        kill()
    assert by_key(member.wait_for_topic("out", len(items))) == running_sums(items)


def run_columns(headrace, source, count, *flags):
    stage = handler(headrace, source)
    return headrace.call("run", "--json", TEST_JOBS / "columns", "--count", count, *stage, *flags)


def rows_of(result):
    assert result.returncode == 0, result.stderr
    return [record["value"] for record in json_lines(result.stdout)]


def test_columns_are_arrays_over_shared_memory(headrace):
    source = """
        import numpy as np
        def is_shared(array):
            for line in open("/proc/self/maps"):
                start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
                if start <= array.ctypes.data < end:
                    return "memfd:" in line
        def handle(n, half):
            assert (n.dtype, half.dtype) == (np.int64, np.float64)
            assert is_shared(n) and is_shared(half)
            return n * 3, half + 1
    """
    assert rows_of(run_columns(headrace, source, 20_000)) == [
        [number * 3, number / 2 + 1] for number in range(20_000)
    ]


@pytest.mark.parametrize(
    "result",
    [
        "n, half",
        "n.astype('i4'), half.astype('f4')",
        "list(n), list(half)",
        "n, half.repeat(2)[::2]",
    ],
)
def test_returned_columns_are_converted(headrace, result):
    rows = rows_of(run_columns(headrace, f"def handle(n, half): return {result}", 500))
    assert rows == [[number, number / 2] for number in range(500)]


def test_columns_reduce_to_one_row_a_call(headrace):
    source = "def handle(n, half): return len(n), half.sum()"
    rows = rows_of(run_columns(headrace, source, 1_000_000, "--reduce"))
    assert len(rows) < 100_000
    assert [sum(column) for column in zip(*rows, strict=True)] == [10**6, sum(range(10**6)) / 2]


def test_a_kept_array_never_changes(headrace):
    source = """
        from numpy import array_equal
        kept = []
        def handle(n, half):
            kept.extend([(n, n.copy()), (half[1:], half[1:].copy()), (memoryview(n), n.copy())])
            assert all(array_equal(*pair) for pair in kept[:30] + kept[-30:])
            return len(n), len(kept) / 3
    """
    rows = rows_of(run_columns(headrace, source, 1_000_000, "--reduce"))
    assert sum(size for size, _ in rows) == 1_000_000
    assert max(calls for _, calls in rows) > 3


@pytest.mark.parametrize(
    ("result", "flags", "complaint"),
    [
        ("None", (), "`return` missing"),
        ("n", (), "1 columns instead of 2"),
        ("n[1:], half[1:]", (), "wrong length"),
        ("half, half", (), "float64"),
        ("n, half.reshape(-1, 1)", (), "shape"),
        ("n, half", ("--reduce",), "reduce its batch to one"),
    ],
)
def test_wrong_columns_are_explained(headrace, result, flags, complaint):
    outcome = run_columns(headrace, f"def handle(n, half): return {result}", 1000, *flags)
    assert outcome.returncode == 1
    assert complaint in outcome.stderr


def test_a_bad_row_is_named_even_if_the_handler_overwrote_it(headrace):
    source = """
        def handle(n, half):
            bad = 701 in n
            n[:] = 0
            assert not bad
            return n, half
    """
    outcome = run_columns(headrace, source, 1000)
    assert outcome.returncode == 1
    assert "701,350.5" in outcome.stderr
