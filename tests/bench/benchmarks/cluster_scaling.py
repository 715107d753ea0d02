"""One to four members. The handler sleeps, so that one machine's cores can stand for four."""

import time

from bench import contest, paths
from bench.benchmarks import cluster_rig
from bench.contest import Contender, Settings
from bench.measure import Command, RunError
from bench.results import PER_SECOND, Role, Table, Target

WORKERS = 4
ITEMS_PER_MEMBER = 240


def job(_: int) -> Command:
    ends = ("--from", "topic:in", "--to", "topic:out", "--distribute")
    stage = ("--handler", paths.HANDLERS / "slow.py", "--function", "tenth_of_a_second")
    return Command(["python-map", *ends, *stage, "--workers", WORKERS])


SIZES = {
    Contender(name, Role.HEADRACE, job, size * ITEMS_PER_MEMBER, once=True): size
    for size, name in ((4, "4 members"), (3, "3 members"), (2, "2 members"), (1, "1 member"))
}
TARGETS = [Target(PER_SECOND, "1 member", at_least=3.5)]


def run(settings: Settings) -> Table:
    def trial(contender: Contender, count: int) -> contest.Figures:
        items = [f"{number:06}" for number in range(count)]
        with rig.cluster() as members:
            member = members.start(SIZES[contender])[0]
            member.publish("out", [])
            members.settle(member.submit(*contender.command(count).arguments))
            started = time.monotonic()
            member.publish("in", items)
            member.ok("subscribe", "out", "--from-start", "--count", count)
            seconds = time.monotonic() - started
            if sorted(member.topic("out")) != items:
                raise RunError("its results are not its items, once each")
        return {PER_SECOND: count / seconds}

    with cluster_rig.started() as rig:
        rows = contest.repeated(SIZES, settings, trial)
    title = f"More members, each with {WORKERS} workers that sleep 100 ms an item"
    return Table.of(title, PER_SECOND, rows, TARGETS)
