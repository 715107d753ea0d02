"""Turns a limit into cases: at it, just past it, and far past it."""

import contextlib
import re

import pytest

import headrace as hr

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class Refused(Exception):
    """A command's standard error."""


def attempt(headrace, *arguments, **options):
    """The standard output of a command that may be refused, but must not crash."""
    result = headrace.call(*arguments, **{"timeout": 240, **options})
    if result.returncode in (1, 2):
        raise Refused(result.stderr)
    assert result.returncode == 0, result.stderr
    return result.stdout


@contextlib.contextmanager
def refused(cause):
    with pytest.raises((Refused, hr.Error, hr.JobFailure, hr.PipelineError)) as refusal:
        yield
    message = str(refusal.value)
    print(f"refused: {message[:500]}")
    assert re.search(cause, message), message[:2000]
    assert len(message) < 5000


def edges(within, beyond, cause):
    """Gives a test `n`, and the context `outcome`, which for an `n` beyond expects the cause."""
    cases = [pytest.param(n, None, id=f"at {n}") for n in within]
    cases += [pytest.param(n, cause, id=f"past {n}") for n in beyond]
    return pytest.mark.parametrize(("n", "outcome"), cases, indirect=["outcome"])


def write_line(path, size, before=b"", after=b"\n"):
    """Writes `size` bytes between the two, without holding them."""
    with path.open("wb") as file:
        file.write(before)
        for start in range(0, size, MIB):
            file.write(b"x" * min(MIB, size - start))
        file.write(after)
    return path
