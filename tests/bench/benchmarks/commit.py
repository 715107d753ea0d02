"""Whether a commit costs by what changed or by all the state; memory per key; time to restore."""

from bench import contest, headrace
from bench.contest import Contender, Settings
from bench.drivers.commit import CHANGED_KEYS, CHANGES
from bench.measure import Command
from bench.results import Role, Table, Target

KEYS = 1_000_000
COMMIT = "ms/commit"


def on_headrace(keys: int) -> Command:
    return headrace.driver("commit", headrace.bench_job("keyed_counts"), keys)


def answer(keys: int) -> int:
    """A changed key is also counted in the filling, and once more after the restore."""
    return min(keys, CHANGED_KEYS) * (CHANGES + 2)


BASE = Contender("Base state", Role.HEADRACE, on_headrace, KEYS)

CONTENDERS = [Contender("Tenfold state", Role.HEADRACE, on_headrace, 10 * KEYS, once=True), BASE]

# A cost that followed all the state would give 10. The time includes a sync, which is noisy.
TARGETS = [
    Target(COMMIT, BASE.name, at_most=2),
    Target("bytes/changed key", BASE.name, at_most=1.1),
]


def trial(contender: Contender, keys: int) -> contest.Figures:
    return contest.checked_run(contender, keys, answer).figures


def run(settings: Settings) -> Table:
    rows = contest.repeated(CONTENDERS, settings, trial)
    return Table.of(f"Commits that change {CHANGED_KEYS:,} keys", COMMIT, rows, TARGETS)
