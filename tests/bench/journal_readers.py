"""Fills a map on a member of its own, then times Pi1 and Pi2 reading its journal side by side."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from bench import WORKERS, paths, process_tree


def headrace(*arguments: str | int) -> subprocess.Popen[str]:
    command = [paths.HEADRACE, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def finish(process: subprocess.Popen[str]) -> str:
    output, _ = process.communicate()
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return output


def last_estimates() -> dict[str, float]:
    """Returns what each job published last. A subscription never ends, so this one is cut off."""
    subscriber = headrace("subscribe", "pi", "--from-start", "--json")
    time.sleep(0.5)
    subscriber.terminate()
    items = map(json.loads, subscriber.communicate()[0].splitlines())
    return {item["job"]: float(item["value"]) for item in items}


def handler_cpu_seconds(job: str) -> float:
    stages = json.loads(finish(headrace("status", job, "--json")))["stages"]
    return sum(w["handler_cpu_seconds"] for stage in stages for w in stage.get("workers", []))


def read_journal(count: int) -> None:
    source = ("--from", "map:points", "--start", "oldest", "--count", count)
    cpu_before, started = process_tree.cpu_seconds_so_far(), time.monotonic()
    pi1 = headrace("submit", "--wait", "-n", "pi1", "pi1", *source)
    pi2 = headrace("submit", "--wait", "-n", "pi2", "pi2", *source, "--workers", WORKERS)
    finish(pi1)
    finish(pi2)
    print("figure wall_seconds", time.monotonic() - started)
    cpu_seconds = process_tree.cpu_seconds_so_far() - cpu_before
    print("figure cpu_seconds", cpu_seconds)
    print("figure handler_share_of_cpu", handler_cpu_seconds("pi2") / cpu_seconds)


def main(count: int) -> None:
    process_tree.adopt_orphans()
    os.environ["HEADRACE_HOME"] = str(Path("home").resolve())
    subprocess.run([paths.HEADRACE, "start", "--detach"], stdout=sys.stderr, check=True)
    try:
        finish(headrace("submit", "--wait", "points", "--count", count, "--keep", count))
        read_journal(count)
        estimates = list(last_estimates().values())
    finally:
        finish(headrace("stop"))
    if len(estimates) != 2 or estimates[0] != estimates[1]:
        sys.exit(f"Pi1 and Pi2 should end on the same estimate, and ended on {estimates}")
    print("result", estimates[0])


if __name__ == "__main__":
    main(int(sys.argv[1]))
