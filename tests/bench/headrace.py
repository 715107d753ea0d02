"""Headrace's commands."""

import functools
import sys
from pathlib import Path

from bench import WORKERS, install, measure, paths
from bench.measure import Command

NAME = "Headrace"
AT_LEAST_ONCE = ("--guarantee", "at-least-once")

# The stages' virtual environments are kept with the peers', and not in the user's home.
_ENVIRONMENT = {"XDG_CACHE_HOME": str(paths.CACHE)}


def run(*arguments: str | Path | int) -> Command:
    return Command([_built(paths.HEADRACE), "run", *arguments], _ENVIRONMENT)


def driver(name: str, *arguments: str | Path | int) -> Command:
    """Returns the command of a program in drivers/."""
    _built(paths.HEADRACE)
    environment = {"PYTHONPATH": str(paths.BENCH.parent), "HEADRACE_BUILD": str(paths.BUILD)}
    command = [sys.executable, "-m", f"bench.drivers.{name}", *arguments]
    return Command(command, _ENVIRONMENT | environment)


def bench_job(name: str) -> Path:
    return _built(paths.BENCH_JOBS / name)


def pi2(count: int, guarantee: tuple[str, ...] = ()) -> Command:
    return run(*guarantee, "pi2", "--from", f"random:{count}", "--workers", WORKERS)


def pi3(count: int) -> Command:
    return run("pi3", "--from", f"random:{count}", "--workers", WORKERS)


@functools.cache
def install_requirements(base_dir: Path, module: str, function: str) -> None:
    """Has Headrace build and cache a stage's environment, so that no measured run pays for it."""
    ends = ("--from", "file:empty", "--to", "topic:none")
    job = run(
        "python-map", *ends, "--base-dir", base_dir, "--module", module, "--function", function
    )
    script = ': >empty && "$@" && echo result installed'
    measure.run(Command(["sh", "-c", script, "sh", *job.arguments], job.environment))


def _built(program: Path) -> Path:
    install.require(program, "./dev bench builds it, unless HEADRACE_BUILD is set")
    return program
