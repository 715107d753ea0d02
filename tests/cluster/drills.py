"""Failures that take too long, or too many rights, for CI. Run them with `./dev drills`."""

import contextlib
import time

from broker import Broker, Cluster
from cluster.members import Members
from cluster.namespaces import Link
from cluster.outside import Kafka
from cluster.workload import Counting, PiAndLedger
from e2e.harness import PATIENCE, wait_until


def test_any_one_of_three_brokers_may_die(tmp_path, make_headrace):
    with Cluster(tmp_path) as kafka:
        members = Members(make_headrace, kafka.address)
        one, two = members.start(2)
        work = PiAndLedger(one, seed=3, portions=7)
        counting = Counting(source="keys", to="counts")
        counting.submit(two, "--slots", 2)
        for broker in kafka.brokers:
            work.feed(one)
            time.sleep(0.2)
            broker.kill()
            work.feed(two)
            counting.feed_and_check(one)
            if broker is not kafka.brokers[-1]:
                broker.start()
                await_replicas(kafka)
        members.join()
        members.kill(one)
        work.finish(two)
        counting.feed_and_check(two)


def await_replicas(cluster):
    admin = Kafka(cluster.address).admin

    def in_sync():
        topics = admin.list_topics(timeout=PATIENCE).topics.values()
        return all(len(each.isrs) == 3 for topic in topics for each in topic.partitions.values())

    wait_until(in_sync, "every replica to catch up")


def test_a_member_that_is_cut_off_loses_its_slots_and_no_item(tmp_path, make_headrace):
    with contextlib.closing(Link()) as link, link.near.entered(), Broker(tmp_path) as broker:
        members = Members(make_headrace, broker.address)
        with link.far.entered():
            far = members.join(members.new("far"))  # By its name, it gets the sources' slot.
        near = members.join(members.new("near"))
        work = PiAndLedger(near, seed=4, portions=7)
        counting = Counting(source="keys", to="counts")
        job = counting.submit(far)
        log = far.home / "member.log"
        for cuts in (1, 2, 3):
            assert members.owner(job) is far
            work.feed(near)
            counting.feed(near)
            time.sleep(0.1 * cuts)
            link.cut()
            members.live.remove(far)
            assert members.owner(job) is near
            work.feed(near)
            counting.feed_and_check(near)
            wait_until(lambda: "is unreachable" in far.call("cluster").stderr, "it to say so")
            link.mend()
            wait_until(lambda n=cuts: log.read_text().count("reachable again") >= n, "its return")
            members.live.append(far)
        work.finish(far)
        counting.feed_and_check(far)
