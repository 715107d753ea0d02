"""Pi2 on a few points: the time from the command to its first result, and to its exit."""

from bench import answers, contest, headrace, measure, paths
from bench.contest import Contender, Settings
from bench.measure import Command
from bench.peers.bytewax import runner as bytewax
from bench.peers.jet import runner as jet
from bench.peers.pathway import runner as pathway
from bench.peers.pyflink import runner as pyflink
from bench.results import Role, Table, Target

ITEMS = 1000
FIRST_RESULT = "first result s"
EXIT = "exit s"


def import_numpy(_: int) -> Command:
    return Command([paths.PYTHON, "-c", "import numpy; print('result', numpy.__version__)"])


NUMPY = Contender("Importing NumPy", Role.LIMIT, import_numpy, 0)

CONTENDERS = [
    Contender(headrace.NAME, Role.HEADRACE, headrace.pi2, ITEMS),
    NUMPY,
    *(Contender(p.NAME, Role.PEER, p.pi2, ITEMS) for p in (jet, pyflink, bytewax, pathway)),
]

TARGETS = [
    Target(EXIT, NUMPY.name, at_most=10),
    Target(FIRST_RESULT, pyflink.NAME, at_most=1 / 20),
]


def trial(contender: Contender, items: int) -> contest.Figures:
    if contender is NUMPY:
        return {EXIT: measure.run(contender.command(items)).exit_seconds}
    one = contest.checked_run(contender, items, answers.pi)
    return {FIRST_RESULT: one.first_result_seconds, EXIT: one.exit_seconds}


def run(settings: Settings) -> Table:
    rows = contest.repeated(CONTENDERS, settings, trial)
    return Table.of("Start to first result", FIRST_RESULT, rows, TARGETS)
