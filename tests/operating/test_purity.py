"""Only a function that plainly cannot change its item is spared the copy for a replay."""

import importlib.util
from operator import itemgetter

import pytest

from e2e.harness import REPOSITORY

FILE = REPOSITORY / "python_runner/headrace_worker/pipeline/purity.py"
spec = importlib.util.spec_from_file_location("purity", FILE)
purity = importlib.util.module_from_spec(spec)
spec.loader.exec_module(purity)


def sets(record):
    record["n"] = 1


def extends(record):
    tags = record.tags
    tags += ["seen"]


def deletes(record):
    del record.n


@pytest.mark.parametrize(
    "function", [sets, extends, deletes, lambda r: r.pop("n"), lambda r: [*r], itemgetter(0)]
)
def test_these_may_change_it(function):
    assert not purity.only_reads(function)


@pytest.mark.parametrize(
    "function", [lambda r: r["n"] >= 3 and r.ok, lambda r: {"a": r.a + 1, "b": f"{r.b}"}]
)
def test_these_cannot(function):
    assert purity.only_reads(function)
