"""What tests of dead letters ask of a member."""

import json
from pathlib import Path

from e2e.harness import json_lines, wait_until


def groups(member, job):
    """The count for each stage and exception."""
    return {
        (group["newest"]["stage"], group["newest"]["exception"]): group["count"]
        for group in member.json("dead-letters", "show", job)
    }


def wait_for_letters(member, job, count):
    wait_until(
        lambda: sum(groups(member, job).values()) == count,
        lambda: f"{count} dead letters in {member.status(job)}",
    )


def listed(member, job, *choice):
    return json_lines(member.ok("dead-letters", "list", job, *choice, "--json"))


def replay(member, job, *choice):
    return member.json("dead-letters", "replay", job, *choice)


def as_json(items):
    return [json.dumps(item) for item in items]


def mend():
    Path("mended").touch()


def until_mended(folder):
    """A check that raises until `mend` is called in that folder."""
    flag = Path(folder) / "mended"

    def check(is_bad):
        if is_bad and not flag.exists():
            raise LookupError("not mended yet")

    return check
