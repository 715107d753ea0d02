"""A member in the working folder, and the commands that talk to it."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench import paths, process_tree

Json = dict[str, Any]


@contextlib.contextmanager
def running(*flags: str | int) -> Iterator[None]:
    process_tree.adopt_orphans()
    os.environ["HEADRACE_HOME"] = str(Path("home").resolve())
    start = [paths.HEADRACE, "start", "--detach", "--dashboard", "off", *map(str, flags)]
    subprocess.run(start, stdout=sys.stderr, check=True)
    try:
        yield
    finally:
        call("stop")


def call(*arguments: str | Path | int, stdin: str = "") -> str:
    command = [paths.HEADRACE, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def status(job: str) -> Json:
    return json.loads(call("status", job, "--json"))


def await_status(job: str, condition: Callable[[Json], bool]) -> Json:
    while not condition(now := status(job)):
        if now["status"] not in ("STARTING", "RUNNING"):
            sys.exit(f"{job} is {now['status']}: {now['error']}")
        time.sleep(0.1)
    return now


def workers(job: Json) -> list[Json]:
    return [worker for stage in job["stages"] for worker in stage["workers"]]


def records(topic: str, count: int | None = None) -> list[Json]:
    """Waits for the topic's first `count` items or, without a count, returns all that it holds."""
    end = ("--until-now",) if count is None else ("--count", count)
    lines = call("subscribe", topic, "--from-start", "--json", *end).splitlines()
    return [json.loads(line) for line in lines]
