"""Runs contenders in turns, so that a slow spell of the machine falls on all of them alike.

One contender's failure costs only its own row.
"""

import contextlib
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench import answers, measure
from bench.install import UnavailableError
from bench.measure import Command, Run, RunError, Spread
from bench.results import PEAK_MEMORY, PER_CPU_SECOND, PER_SECOND, Role, Row

Figures = dict[str, float]
Metrics = dict[str, Spread]
Sample = TypeVar("Sample")

# Starting a peer takes most of its time.
_TENTHS_FOR_A_PEER = 2


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    command: Callable[[int], Command]  # Installs what it needs; takes the number of items.
    items: int  # Enough for a few seconds of work.
    once: bool = False  # Too slow to repeat.


@dataclass(frozen=True)
class Settings:
    peers: bool = False
    quick: bool = False
    repeats: int | None = None
    scale: float = 1
    pgn: Path | None = None

    def items(self, contender: Contender) -> int:
        """A quick run keeps the peers' inputs, which their start-up would otherwise hide."""
        share = 0.25 if self.quick and contender.role != Role.PEER else 1
        return contender.items and max(10, round(contender.items * share * self.scale))

    def rounds(self, contender: Contender) -> int:
        return 1 if contender.once else self.repeats or (1 if self.quick else 3)


def spreads(samples: list[Figures]) -> Metrics:
    return {name: Spread.of(sample[name] for sample in samples) for name in samples[0]}


def repeated(
    contenders: Iterable[Contender],
    settings: Settings,
    trial: Callable[[Contender, int], Sample],
    summarise: Callable[[list[Sample]], Metrics] = spreads,
) -> list[Row]:
    """Calls `trial` with each contender and its number of items, round after round."""
    rows = {
        contender: Row(contender.name, contender.role, settings.items(contender))
        for contender in contenders
        if contender.role != Role.PEER or settings.peers
    }
    samples: dict[Contender, list[Sample]] = {contender: [] for contender in rows}
    for number in range(1, max(map(settings.rounds, rows)) + 1):
        for contender, row in rows.items():
            if number > settings.rounds(contender) or row.unavailable or row.failure:
                continue
            started = time.monotonic()
            with _noting_problems(row):
                samples[contender].append(trial(contender, row.items))
                if number == settings.rounds(contender):
                    row.metrics = summarise(samples[contender])
            print(f"  {row.name}: {time.monotonic() - started:.1f} s", file=sys.stderr)
    return list(rows.values())


def checked_run(contender: Contender, items: int, answer: Callable[[int], answers.Answer]) -> Run:
    run = measure.run(contender.command(items))
    answers.check(run, answer(items))
    return run


def throughput(
    contenders: Iterable[Contender], settings: Settings, answer: Callable[[int], answers.Answer]
) -> list[Row]:
    """Runs the input and a tenth of it, and takes the difference, so that start-up cancels."""
    tenths: dict[Contender, list[Run]] = defaultdict(list)

    def trial(contender: Contender, items: int) -> tuple[Contender, Run]:
        if contender.role != Role.PEER or len(tenths[contender]) < _TENTHS_FOR_A_PEER:
            tenths[contender].append(checked_run(contender, items // 10, answer))
        return contender, checked_run(contender, items, answer)

    def summarise(samples: list[tuple[Contender, Run]]) -> Metrics:
        contender, large = samples[0][0], [run for _, run in samples]
        items, small = settings.items(contender), tenths[contender]

        def rate(seconds: Callable[[Run], float]) -> Spread:
            extra = items - items // 10
            return measure.marginal_rate(extra, [*map(seconds, small)], [*map(seconds, large)])

        return {
            PER_SECOND: rate(lambda run: run.wall_seconds),
            PER_CPU_SECOND: rate(lambda run: run.cpu_seconds),
            **spreads([{PEAK_MEMORY: run.peak_bytes / 2**20, **run.figures} for run in large]),
        }

    return repeated(contenders, settings, trial, summarise)


@contextlib.contextmanager
def _noting_problems(row: Row) -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        row.unavailable = str(error)
    except RunError as error:
        row.failure = str(error)
