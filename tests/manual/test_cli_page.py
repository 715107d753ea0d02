"""docs/cli.md has the commands and flags that --help has, each in its place, and no others."""

import re
from collections import defaultdict

from e2e.harness import BUILD
from manual.pages import read

FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
ROW = re.compile(r"^\| `([a-z][a-z -]*[a-z])(?: [^`]*)?` \|", re.MULTILINE)
JOBS = BUILD / "libexec/headrace/jobs"


def flags_in_help(text):
    names = " ".join(re.findall(r"^  (-\S+)", text, re.MULTILINE))
    return set(FLAG.findall(names)) - {"-h", "--help"}


def commands_in_help(headrace, path=()):
    """The flags of each command that has none below it."""
    text = headrace.ok(*path, "--help")
    has_commands = not path or "SUBCOMMAND" in text
    if not has_commands:
        return {" ".join(path): flags_in_help(text)}
    found = {}
    for name in re.findall(r"^  ([a-z][a-z-]*) ", text, re.MULTILINE):
        found |= commands_in_help(headrace, (*path, name))
    return found


def flags_by_heading():
    """A third-level heading lists the commands or jobs that take the flags below it."""
    flags = defaultdict(set)
    sections = re.findall(r"^### ([^\n]*)\n(.*?)(?=^#|\Z)", read("docs/cli.md"), re.M | re.S)
    for heading, text in sections:
        for name in heading.split(", "):
            flags[name] |= set(FLAG.findall(" ".join(re.findall(r"`([^`]*)`", text))))
    return flags


def test_commands_and_their_flags(headrace):
    sections = flags_by_heading()
    documented = {row[1]: set(FLAG.findall(row[0])) for row in ROW.finditer(read("docs/cli.md"))}
    documented = {name: flags | sections[name] for name, flags in documented.items()}
    assert documented == commands_in_help(headrace)


def test_flags_for_any_command(headrace):
    introduction = read("docs/cli.md").partition("\n## ")[0]
    assert set(FLAG.findall(introduction)) - {"--help"} == flags_in_help(headrace.ok("--help"))


def test_shipped_jobs_and_their_flags(headrace):
    shipped = {
        job.name: flags_in_help(headrace.ok("run", job.name, "--help")) for job in JOBS.iterdir()
    }
    documented = flags_by_heading()
    del documented["start"], documented["submit"]
    assert documented == shipped
