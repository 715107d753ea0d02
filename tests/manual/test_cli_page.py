"""docs/cli.md has the commands and jobs that --help has, and the guides name no other flags."""

import re

from e2e.harness import BUILD
from manual.pages import PAGES, prose

FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
JOBS = sorted(job.name for job in (BUILD / "libexec/headrace/jobs").iterdir())
# These describe ./dev and the benchmarks too.
FOR_DEVELOPERS = {"docs/architecture.md", "docs/formats.md", "docs/performance.md"}


def help_by_command(headrace, path=()):
    """The help of each command that has none below it."""
    text = headrace.ok(*path, "--help")
    if path and "SUBCOMMAND" not in text:
        return {" ".join(path): text}
    found = {}
    for name in re.findall(r"^  ([a-z][a-z-]*) ", text, re.MULTILINE):
        found |= help_by_command(headrace, (*path, name))
    return found


def first_column(heading):
    """The names in the first column of the table under that heading of the page."""
    section = prose("docs/cli.md").partition(f"# {heading}\n")[2].partition("\n#")[0]
    cells = re.findall(r"^\|([^|]*)", section, re.MULTILINE)
    return sorted(re.findall(r"`([^`]*)`", " ".join(cells)))


def test_the_page_lists_every_command(headrace):
    assert first_column("Command line") == sorted(help_by_command(headrace))


def test_the_page_lists_every_shipped_job():
    assert first_column("Shipped jobs") == JOBS


def test_every_flag_in_the_guides_exists(headrace):
    helps = [
        headrace.ok("--help"),
        *help_by_command(headrace).values(),
        *(headrace.ok("run", job, "--help") for job in JOBS),
    ]
    known = set(FLAG.findall("\n".join(helps)))
    unknown = [
        (page, flag)
        for page in PAGES
        for flag in FLAG.findall(prose(page))
        if page not in FOR_DEVELOPERS and flag not in known
    ]
    assert unknown == []
