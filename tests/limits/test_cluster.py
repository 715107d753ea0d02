"""The limits of a cluster's names and records. tests/cluster/test_limits.py has more."""

import json

import psutil
import pytest

import headrace as hr
from cluster.workload import Counting, noise, python_map
from e2e.harness import wait_until
from e2e.python_map import handler, submit
from limits.edges import KIB, MIB, attempt, edges, refused

FLAG = "--kafka-record-bytes"


def start(members, *flags):
    member = members.new()
    attempt(member, "start", "--detach", *members.flags(member), *flags)
    members.live.append(member)
    return member


@edges([64], [65, 100_000], "64")
def test_longest_names_together(members, n, outcome):
    members.name = members.name.ljust(n, "x")
    name = "x" * 128
    with outcome:
        member = members.new(name)
        attempt(member, "start", "--detach", *members.flags(member))
        members.live.append(member)
        member.publish(name, ["a"])
        member.ok("map", "put", name, "key", "value")
        member.submit("-n", name, *python_map("transform_list", source=f"topic:{name}"))
        assert member.wait_for_topic("out", 1) == ["a"]
        member.ok("save-snapshot", name, name)
        assert member.ok("map", "get", name, "key") == "value\n"


@edges([4 * MIB, 10**9], [4 * MIB - 1, 10**9 + 1, 2**64], f"{FLAG}.*4194304 to 1000000000")
def test_setting_for_records(members, n, outcome):
    with outcome:
        member = start(members, FLAG, n)
        item = noise(3 * MIB)
        member.publish("in", [item])
        assert member.topic("in") == [item]


@edges([95 * MIB], [97 * MIB, 120 * MIB], FLAG)
@pytest.mark.parametrize("what", ["item", "state"])
def test_default_size_of_a_record(members, what, n, outcome):
    member = start(members)
    large = f"random.randbytes({n // 2}).hex()"
    result = f"None, [{large}]" if what == "item" else f"{large}, ['a']"
    stage = handler(member, f"import random\ntransform_list = lambda key, state, items: ({result})")
    member.publish("in", ["k,"])
    ends = ("--from", "topic:in", "--count", 1, "--to", "topic:out", "--key-separator", ",")
    with outcome:
        attempt(
            member, "submit", "--wait", "--slots", 1, "python-map", *ends, *stage, "--workers", 1
        )
        assert list(map(len, member.topic("out"))) == [n if what == "item" else 1]


def test_a_dead_letter_has_half_of_a_record(members):
    member = start(members, FLAG, 4 * MIB)
    member.write("in.txt", f"{'x' * (2 * MIB - 8 * KIB)}\n{'x' * (2 * MIB + 1)}\n")
    ends = ("--from", "file:in.txt", "--to", "topic:out", "--dead-letter", "topic:dead")
    stage = handler(member, "transform_list = lambda items: 1 / 0")
    member.submit("--wait", "--slots", 1, "python-map", *ends, *stage, "--workers", 1)
    kept = [len(json.loads(letter)["item"]) for letter in member.topic("dead")]
    assert kept == [2 * MIB - 8 * KIB, 64 * KIB]


def test_the_slots_of_a_silent_member_move(members):
    silent, other = members.start(2)
    counting = Counting()
    counting.submit(other, "--slots", 2)
    members.settle("counting")
    counting.feed_and_check(other)
    process = psutil.Process(silent.member_pid)
    process.suspend()
    wait_until(lambda: len(members.slots("counting", other).get(other.name, [])) == 2, "the slots")
    counting.feed_and_check(other)
    process.resume()


def test_a_snapshot_gives_up_on_an_item_in_transit(members):
    member = start(members)
    gate = member.write("gate", "")
    source = f"""
        import os, time
        def transform_list(key, state, items):
            print("holding", flush=True)
            while os.path.exists({str(gate)!r}):
                time.sleep(0.1)
            return state, [key]
    """
    job = submit(member, handler(member, source), "--key-separator", ",")
    member.publish("in", ["k,"])
    wait_until(lambda: "holding" in member.ok("logs", job), "the call")
    with refused("transit"):
        attempt(member, "save-snapshot", job, "early")
    gate.unlink()
    assert member.wait_for_topic("out", 1) == ["k"]
    member.ok("save-snapshot", job, "later")


def test_a_silent_schema_registry_is_given_up(members, kafka, work, silent):
    topic = f"{members.name}-in"
    kafka.create(topic)
    settings = {"format": "avro", "registry": f"http://{silent}", "stop_at_end": True}
    with refused(silent):
        hr.Pipeline().read_from(kafka.uri(topic), **settings).collect()
