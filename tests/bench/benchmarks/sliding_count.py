"""Counts per key in a sliding window, with no Python: the shape of NEXMark's query 5."""

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.measure import Command
from bench.peers.jet import runner as jet
from bench.results import PER_CPU_SECOND, Role, Table, Target

KEYS = 10_000
SIZE_MS = 10_000
SLIDE_MS = 2_000


def on_headrace(count: int, size_ms: int = SIZE_MS, slide_ms: int = SLIDE_MS) -> Command:
    window = ("--keys", KEYS, "--size-ms", size_ms, "--slide-ms", slide_ms)
    return headrace.run(headrace.bench_job("sliding_count"), "--count", count, *window)


def on_jet(count: int) -> Command:
    return jet.sliding_count(count, KEYS, SIZE_MS, SLIDE_MS)


def answer(count: int) -> list[int]:
    return answers.sliding_count(count, KEYS, SIZE_MS, SLIDE_MS)


CONTENDERS = [
    Contender(headrace.NAME, Role.HEADRACE, on_headrace, 50_000_000),
    Contender(jet.NAME, Role.PEER, on_jet, 50_000_000),
]

TARGETS = [Target(PER_CPU_SECOND, jet.NAME, at_least=3)]


def run(settings: Settings) -> Table:
    rows = contest.throughput(CONTENDERS, settings, answer)
    return Table.of("Counts per key in a sliding window", PER_CPU_SECOND, rows, TARGETS)
