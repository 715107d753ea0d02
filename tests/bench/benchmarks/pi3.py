"""Pi3: columns through NumPy. Every contender makes its own points."""

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.limits import runner as limits
from bench.peers.bytewax import runner as bytewax
from bench.peers.pyflink import runner as pyflink
from bench.results import PER_CPU_SECOND, Role, Table, Target

SCRIPT = Contender("NumPy script", Role.LIMIT, limits.numpy_script, 300_000_000)

CONTENDERS = [
    Contender(headrace.NAME, Role.HEADRACE, headrace.pi3, 600_000_000),
    SCRIPT,
    Contender(pyflink.NAME, Role.PEER, pyflink.pi3, 15_000_000),
    Contender(bytewax.NAME, Role.PEER, bytewax.pi3, 600_000_000),
]

TARGETS = [
    Target(PER_CPU_SECOND, SCRIPT.name, at_least=1.5),
    Target(PER_CPU_SECOND, pyflink.NAME, at_least=50),
]


def run(settings: Settings) -> Table:
    rows = contest.throughput(CONTENDERS, settings, answers.pi)
    return Table.of("Pi3: columns through NumPy", PER_CPU_SECOND, rows, TARGETS)
