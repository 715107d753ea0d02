"""Pi2 on one member, with Kafka as its store and with the embedded one."""

import math
import time

from bench import WORKERS, answers, contest, process_tree
from bench.benchmarks import cluster_rig
from bench.contest import Contender, Settings
from bench.measure import Command, RunError
from bench.results import PER_CPU_SECOND, PER_SECOND, Role, Table, Target
from e2e.harness import Headrace

ITEMS = 12_000_000
BROKER_CORES = "broker's cores"


def pi2(count: int) -> Command:
    return Command(["pi2", "--from", f"random:{count}", "--workers", WORKERS])


KAFKA = Contender("One member on Kafka", Role.HEADRACE, pi2, ITEMS)
EMBEDDED = Contender("Embedded store", Role.LIMIT, pi2, ITEMS)
TARGETS = [Target(PER_SECOND, EMBEDDED.name, at_least=0.7)]


def run(settings: Settings) -> Table:
    def cost(member: Headrace, items: int) -> list[float]:
        """Seconds on the clock, of all CPUs, and of the broker's CPU."""
        clocks = (time.monotonic, process_tree.cpu_seconds_so_far, rig.broker_cpu_seconds)
        before = [clock() for clock in clocks]
        member.submit("--wait", *pi2(items).arguments)
        spent = [clock() - start for clock, start in zip(clocks, before, strict=True)]
        if not math.isclose(found := member.topic("pi")[-1], answers.pi(items), rel_tol=1e-14):
            raise RunError(f"it answered {found}, and the answer is {answers.pi(items)}")
        return spent

    def trial(contender: Contender, items: int) -> contest.Figures:
        with rig.cluster() as members:
            member = members.new()
            member.start(*(members.flags(member) if contender is KAFKA else ()))
            cost(member, items // 100)  # Stores the bundle, and makes the topic.
            small, large = cost(member, items // 10), cost(member, items)
        seconds, cpu, broker = (more - less for less, more in zip(small, large, strict=True))
        if seconds <= 0:
            raise RunError("the larger input took no longer than the smaller: noise hides the work")
        extra = items - items // 10
        figures = {PER_SECOND: extra / seconds, PER_CPU_SECOND: extra / (cpu - broker)}
        return figures | ({BROKER_CORES: broker / seconds} if contender is KAFKA else {})

    with cluster_rig.started() as rig:
        rows = contest.repeated([KAFKA, EMBEDDED], settings, trial)
    return Table.of("Pi2 on Kafka; CPU is without the broker's", PER_SECOND, rows, TARGETS)
