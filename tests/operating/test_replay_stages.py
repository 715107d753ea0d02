"""Each kind of stage and end takes its own dead letters again, and no stage before it does."""

import json
import os
from dataclasses import dataclass
from operator import itemgetter

import pytest

import headrace as hr
from e2e.harness import wait_until
from operating.letters import (
    as_json,
    groups,
    listed,
    mend,
    replay,
    until_mended,
    wait_for_letters,
)

pytestmark = pytest.mark.usefixtures("work")


def after_a_flat_map(texts, check):
    def weigh(word):
        word["n"] *= 10  # A replay must not see this.
        check(word["n"] == 20)
        return word["n"]

    return texts.flat_map(lambda text: [{"n": int(n)} for n in text], workers=1).map(
        weigh, workers=1
    )


def after_a_map(texts, check):
    def weigh(record):
        record["n"] += 1
        check(record["n"] == 13)
        return record["n"]

    return texts.map(lambda text: {"n": int(text)}, workers=1).map(weigh, workers=1)


def after_a_side_effect(texts, check):
    receipts = []

    def charge(text):
        receipts.append(text)
        return {"receipt": len(receipts)}

    def is_paid(record):
        record["receipt"] *= 10
        check(record["receipt"] == 10)
        return True

    return (
        texts.map(charge, workers=1)
        .filter(is_paid, workers=1)
        .map(itemgetter("receipt"), workers=1)
    )


def after_state(texts, check):
    def count(seen, _text):
        return seen + 1, {"nth": seen + 1}

    def weigh(record):
        record["nth"] *= 10
        check(record["nth"] == 10)
        return record["nth"]

    return texts.group_by(len).map_stateful(count, 0, workers=1).map(weigh, workers=1)


def in_state(texts, check):
    def add(total, text):
        check(text == "12")
        return total + int(text), total + int(text)

    return texts.group_by(len).map_stateful(add, 0, workers=1)


def in_a_filter(texts, check):
    return texts.filter(bool, workers=1).filter(lambda text: check(text == "12") or True, workers=1)


def in_a_key(texts, check):
    keyed = texts.flat_map(list, workers=1).group_by(lambda digit: check(digit == "2") or 0)
    return keyed.map_stateful(lambda total, n: (total + int(n), total + int(n)), 0, workers=1)


def in_a_batch(texts, check):
    def weigh(numbers):
        check(2 in numbers)
        return [10 * n for n in numbers]

    return texts.flat_map(lambda text: map(int, text), workers=1).map_batches(weigh, workers=1)


def in_a_crash(texts, check):
    def weigh(digit):
        try:
            check(digit == "2")
        except LookupError:
            os._exit(3)
        return int(digit)

    return texts.flat_map(list, workers=1).map(weigh, workers=1)


@pytest.mark.parametrize(
    ("stages", "before", "replayed"),
    [
        (after_a_flat_map, [10, 30, 40], [20]),
        (after_a_map, [35], [13]),
        (after_a_side_effect, [20], [10]),
        (after_state, [20], [10]),
        (in_state, [34], [46]),
        (in_a_filter, ["34"], ["12"]),
        (in_a_key, [1, 4, 8], [10]),
        (in_a_batch, [10, 30, 40], [20]),
        (in_a_crash, [3, 4], [1, 2]),
    ],
)
def test_functions(work, member, stages, before, replayed):
    pipeline = hr.Pipeline(dead_letters="topic:dead")
    stages(pipeline.read_from("topic:in"), until_mended(work)).write_to("topic:out")
    job = pipeline.submit()
    assert stages is in_state or '"kind":"fused"' in member.ok("status", job, "--json")
    member.publish("in", ["12", "34"])
    wait_for_letters(member, job, 1)
    assert replay(member, job)["new_dead_letters"] == 1
    assert member.topic("out") == before
    mend()
    assert replay(member, job)["taken"] == 1
    assert (member.topic("out"), groups(member, job)) == (before + replayed, {})


def test_a_key_is_looked_up_again(member):
    pipeline = hr.Pipeline(dead_letters="topic:dead")
    orders = pipeline.read_from("topic:in", format="json")
    priced = orders.map_using_map("prices", "what", lambda order, price: order["n"] * int(price))
    priced.write_to("topic:out")
    job = pipeline.submit()
    member.publish("in", as_json([{"what": "tea", "n": 2}]))
    wait_for_letters(member, job, 1)
    member.ok("map", "put", "prices", "tea", 3)
    replay(member, job)
    assert member.topic("out") == [6]


