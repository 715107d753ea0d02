"""Whether ten times Pi2's input costs at most ten times the time, and no more memory."""

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.measure import Spread
from bench.results import PEAK_MEMORY, Role, Table, Target

ITEMS = 2_000_000
SECONDS = "seconds"
BASE = Contender("Headrace, base input", Role.HEADRACE, headrace.pi2, ITEMS)

CONTENDERS = [Contender("Headrace, tenfold input", Role.HEADRACE, headrace.pi2, 10 * ITEMS), BASE]

# A tenth on top of each bound allows for noise.
TARGETS = [Target(SECONDS, BASE.name, at_most=11), Target(PEAK_MEMORY, BASE.name, at_most=1.1)]


def run(settings: Settings) -> Table:
    def judge(contender: Contender) -> contest.Metrics:
        items, rounds = settings.items(contender), settings.rounds(contender)
        runs = [contest.checked_run(contender, items, answers.pi) for _ in range(rounds)]
        return {
            SECONDS: Spread.of(one.wall_seconds for one in runs),
            PEAK_MEMORY: contest.peak_memory(runs),
        }

    rows = contest.rows(CONTENDERS, settings, judge)
    return Table.of("Ten times the input", SECONDS, rows, TARGETS)
