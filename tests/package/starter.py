"""Follows the README of a project that `headrace new` writes."""

from e2e.shell import shell
from manual.pages import blocks


def follow_readme(headrace, cmake_flags="", timeout=280):
    headrace.ok("new", "weir")
    ((_, commands),) = blocks(headrace.work / "weir/README.md")
    commands = commands.replace("cmake -B build", f"cmake -B build {cmake_flags}", 1)
    # One a line, because `set -e` overlooks a failure before &&.
    output = shell(headrace, "cd weir\n" + commands.replace(" && ", "\n"), timeout)
    assert "100% tests passed, 0 tests failed out of 1" in output
    assert output.endswith("Topic 'out' : Job 'weir' : Value 'HELLO'\n")
