"""Runs the shipped job python-map, for the tests of Python stages."""

from dataclasses import dataclass
from textwrap import dedent

from e2e.harness import INSTALL_SECONDS, json_lines

IDENTITY = "def transform_list(items):\n    return items\n"
ENDS = ("--from", "file:in.txt", "--to", "file:out.txt")
TOPICS = ("--from", "topic:in", "--to", "topic:out")
DEAD_LETTERS = ("--dead-letter", "file:dead.jsonl")


@dataclass
class Outcome:
    status: int
    stderr: str
    output: bytes
    dead: list

    @property
    def lines(self):
        """The output of a job that must have succeeded."""
        assert self.status == 0, self.stderr
        return self.output.decode().split("\n")[:-1]

    @property
    def error(self):
        """The standard error of a job that must have failed."""
        assert self.status == 1, self.stderr
        return self.stderr


def numbers(count):
    return [str(number) for number in range(count)]


def handler(headrace, source):
    """Writes a handler file, and returns the flags that name it."""
    headrace.write("handler.py", dedent(source))
    return ("--handler", "handler.py")


def folder(headrace, files, name="stage", module="stage"):
    """Writes a base folder from names and contents, and returns the flags that name it."""
    for path, content in {"stage.py": IDENTITY, **files}.items():
        headrace.write(f"{name}/{path}", dedent(content) if isinstance(content, str) else content)
    return ("--base-dir", name, "--module", module)


def run(headrace, stage, items, *flags, workers=1, timeout=INSTALL_SECONDS):
    """Maps a file of `items`, which are lines or its exact bytes, on a private member."""
    headrace.write("in.txt", items if isinstance(items, bytes) else "\n".join([*items, ""]))
    result = headrace.call(
        "run", "python-map", *ENDS, *stage, "--workers", workers, *flags, timeout=timeout
    )
    output, dead = headrace.work / "out.txt", headrace.work / "dead.jsonl"
    return Outcome(
        result.returncode,
        result.stderr,
        output.read_bytes() if output.exists() else b"",
        json_lines(dead.read_text()) if dead.exists() else [],
    )


def run_source(headrace, source, items, *flags, **options):
    return run(headrace, handler(headrace, source), items, *flags, **options)


def submit(member, stage, *flags, workers=1, name="job"):
    """Starts a job from the topic `in` to the topic `out`."""
    return member.submit("-n", name, "python-map", *TOPICS, *stage, "--workers", workers, *flags)
