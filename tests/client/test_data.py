"""Topics and maps, between the client and the command line."""

import math
import time

import pytest

from e2e.harness import PATIENCE


def stored(client, topic):
    return [item.value for item in client.subscribe(topic, from_start=True, until_now=True)]


def test_the_client_and_the_command_line_see_the_same_topic(client, member):
    before = time.time() * 1000
    client.publish("mixed", ["é", b"raw", 7, 0.1])
    member.publish("mixed", ["last"])
    assert member.topic("mixed") == stored(client, "mixed") == ["é", "raw", "7", "0.1", "last"]
    for item in client.subscribe("mixed", from_start=True, until_now=True):
        assert item.job == ""
        assert math.floor(before) <= item.time <= time.time() * 1000


def test_any_bytes_survive(client):
    values = [b"", b"two\nlines", b"\0", bytes(range(256)), b'{"not": "parsed"}']
    client.publish("bytes", values)
    client.publish("again", stored(client, "bytes"))
    assert [value.encode(errors="surrogateescape") for value in stored(client, "again")] == values


def test_more_than_one_message_holds_arrives_in_order(client):
    values = [f"{number:0500}" for number in range(20_000)] + ["x" * 5_000_000, "end"]
    client.publish("many", iter(values))
    assert stored(client, "many") == values


def test_a_subscription_has_begun_when_the_call_returns(client):
    client.publish("live", ["old"])
    items = client.subscribe("live", timeout=PATIENCE)
    client.publish("live", ["new"])
    assert next(items).value == "new"
    items.close()
    assert list(items) == []


def test_a_quiet_subscription_times_out(client):
    with pytest.raises(TimeoutError):
        next(client.subscribe("quiet", timeout=0.2))


def test_numbers_from_a_job_arrive_as_numbers(client, member):
    member.write("points.txt", "1,1\n0,0\n0.5,0.5\n")
    client.wait(client.submit("pi2", ["--from", "file:points.txt", "--workers", 1]))
    last = list(client.subscribe("pi", from_start=True, until_now=True))[-1]
    assert (last.job, last.value) == ("Pi2Job", 4 * 2 / 3)


def test_the_client_and_the_command_line_see_the_same_map(client, member):
    table = client.map("table")
    table.put("empty", "")
    table.update((number % 50_000, f"{number:050}") for number in range(60_000))
    member.ok("map", "put", "table", "é", "from the shell")
    assert table.size() == 50_002
    assert member.ok("map", "get", "table", "7") == f"{50_007:050}\n"
    assert [table.get(key) for key in ("é", "empty", "absent")] == ["from the shell", "", None]


def test_mistakes_are_refused_and_write_nothing(package, client):
    with pytest.raises(TypeError, match="not one string"):
        client.publish("topic", "abc")
    with pytest.raises(TypeError, match="not dict"):
        client.publish("topic", ["fine", {"a": 1}])
    with pytest.raises(package.Error, match="name"):
        client.publish("../topic", ["a"])
    with pytest.raises(package.Error, match="name"):
        client.subscribe("no spaces")
    client.publish("topic", ["only"])
    assert stored(client, "topic") == ["only"]
