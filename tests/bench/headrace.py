"""Headrace's commands."""

from pathlib import Path

from bench import WORKERS, install, paths
from bench.measure import Command
from bench.programs import python_module

NAME = "Headrace"
AT_LEAST_ONCE = ("--guarantee", "at-least-once")


def run(*arguments: str | Path | int) -> Command:
    return Command([_built(paths.HEADRACE), "run", *arguments])


def bench_job(name: str) -> Path:
    return _built(paths.BENCH_JOBS / name)


def pi2(count: int) -> Command:
    return run("pi2", "--from", f"random:{count}", "--workers", WORKERS)


def pi3(count: int) -> Command:
    return run("pi3", "--from", f"random:{count}", "--workers", WORKERS)


def pi1_and_pi2(count: int) -> Command:
    _built(paths.HEADRACE)
    return python_module("bench.journal_readers", count)


def _built(program: Path) -> Path:
    install.require(program, "run ./dev build")
    return program
