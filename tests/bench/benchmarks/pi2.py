"""Pi2: strings through a Python handler. Headrace runs with exactly-once on."""

from bench import answers, contest, headrace
from bench.contest import Contender, Settings
from bench.limits import runner as limits
from bench.peers.bytewax import runner as bytewax
from bench.peers.jet import runner as jet
from bench.peers.pathway import runner as pathway
from bench.peers.pyflink import runner as pyflink
from bench.results import PEAK_MEMORY, PER_SECOND, Role, Table, Target

LIMIT = Contender("Bare loop", Role.LIMIT, limits.strings, 4_000_000)

CONTENDERS = [
    Contender(headrace.NAME, Role.HEADRACE, headrace.pi2, 6_000_000),
    LIMIT,
    Contender(jet.NAME, Role.PEER, jet.pi2, 4_000_000),
    Contender(pyflink.NAME, Role.PEER, pyflink.pi2, 1_000_000),
    Contender(bytewax.NAME, Role.PEER, bytewax.pi2, 4_000_000),
    Contender(pathway.NAME, Role.PEER, pathway.pi2, 1_000_000),
]

TARGETS = [
    Target(PER_SECOND, LIMIT.name, at_least=0.75),
    Target(PER_SECOND, pyflink.NAME, at_least=10),
    *(Target(PER_SECOND, peer.NAME, at_least=2) for peer in (jet, bytewax, pathway)),
    Target(PEAK_MEMORY, pyflink.NAME, at_most=1 / 8),
]


def run(settings: Settings) -> Table:
    rows = contest.throughput(CONTENDERS, settings, answers.pi)
    return Table.of("Pi2: strings through Python", PER_SECOND, rows, TARGETS)
