"""Runs commands as a user would type them."""

import os
import subprocess

from e2e import harness


def shell(headrace, script, timeout=harness.PATIENCE):
    """The standard output of commands that must all succeed, with `headrace` on PATH."""
    path = f"{harness.HEADRACE.parent}{os.pathsep}{headrace.environment['PATH']}"
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=headrace.work,
        env=headrace.environment | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert result.returncode == 0, f"{script}\n{result.stdout}\n{result.stderr}"
    return result.stdout
