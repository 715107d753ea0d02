"""Whether ten times Pi2's input costs at most ten times the time, and no more memory."""

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.results import PEAK_MEMORY, SECONDS, Role, Table, Target

ITEMS = 2_000_000
BASE = Contender("Headrace, base input", Role.HEADRACE, headrace.pi2, ITEMS)

CONTENDERS = [Contender("Headrace, tenfold input", Role.HEADRACE, headrace.pi2, 10 * ITEMS), BASE]

# A tenth on top of each bound allows for noise.
TARGETS = [Target(SECONDS, BASE.name, at_most=11), Target(PEAK_MEMORY, BASE.name, at_most=1.1)]


def trial(contender: Contender, items: int) -> contest.Figures:
    one = contest.checked_run(contender, items, answers.pi)
    return {SECONDS: one.wall_seconds, PEAK_MEMORY: one.peak_bytes / 2**20}


def run(settings: Settings) -> Table:
    rows = contest.repeated(CONTENDERS, settings, trial)
    return Table.of("Ten times the input", SECONDS, rows, TARGETS)
