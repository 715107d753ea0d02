"""Members come, go, die and freeze, and every item still counts once."""

import os
import signal

from confluent_kafka import Producer

from cluster.workload import Counting, python_map
from e2e.harness import PATIENCE, wait_until


def worker_of(member, job):
    [pid] = [worker["pid"] for worker in member.workers(job) if worker["member"] == member.name]
    return pid


def test_slots_move_with_their_state_as_members_join_leave_and_die(members):
    members.notice_failures_soon()
    first = members.join()
    counting = Counting()
    job = counting.submit(first)
    for change in (members.join, members.join, lambda: members.stop(first)):
        counting.feed(members.live[0])
        change()
        members.settle(job)
        counting.feed_and_check(members.live[-1])
    victim = members.owner(job)
    counting.feed(victim)
    members.kill(victim)
    victim.wait_for_no_processes()
    [last] = members.live
    assert members.settle(job) == {last.name: list(range(8))}
    counting.feed_and_check(last)
    wait_until(lambda: last.json("cluster")["members"] == [last.name], "the others to be dropped")


def test_slots_that_stay_keep_running_and_keep_their_workers(members):
    first = members.join()
    job = first.submit(*python_map("sign"))
    worker = worker_of(first, job)
    gate = first.work / "gate"
    first.publish("in", [gate])
    wait_until(gate.with_suffix(".reached").exists, "the call to begin")
    gate.with_suffix(".reached").unlink()

    second = members.join()
    assert members.settle(job) == {"m1": [0, 1, 2, 3], "m2": [4, 5, 6, 7]}
    members.stop(second)
    members.settle(job)
    gate.touch()
    assert first.wait_for_topic("out", 1) == [f"{gate} {first.home}"]
    assert not gate.with_suffix(".reached").exists(), "slot 0 started again"
    assert worker_of(first, job) == worker


def test_members_join_in_any_order_with_no_change_to_the_others(members):
    middle = members.join(members.new("m"))
    counting = Counting()
    job = counting.submit(middle)
    worker = worker_of(middle, job)
    together = [members.new(name) for name in ("z", "a")]
    starts = [member.spawn("start", "--detach", *members.flags(member)) for member in together]
    counting.feed(middle)
    assert [start.wait() for start in starts] == [0, 0]
    members.live += together
    assert set(members.settle(job)) == {"a", "m", "z"}
    for member in members.live:
        assert member.json("cluster")["members"] == ["a", "m", "z"]
    counting.feed_and_check(together[0])
    assert worker_of(middle, job) == worker


def test_a_member_beyond_the_slots_stands_by(members):
    members.start(2)
    counting = Counting()
    job = counting.submit(members.live[0], "--slots", 1)
    counting.feed_and_check(members.live[1])
    members.stop(members.owner(job))
    counting.feed_and_check(members.live[0])


def test_jobs_outlast_all_their_members_and_homes(members):
    members.notice_failures_soon()
    counting = Counting()
    counting.submit(members.join())
    counting.feed(members.live[0])
    members.kill(members.live[0])
    counting.feed_and_check(members.join())


def test_a_killed_member_comes_straight_back_under_its_name(members):
    members.notice_failures_soon()
    member = members.join()
    counting = Counting()
    counting.submit(member)
    counting.feed(member)
    members.kill(member)
    counting.feed_and_check(members.join(member))


def test_a_thawed_owner_cannot_commit(members):
    members.notice_failures_soon()
    members.start(2)
    job = members.live[0].submit("--slots", 2, *python_map("sign"))
    frozen = members.owner(job)
    [heir] = [member for member in members.live if member is not frozen]
    gate = frozen.work / "gate"
    frozen.publish("in", [gate])
    wait_until(gate.with_suffix(".reached").exists, "the call to begin")

    # The job's process goes on, so its commit of this item awaits the member when that thaws.
    os.kill(frozen.member_pid, signal.SIGSTOP)
    gate.touch()
    assert heir.wait_for_topic("out", 1) == [f"{gate} {heir.home}"]
    os.kill(frozen.member_pid, signal.SIGCONT)

    members.settle(job)
    heir.publish("in", ["last"])
    first, last = heir.wait_for_topic("out", 2)
    assert (first, last.split()[0]) == (f"{gate} {heir.home}", "last")


def test_kafka_itself_refuses_an_owner_that_does_not_know_it_was_replaced(members, kafka):
    member = members.join()
    counting = Counting()
    job = counting.submit(member, "--slots", 2)
    counting.feed_and_check(member)
    usurper = Producer({**kafka.properties, "transactional.id": f"{members.name}.{job}-1"})
    usurper.init_transactions(PATIENCE)
    counting.feed_and_check(member)
    wait_until(lambda: "Slot 1 starts again" in member.ok("logs", job), "the refusal in the log")
    assert "fenced" in member.ok("logs", job)
    assert "Slot 0" not in member.ok("logs", job)


def test_membership_changes_while_slots_are_being_restored(members):
    first = members.join()
    counting = Counting(keys=60_000)
    job = counting.submit(first, "--slots", 4)
    counting.feed_and_check(first)

    def join_until_restoring(name):
        member = members.join(members.new(name))
        wait_until(lambda: name in members.slots(job, member), "the newcomer to get slots")
        return member

    # Names decide the order of shares, so each of these takes slots from the one before.
    newcomers = [join_until_restoring(name) for name in ("c", "b")]
    members.stop(newcomers[1])
    join_until_restoring("a")
    members.stop(newcomers[0])
    counting.feed_and_check(first)


def test_what_slots_sent_each_other_is_deleted_once_read(members, kafka):
    member = members.join()
    counting = Counting()
    job = counting.submit(member, "--slots", 2)
    counting.feed_and_check(member)
    shuffle = f"{members.name}.shuffle.{job}"
    wait_until(lambda: kafka.is_empty(shuffle), "the shuffle topic to be empty")
    assert not kafka.is_empty(f"{members.name}.topic.in")
