"""The limits of kept dead letters and of a profile."""

import json

import pytest

from e2e.harness import wait_until
from e2e.network import Port
from e2e.python_map import DEAD_LETTERS, IDENTITY, handler, numbers, submit
from limits.edges import KIB, MIB, attempt, refused


def reject(member, items):
    """Starts a job that rejects those items, and takes any once the file `mended` is there."""
    source = f"""
        import os, headrace
        def transform_list(items):
            mended = os.path.exists({str(member.work / "mended")!r})
            return [item.split()[0] if mended else headrace.Reject("not yet") for item in items]
    """
    with (member.work / "in.txt").open("w") as file:
        file.writelines(f"{item}\n" for item in items)
    ends = ("--from", "file:in.txt", "--watch", "--to", "topic:out", *DEAD_LETTERS)
    return member.submit("python-map", *ends, *handler(member, source), "--workers", 1)


def kept(member, job):
    return sum(group["count"] for group in member.status(job).get("dead_letters", []))


def wait_for_sink(member, count):
    def written():
        with (member.work / "dead.jsonl").open("rb") as file:
            return sum(1 for _ in file) == count

    wait_until(lambda: (member.work / "dead.jsonl").exists() and written(), "the letters", 200)


@pytest.mark.parametrize(
    ("count", "size", "least"),
    [(63, MIB, 63), (65, MIB, 60), (1000, MIB, 60), (1_000_000, 100, 100_000)],
)
def test_the_newest_64_mib_of_dead_letters_are_replayed(member, count, size, least):
    job = reject(member, (f"{number} ".ljust(size, "x") for number in range(count)))
    wait_for_sink(member, count)
    member.ok("suspend", job)
    held = kept(member, job)
    assert least <= held <= 64 * MIB // size
    member.write("mended", "")
    member.ok("resume", job)
    member.ok("dead-letters", "replay", job, timeout=200)
    assert member.wait_for_topic("out", held) == numbers(count)[-held:]
    wait_until(lambda: kept(member, job) == 0, "the letters to go")


def test_dead_letters_in_the_status_and_over_http(member):
    job = reject(member, (f"{number} {'x' * 32 * KIB}" for number in range(1500)))
    wait_until(lambda: kept(member, job) == 1500, "the letters")
    [recent] = filter(None, (s.get("recent_dead_letters") for s in member.status(job)["stages"]))
    assert [json.loads(letter)["item"].split()[0] for letter in recent] == numbers(1500)[-10:]
    port = Port(member)
    for query, count in {"": 100, "limit=1000": 1000}.items():
        reply = port.get_with_token(f"/api/dead-letters/{job}?{query}")
        listed = [letter["item"].split()[0] for letter in json.loads(reply.text)["letters"]]
        assert listed == numbers(1500)[-count:]
    for limit in (1001, 10**30):
        reply = port.get_with_token(f"/api/dead-letters/{job}?limit={limit}")
        assert (reply.status, "1000" in reply.text) == (400, True), reply.text


def test_time_of_a_profile(member):
    job = submit(member, handler(member, IDENTITY))
    for seconds in (601, 10**30):
        with refused("600"):
            attempt(member, "profile", job, "--seconds", seconds)
    longest = member.spawn("profile", job, "--seconds", 600)

    def profilers():
        return [p for p in member.descendants() if "stage_profile" in " ".join(p.info["cmdline"])]

    wait_until(profilers, lambda: f"the profiler: {longest.stderr}")
    longest.interrupt()
    wait_until(lambda: not profilers(), "the profiler to end")
