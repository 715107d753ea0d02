"""The snippets of docs/client.md print what the page says, and pass a strict type check."""

import subprocess
import sys

from e2e.harness import PATIENCE
from manual.pages import blocks


def shown(wanted):
    return "".join(text for language, text in blocks("docs/client.md") if language == wanted)


def python(headrace, site, *arguments):
    headrace.write("snippets.py", shown("python"))
    result = subprocess.run(
        [sys.executable, *arguments, "snippets.py"],
        cwd=headrace.work,
        env=headrace.environment | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_snippets_print_what_the_page_says(package, member, site):
    assert python(member, site) == shown("text") != ""


def test_the_installed_package_is_typed(headrace, site):
    assert "Success" in python(headrace, site, "-m", "mypy", "--strict")


def test_the_package_has_the_version_of_the_command(headrace, site):
    version = headrace.ok("--version").split()[-1]
    assert (site / f"headrace-{version}.dist-info").is_dir()