@dataclass
class Strict:
    name: str
    size: int


@dataclass
class Lenient:
    name: str
    size: float


RECORDS = [{"name": "a", "size": 1}, {"name": "b,\nc", "size": 2.5}, {"name": "d", "size": 3}]


def in_csv(member, _request):
    return member.write("in.csv", 'Size;name\n1;a\n2.5;"b,\nc"\n3;d\n'), {}


def in_watched_lines(member, _request):
    return member.write("in.jsonl", "\n".join([*as_json(RECORDS), ""])), {"watch": True}


def in_an_array(member, _request):
    return member.write("in.json", json.dumps(RECORDS, indent=2)), {}


def in_a_topic(member, _request):
    member.publish("in", as_json(RECORDS))
    return "topic:in", {}


def in_kafka(_member, request):
    kafka = request.getfixturevalue("kafka")
    topic = kafka.create(f"{request.getfixturevalue('members').name}-in", 1)
    kafka.write(topic, as_json(RECORDS))
    return kafka.uri(topic), {}


def in_parquet(member, _request):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(RECORDS), member.work / "in.parquet")
    return "in.parquet", {}


@pytest.mark.parametrize(
    "source", [in_csv, in_watched_lines, in_an_array, in_a_topic, in_kafka, in_parquet]
)
def test_input_is_parsed_again_by_a_version_with_another_schema(member, request, source):
    end, settings = source(member, request)

    def version(schema):
        pipeline = hr.Pipeline("Sizes", dead_letters="topic:dead")
        pipeline.read_from(os.fspath(end), schema=schema, **settings).write_to("topic:out")
        return pipeline

    wait_for_letters(member, version(Strict).submit(), 1)
    job = version(Lenient).submit(replace="Sizes", replay=True)
    assert member.wait_for_topic("out", 3) == [RECORDS[0], RECORDS[2], RECORDS[1]]
    wait_for_letters(member, job, 0)
    assert len(member.topic("dead")) == 1


def test_a_completed_job_points_to_submit(member):
    pipeline = hr.Pipeline("Short", dead_letters="topic:dead")
    pipeline.read_from([0]).map(lambda n: 1 / n, workers=1).write_to("topic:out")
    member.wait_for_status(pipeline.submit(), "COMPLETED")
    assert "--replace Short --replay" in member.fails("dead-letters", "replay", "Short")


def test_final_results_are_not_contradicted(member):
    def version(parse):
        pipeline = hr.Pipeline("Sum", dead_letters="topic:dead")
        numbers = pipeline.read_from(["1", "2", "x"]).map(parse, workers=1)
        numbers.aggregate(total=hr.sum()).write_to("topic:out")
        return pipeline

    member.wait_for_status(version(int).submit(), "COMPLETED")
    with pytest.raises(hr.Error, match="has given its final results"):
        version(len).submit(replace="Sum", replay=True)
    member.ok("save-snapshot", "Sum", "done")
    member.wait_for_status(version(len).submit(snapshot="done", replay=True), "COMPLETED")
    assert member.topic("out") == [{"total": 3}]
    assert "has given its final results" in listed(member, "Sum")[0]["obstacle"]


def cents(n):
    return 100 * n


def shipper(is_mended):
    def ship(n):
        return f"shipped {n // is_mended}"

    return ship


def fused_anew(numbers, is_mended):
    numbers = numbers.map(abs, workers=2) if is_mended else numbers
    priced = numbers.map(cents, workers=1)
    return priced.map(shipper(is_mended), workers=1 if is_mended else 2).set_name("ship")


def moved_up(numbers, is_mended):
    for function in [cents, shipper(True), str] if is_mended else [cents, abs, shipper(False)]:
        numbers = numbers.map(function, workers=1)
    return numbers


@pytest.mark.parametrize("steps", [fused_anew, moved_up])
def test_they_find_their_function_among_other_neighbours(member, steps):
    def version(is_mended):
        pipeline = hr.Pipeline("Steps", dead_letters="topic:dead")
        steps(pipeline.read_from("topic:in").map(int, workers=1), is_mended).write_to("topic:out")
        return pipeline

    member.publish("in", [1])
    wait_for_letters(member, version(False).submit(), 1)
    version(True).submit(replace="Steps", replay=True)
    assert member.wait_for_topic("out", 1) == ["shipped 100"]


