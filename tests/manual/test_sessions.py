"""The README and the guides that have a walk-through, followed as a reader would.

Each `python` block opens with a comment naming a file. It is saved under that name, and must be run
or imported. Only docs/ends.md has others, which need a server: they must build their pipeline.
In a `console` block, each command after "$ " must succeed and print what follows it, where "…" is
any text.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.harness import HEADRACE, PACKAGE, PATIENCE, wait_until
from manual.pages import blocks

STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FILE_NAME = re.compile(r"# (\w+\.py)\n")
# Their figures are measured about once a second, so they may be asked again.
LAGGING = ("headrace list-jobs", "headrace dead-letters show")
ENDS = "docs/ends.md"
BEFORE_FRAGMENTS = """
from typing import NamedTuple
import headrace as hr
Sale = Order = NamedTuple("Sale", [("shop", str), ("amount", float)])
pipeline = hr.Pipeline()
"""
# As in an active virtual environment that has the wheel.
INSTALLED = {
    "PATH": f"{HEADRACE.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONPATH": str(PACKAGE),
    "HEADRACE_PYTHON": sys.executable,
}


def shell(headrace, command):
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=headrace.work,
        env=headrace.environment | INSTALLED,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 0, f"$ {command}\n{result.stdout}"
    return result.stdout


def check(headrace, command, shown):
    pattern = re.compile(".+".join(map(re.escape, shown.split("…"))), re.DOTALL)
    if command.startswith(LAGGING):
        wait_until(lambda: pattern.fullmatch(shell(headrace, command)), f"$ {command}\n{shown}")
    else:
        printed = shell(headrace, command)
        assert pattern.fullmatch(printed), f"$ {command}\n{printed}"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tutorial.md",
        "docs/pipelines.md",
        "docs/state.md",
        "docs/on-call.md",
        ENDS,
        "docs/connectors.md",
    ],
)
def test_the_commands_print_what_the_page_shows(headrace, page):
    commands, unused = 0, set()
    for language, text in blocks(page):
        if language == "python":
            name = FILE_NAME.match(text)
            if not name and page == ENDS:
                continue
            assert name, f"no command can run this block, as it names no file:\n{text}"
            unused -= {f"{module}.py" for module in re.findall(r"^from (\w+) ", text, re.MULTILINE)}
            unused.add(headrace.write(name[1], text).name)
        for command, shown in STEP.findall(text) if language == "console" else []:
            check(headrace, command, shown)
            commands += 1
            unused -= set(command.split())
    assert commands > 0
    assert not unused
    headrace.wait_for_no_processes()


def test_the_examples_with_servers_build_their_pipelines(headrace):
    fragments = [
        text
        for language, text in blocks(ENDS)
        if language == "python" and not FILE_NAME.match(text)
    ]
    headrace.write(
        "ends.py", "\n".join([BEFORE_FRAGMENTS, *fragments, "print(pipeline.explain())"])
    )
    written = re.findall(r"writes (\w+)://", shell(headrace, "python ends.py"))
    assert sorted(written) == ["kafka", "postgresql", "s3"]
