"""The README and the tutorial, followed as a reader would.

A `python` block that opens with a comment naming a file is saved under that name. In a `console`
block, each command after "$ " must succeed and print what follows it, where "…" is any text.
"""

import os
import re
import subprocess

import pytest

from e2e.harness import HEADRACE, PATIENCE
from manual.pages import blocks

STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def shell(headrace, command):
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=headrace.work,
        env=headrace.environment | {"PATH": f"{HEADRACE.parent}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 0, f"$ {command}\n{result.stdout}"
    return result.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_print_what_the_page_shows(headrace, page):
    commands = 0
    for language, text in blocks(page):
        if language == "python" and (name := re.match(r"# (\w+\.py)\n", text)):
            headrace.write(name[1], text)
        for command, shown in STEP.findall(text) if language == "console" else []:
            printed = shell(headrace, command)
            pattern = ".+".join(map(re.escape, shown.split("…")))
            assert re.fullmatch(pattern, printed, re.DOTALL), f"$ {command}\n{printed}"
            commands += 1
    assert commands > 0
    headrace.wait_for_no_processes()
