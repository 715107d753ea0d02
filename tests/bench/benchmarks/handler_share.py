"""How much of all the CPU that Headrace uses, start-up included, goes to Pi2's handler."""

from bench import WORKERS, answers, contest, headrace, point_files
from bench.contest import Contender, Settings
from bench.measure import Command
from bench.results import PER_SECOND, Role, Table, Target

SHARE = "share of CPU in handlers"


def on_headrace(count: int) -> Command:
    return headrace.driver("pi_jobs", count, point_files.file_with(count))


CONTENDERS = [Contender(headrace.NAME, Role.HEADRACE, on_headrace, 8_000_000)]

TARGETS = [Target(SHARE, at_least=0.75), Target("cores busy", at_least=0.9 * WORKERS)]


def trial(contender: Contender, items: int) -> contest.Figures:
    one = contest.checked_run(contender, items, answers.pi)
    return {PER_SECOND: items / one.wall_seconds, **one.figures}


def run(settings: Settings) -> Table:
    rows = contest.repeated(CONTENDERS, settings, trial)
    return Table.of("Pi2 from a file: the handler's share of the CPU", SHARE, rows, TARGETS)
