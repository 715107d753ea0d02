"""Whether a sliding window's cost per item grows with size / slide.

The slide is fixed, so that every size has the same number of results for each item.
"""

from functools import partial

from bench import answers, contest
from bench.benchmarks.sliding_count import KEYS, on_headrace
from bench.contest import Contender, Settings
from bench.results import PER_CPU_SECOND, Role, Row, Table, Target

ITEMS = 40_000_000
SLIDE_MS = 100
SLIDES_PER_WINDOW = (100, 10, 2)

# A cost in proportion to size / slide would give 0.02.
TARGETS = [Target(PER_CPU_SECOND, f"size / slide = {SLIDES_PER_WINDOW[-1]}", at_least=0.8)]


def row(slides: int, settings: Settings) -> Row:
    window = {"size_ms": slides * SLIDE_MS, "slide_ms": SLIDE_MS}
    name = f"size / slide = {slides}"
    contender = Contender(name, Role.HEADRACE, partial(on_headrace, **window), ITEMS)
    answer = partial(answers.sliding_count, keys=KEYS, **window)
    return contest.throughput([contender], settings, answer)[0]


def run(settings: Settings) -> Table:
    rows = [row(slides, settings) for slides in SLIDES_PER_WINDOW]
    return Table.of("A sliding window's cost and its size", PER_CPU_SECOND, rows, TARGETS)
