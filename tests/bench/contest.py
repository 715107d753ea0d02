"""Runs contenders one after another, so that one's failure costs only its own row."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bench import answers, measure
from bench.install import UnavailableError
from bench.measure import Command, Run, RunError, Spread
from bench.results import PEAK_MEMORY, PER_CPU_SECOND, PER_SECOND, Role, Row

Metrics = dict[str, Spread]


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    command: Callable[[int], Command]  # Installs what it needs; takes the number of items.
    items: int  # Enough for a few seconds of work.


@dataclass(frozen=True)
class Settings:
    peers: bool = False
    quick: bool = False
    repeats: int | None = None

    def items(self, contender: Contender) -> int:
        return (
            contender.items // 4 if self.quick and contender.role != Role.PEER else contender.items
        )

    def rounds(self, contender: Contender) -> int:
        """Peers repeat less by default, because starting them takes most of the time."""
        return self.repeats or (1 if self.quick else 2 if contender.role == Role.PEER else 3)


def rows(
    contenders: Iterable[Contender], settings: Settings, judge: Callable[[Contender], Metrics]
) -> list[Row]:
    result = []
    for contender in contenders:
        if contender.role == Role.PEER and not settings.peers:
            continue
        print(f"  {contender.name}", file=sys.stderr)
        row = Row(contender.name, contender.role, settings.items(contender))
        try:
            row.metrics = judge(contender)
        except UnavailableError as error:
            row.unavailable = str(error)
        except RunError as error:
            row.failure = str(error)
        result.append(row)
    return result


def checked_run(contender: Contender, items: int, answer: Callable[[int], answers.Answer]) -> Run:
    run = measure.run(contender.command(items))
    answers.check(run, answer(items))
    return run


def peak_memory(runs: Iterable[Run]) -> Spread:
    return Spread.of(run.peak_bytes / 2**20 for run in runs)


def throughput(
    contenders: Iterable[Contender], settings: Settings, answer: Callable[[int], answers.Answer]
) -> list[Row]:
    """Runs the input several times, with a tenth of it in between, so that start-up cancels."""

    def judge(contender: Contender) -> Metrics:
        items = settings.items(contender)
        small, large = [], []
        rounds = settings.rounds(contender)
        for _ in range(rounds):
            large.append(checked_run(contender, items, answer))
            if len(small) < max(1, rounds - 1):
                small.append(checked_run(contender, items // 10, answer))

        def rate(seconds: Callable[[Run], float]) -> Spread:
            extra = items - items // 10
            return measure.marginal_rate(extra, [*map(seconds, small)], [*map(seconds, large)])

        return {
            PER_SECOND: rate(lambda run: run.wall_seconds),
            PER_CPU_SECOND: rate(lambda run: run.cpu_seconds),
            PEAK_MEMORY: peak_memory(large),
            **{name: Spread.of(run.figures[name] for run in large) for name in large[0].figures},
        }

    return rows(contenders, settings, judge)
