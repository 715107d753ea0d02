"""Pi2 on a few points: the time from the command to its first result, and the memory it takes."""

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.measure import Spread
from bench.peers.bytewax import runner as bytewax
from bench.peers.jet import runner as jet
from bench.peers.pathway import runner as pathway
from bench.peers.pyflink import runner as pyflink
from bench.results import PEAK_MEMORY, Role, Table, Target

ITEMS = 1000
FIRST_RESULT = "first result s"

CONTENDERS = [
    Contender(headrace.NAME, Role.HEADRACE, headrace.pi2, ITEMS),
    *(Contender(p.NAME, Role.PEER, p.pi2, ITEMS) for p in (jet, pyflink, bytewax, pathway)),
]

TARGETS = [
    Target(FIRST_RESULT, pyflink.NAME, at_most=1 / 20),
    Target(PEAK_MEMORY, pyflink.NAME, at_most=1 / 8),
]


def run(settings: Settings) -> Table:
    def judge(contender: Contender) -> contest.Metrics:
        items, rounds = settings.items(contender), settings.rounds(contender)
        runs = [contest.checked_run(contender, items, answers.pi) for _ in range(rounds)]
        return {
            FIRST_RESULT: Spread.of(one.first_result_seconds for one in runs),
            PEAK_MEMORY: contest.peak_memory(runs),
        }

    rows = contest.rows(CONTENDERS, settings, judge)
    return Table.of("Start to first result", FIRST_RESULT, rows, TARGETS)
