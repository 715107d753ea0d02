"""Pi1 and Pi2 at once, from a map's journal. An item counts once, when both have handled it."""

import functools

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.limits import runner as limits
from bench.results import PER_SECOND, Role, Table, Target

ITEMS = 3_000_000
LIMIT = Contender("Bare loop, both handlers", Role.LIMIT, lambda n: limits.strings(n, "pi1"), ITEMS)

CONTENDERS = [
    Contender(headrace.NAME, Role.HEADRACE, functools.partial(headrace.driver, "pi_jobs"), ITEMS),
    LIMIT,
]

TARGETS = [Target(PER_SECOND, LIMIT.name, at_least=0.6)]


def run(settings: Settings) -> Table:
    rows = contest.throughput(CONTENDERS, settings, answers.pi)
    return Table.of("Pi1 and Pi2 together, from the journal", PER_SECOND, rows, TARGETS)
