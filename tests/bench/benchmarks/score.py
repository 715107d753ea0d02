"""Scoring rows of 20 features with scikit-learn."""

import functools

from bench import WORKERS, contest, headrace, measure, paths
from bench.contest import Contender, Settings
from bench.limits import runner as limits
from bench.measure import Command
from bench.peers.bytewax import runner as bytewax
from bench.results import PER_SECOND, Role, Table, Target

ROWS = 8_000_000


def on_headrace(count: int) -> Command:
    handler = paths.HANDLERS / "score"
    headrace.install_requirements(handler, "score", "predict")
    options = ("--count", count, "--base-dir", handler, "--workers", WORKERS)
    return headrace.run(headrace.bench_job("score"), *options)


@functools.cache
def answer(count: int) -> int:
    return int(measure.run(limits.predict(count)).results[-1])


LIMIT = Contender("Bare predict", Role.LIMIT, limits.predict, ROWS)

CONTENDERS = [
    Contender(headrace.NAME, Role.HEADRACE, on_headrace, ROWS),
    LIMIT,
    Contender(bytewax.NAME, Role.PEER, bytewax.score, ROWS),
]

TARGETS = [Target(PER_SECOND, LIMIT.name, at_least=0.7)]


def run(settings: Settings) -> Table:
    rows = contest.throughput(CONTENDERS, settings, answer)
    return Table.of("scikit-learn scoring", PER_SECOND, rows, TARGETS)
