"""Kafka goes away. These tests have a broker of their own."""

import random
import time

import pytest

from broker import Broker
from cluster.members import Members
from cluster.workload import Counting, PiAndLedger
from e2e.harness import wait_until


@pytest.fixture
def broker(tmp_path):
    """Not started."""
    broker = Broker(tmp_path)
    yield broker
    broker.close()


@pytest.fixture
def members(broker, make_headrace):
    return Members(make_headrace, broker.address)


def test_a_member_says_that_kafka_is_away_keeps_trying_and_loses_nothing(broker, members):
    away = f"Kafka at {broker.address} is unreachable"
    member, impatient = members.new(), members.new()
    running, interrupted = (
        each.spawn("start", *members.flags(each)) for each in (member, impatient)
    )
    running.wait_for_output(away)
    interrupted.wait_for_output("keeps trying")
    assert interrupted.interrupt() == 130
    broker.start()
    running.wait_for_output("The member serves")
    counting = Counting()
    job = counting.submit(member, "--slots", 2)
    counting.feed(member)

    warnings = running.stderr.count(away)
    broker.kill()
    wait_until(lambda: running.stderr.count(away) > warnings, "another warning")
    for command in (("publish", "in"), ("cluster",), ("submit", "points"), ("cancel", job)):
        assert away in member.fails(*command, stdin="refused\n")
    broker.start()
    running.wait_for_output("Kafka is reachable again")
    counting.feed_and_check(member)

    broker.kill()
    member.ok("stop")
    assert running.wait() == 0


def test_results_are_exact_under_kills_joins_and_a_broker_restart(broker, members):
    chance = random.Random(6)

    def kill():
        members.kill(chance.choice(members.live))

    def crash_broker():
        broker.kill()
        broker.start()
        for member in members.live:
            wait_until(lambda m=member: m.call("cluster").returncode == 0, "Kafka to be back")

    def stop():
        members.stop(chance.choice(members.live))

    broker.start()
    members.notice_failures_soon()
    members.start(3)
    faults = [kill, members.join, crash_broker, kill, members.join, stop, kill, members.join]
    work = PiAndLedger(members.live[0], seed=6, portions=len(faults) + 1)
    for fault in faults:
        # Without this wait, the next fault finds the cluster still recovering from the last.
        if chance.random() < 0.7:
            members.settle(work.jobs[1])
        work.feed(chance.choice(members.live))
        time.sleep(chance.uniform(0, 0.6))
        fault()
    work.finish(members.live[0])
