"""Prints where the workers of Python stages spend their time, for `headrace profile`.

Time is that of the clock, on the thread that calls the handler, so a wait counts as work does.
"""

from __future__ import annotations

import argparse
import sys

import stage_report
import stage_sampler
from stage_report import Stage
from stage_sampler import ProfileError
from stage_samples import sample_of
from stage_sources import Sources


def workers_of_stage(word: str) -> tuple[str, list[int]]:
    name, _, pids = word.rpartition("=")
    return name, [int(pid) for pid in pids.split(",")]


def profile(workers: list[tuple[str, list[int]]], seconds: float, format: str) -> str:
    everyone = list(dict.fromkeys(pid for _, pids in workers for pid in pids))
    sources = Sources(everyone)
    recordings = stage_sampler.record(everyone, seconds)
    if not any(each.stacks for each in recordings.values()):
        raise ProfileError(recordings[everyone[0]].trouble)
    stages = [
        Stage(
            name,
            len(pids),
            [sample_of(stack) for pid in pids for stack in recordings[pid].stacks],
            [recordings[pid].trouble for pid in pids if recordings[pid].trouble],
        )
        for name, pids in workers
    ]
    if format == "speedscope":
        return stage_report.speedscope(stages, seconds)
    return stage_report.text(stages, seconds, sources)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--format", choices=["text", "speedscope"], default="text")
    parser.add_argument("stages", nargs="+", type=workers_of_stage, metavar="STAGE=PID[,PID...]")
    given = parser.parse_args()
    try:
        report = profile(given.stages, given.seconds, given.format)
    except (ProfileError, OSError) as error:
        sys.exit(str(error))
    sys.stdout.buffer.write(f"{report}\n".encode(errors="backslashreplace"))


if __name__ == "__main__":
    main()
