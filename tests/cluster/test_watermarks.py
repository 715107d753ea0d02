"""Event time over the partitions of a Kafka topic, on one machine."""

import pytest

from e2e import ledger


@pytest.fixture
def topic(kafka, members):
    """Of three partitions, so most of a job's eight slots have none to read."""
    return kafka.create(f"{members.name}-events", 3)


def test_a_silent_partition_does_not_freeze_the_watermark(kafka, topic, member):
    kafka.write(topic, ["a,100,1", "a,5000,1"], "-p", "0")
    member.submit(*ledger.command(member, "--idle-ms", 100, source=kafka.uri(topic)))
    assert member.wait_for_topic("windows", 1) == ["a,0,1"]


@pytest.mark.parametrize("idleness", [(), ("--idle-ms", 1)], ids=["never idle", "soon idle"])
def test_catching_up_makes_no_item_late(kafka, topic, member, idleness):
    splits = [ledger.entries(count, seed=count, disorder_ms=0) for count in (60_000, 300, 9000)]
    job = member.submit(*ledger.command(member, *idleness, source=kafka.uri(topic)))
    member.ok("suspend", job)
    for partition, lines in enumerate(splits):
        kafka.write(topic, lines, "-p", str(partition))
    member.ok("resume", job)
    member.wait_for_topic("out", sum(map(len, splits)))
    member.ok("drain", job)
    assert member.topic("late") == []
    ledger.check(member, *splits)
