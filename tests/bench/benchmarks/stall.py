"""Whether memory stays flat while a large file waits behind a handler that never returns."""

from bench import contest, headrace, point_files
from bench.contest import Contender, Settings
from bench.drivers.stall import EARLY_SECONDS, LATE_SECONDS
from bench.measure import Command
from bench.results import Role, Table, Target

EARLY, LATE = (f"MiB after {seconds} s" for seconds in (EARLY_SECONDS, LATE_SECONDS))


def on_headrace(count: int) -> Command:
    return headrace.driver("stall", point_files.file_with(count))


CONTENDERS = [Contender(headrace.NAME, Role.HEADRACE, on_headrace, 8_000_000)]

TARGETS = [Target(LATE, headrace.NAME, at_most=1.1, other_metric=EARLY)]


def trial(contender: Contender, items: int) -> contest.Figures:
    return contest.checked_run(contender, items, lambda _: 0).figures


def run(settings: Settings) -> Table:
    rows = contest.repeated(CONTENDERS, settings, trial)
    return Table.of("Memory behind a stalled handler", LATE, rows, TARGETS)
