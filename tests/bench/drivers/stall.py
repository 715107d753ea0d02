"""Watches the memory of a job whose handler never returns. Argument: a file of lines."""

import sys
import time

from bench import WORKERS, paths, process_tree
from bench.drivers import member

EARLY_SECONDS = 1
LATE_SECONDS = 5


def main(file: str) -> None:
    with member.running():
        ends = ("--from", f"file:{file}", "--to", "topic:out")
        stage = ("--handler", paths.HANDLERS / "slow.py", "--function", "stall", "--timeout", 0)
        job = member.call("submit", "python-map", *ends, *stage, "--workers", WORKERS).strip()
        member.await_status(job, lambda now: any(w["call_seconds"] for w in member.workers(now)))
        stalled = time.monotonic()
        for seconds in (EARLY_SECONDS, LATE_SECONDS):
            time.sleep(max(0, stalled + seconds - time.monotonic()))
            print(f"figure MiB after {seconds} s", process_tree.memory_bytes() / 2**20)
        now = member.status(job)
        member.call("cancel", job)
    print("figure items read", now["stages"][0]["items_out"])
    print("result", sum(worker["items"] for worker in member.workers(now)))


if __name__ == "__main__":
    main(sys.argv[1])
