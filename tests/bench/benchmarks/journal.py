"""Pi1 and Pi2 at once, from a map's journal. An item counts once, when both have read it."""

from bench import answers, contest, headrace
from bench.benchmarks.pi2 import LIMIT
from bench.contest import Contender, Settings
from bench.results import PER_SECOND, Role, Table, Target

CONTENDERS = [Contender(headrace.NAME, Role.HEADRACE, headrace.pi1_and_pi2, 6_000_000), LIMIT]

TARGETS = [Target(PER_SECOND, LIMIT.name, at_least=0.6)]


def run(settings: Settings) -> Table:
    rows = contest.throughput(CONTENDERS, settings, answers.pi)
    return Table.of("Pi1 and Pi2 together, from the journal", PER_SECOND, rows, TARGETS)