def test_they_follow_their_keys_to_other_slots_and_their_items_to_new_fields(member):
    @dataclass
    class Wider:
        note: str = "-"
        size: int = 0
        name: str = ""

    def version(schema, bad):
        def add(total, record):
            assert record.size != bad
            return total + record.size, [record.name, total + record.size]

        pipeline = hr.Pipeline("Totals", dead_letters="topic:dead")
        keyed = pipeline.read_from("topic:in", schema=schema).group_by("name")
        keyed.map_stateful(add, 0, workers=1).write_to("topic:out")
        return pipeline

    names = "abcdefghij"
    member.publish("in", as_json({"name": name, "size": n} for n in (1, 2) for name in names))
    wait_for_letters(member, version(Strict, 2).submit(slots=2), 10)
    job = version(Wider, None).submit(replace="Totals", slots=7)
    assert replay(member, job)["taken"] == 10
    assert sorted(member.topic("out")) == [[name, total] for name in names for total in (1, 3)]


def test_those_of_a_stage_that_is_gone_wait_for_one_of_its_name(member):
    def version(*functions):
        pipeline = hr.Pipeline("Steps", dead_letters="topic:dead")
        stream = pipeline.read_from("topic:in").map(int, workers=1)
        for function in functions:
            stream = stream.map(function, workers=1).set_name("invert")
        stream.write_to("topic:out")
        return pipeline

    member.publish("in", [0])
    wait_for_letters(member, version(lambda n: 1 / n).submit(), 1)
    job = version().submit(replace="Steps")
    assert "give the one that is the name 'invert'" in member.fails("dead-letters", "replay", job)
    version(lambda n: f"not 1/{n}").submit(replace="Steps", replay=True)
    assert member.wait_for_topic("out", 1) == ["not 1/0"]


def test_a_row_that_postgresql_refused(member, postgres):
    postgres.sql("CREATE TABLE sizes (name text, size bigint CONSTRAINT small CHECK (size < 5))")

    def version(end, **settings):
        pipeline = hr.Pipeline(dead_letters="topic:dead")
        pipeline.read_from("topic:in", schema=Strict).write_to(end, **settings).set_name("out")
        return pipeline

    job = version(postgres.uri, table="sizes").submit()
    rows = [{"name": "a", "size": 1}, {"name": "b\tc", "size": 7}]
    member.publish("in", as_json(rows))
    wait_for_letters(member, job, 1)
    job = version("out.jsonl").submit(replace=job)
    assert "another kind of end" in member.fails("dead-letters", "replay", job)
    postgres.sql("ALTER TABLE sizes DROP CONSTRAINT small")
    version(postgres.uri, table="sizes").submit(replace=job, replay=True)
    wait_until(lambda: len(postgres.records("SELECT * FROM sizes")) == 2)
    assert postgres.records("SELECT * FROM sizes ORDER BY size") == rows


def test_a_record_that_kafka_refused(member, members, kafka):
    topic = kafka.create(f"{members.name}-out", max_bytes=1000)
    pipeline = hr.Pipeline(dead_letters="topic:dead")
    pipeline.read_from("topic:in").write_to(kafka.uri(topic))
    job = pipeline.submit()
    member.publish("in", ["small", "x" * 5000])
    wait_for_letters(member, job, 1)
    kafka.set_max_bytes(topic, 10_000)
    replay(member, job)
    assert kafka.wait_for_values(topic, 2) == ["small", "x" * 5000]


def test_in_a_cluster_from_any_member_and_after_one_has_died(members, pair, work):
    check = until_mended(work)
    first, second = pair

    def count(seen, text):
        check(int(text) % 2)
        return seen + 1, [int(text), seen + 1]

    pipeline = hr.Pipeline("Counts", dead_letters="topic:dead")
    keyed = pipeline.read_from("topic:in").group_by(lambda text: int(text) % 7)
    keyed.map_stateful(count, 0, workers=1).write_to("topic:out")
    job = pipeline.submit(slots=4)
    first.publish("in", range(70))
    wait_for_letters(second, job, 35)
    members.kill(first)
    assert len(listed(second, job)) == 35
    mend()
    assert replay(second, job)["taken"] == 35
    results = second.wait_for_topic("out", 70)
    assert sorted(n for n, _ in results) == list(range(70))
    assert sorted(count for n, count in results if n % 7 == 0) == list(range(1, 11))
