"""A short form of ./dev chaos."""

import pytest

from e2e import chaos, ledger


@pytest.mark.parametrize("seed", [1, 2])
def test_random_kills_lose_and_double_nothing(headrace, seed):
    print(chaos.run(headrace, kills=24, seed=seed))


def test_the_plain_loop_on_a_small_ledger():
    lines = ["a,-1,1", "a,1600,2", "b,1100,4", "b,1099,8", "a,1999,16"]
    assert ledger.expected(lines, lag_ms=500) == ledger.Books(
        windows=["a,-1000,1", "a,1000,18", "b,1000,4"], late=["b,1099,8"], totals={"a": 19, "b": 12}
    )
