"""What exactly-once costs Pi2."""

import functools
from collections.abc import Callable

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.measure import Command
from bench.results import PER_SECOND, Role, Table, Target

GUARANTEES = {"Exactly-once": (), "At-least-once": headrace.AT_LEAST_ONCE}

TARGETS = [Target(PER_SECOND, "At-least-once", at_least=0.9)]


def contenders(command: Callable[..., Command], items: int) -> list[Contender]:
    return [
        Contender(name, Role.HEADRACE, functools.partial(command, guarantee=flags), items)
        for name, flags in GUARANTEES.items()
    ]


def run(settings: Settings) -> Table:
    rows = contest.throughput(contenders(headrace.pi2, 6_000_000), settings, answers.pi)
    return Table.of("The cost of exactly-once: Pi2", PER_SECOND, rows, TARGETS)
