"""What exactly-once costs when the handler takes 100 ms an item, and every item is published."""

from bench import WORKERS, contest, headrace, measure, paths, point_files, points
from bench.benchmarks.guarantee import TARGETS, contenders
from bench.contest import Contender, Settings
from bench.measure import Command, RunError
from bench.results import PER_SECOND, Table


def on_headrace(count: int, guarantee: tuple[str, ...]) -> Command:
    ends = ("--from", f"file:{point_files.file_with(count)}", "--to", "topic:out")
    stage = ("--handler", paths.HANDLERS / "slow.py", "--function", "tenth_of_a_second")
    return headrace.run(*guarantee, "python-map", *ends, *stage, "--workers", WORKERS)


def trial(contender: Contender, items: int) -> contest.Figures:
    one = measure.run(contender.command(items))
    if one.results != points.strings(0, items):
        raise RunError(f"its {len(one.results)} results are not the {items} items in their order")
    return {PER_SECOND: items / one.wall_seconds}


def run(settings: Settings) -> Table:
    rows = contest.repeated(contenders(on_headrace, 80), settings, trial)
    return Table.of("The cost of exactly-once: 100 ms an item", PER_SECOND, rows, TARGETS)
