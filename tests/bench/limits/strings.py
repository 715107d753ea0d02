"""Pi2's handler in a bare loop.

Arguments: the folder of points, how many it holds, and jobs whose handlers get each batch too.
"""

import functools
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

import pi2

from bench import WORKERS, points
from bench.limits import bare_loop

BATCH = 1000


def batches(files: list[Path]) -> Iterator[list[str]]:
    for file in files:
        lines = file.read_text().splitlines()
        yield from (lines[start:stop] for start, stop in points.spans(len(lines), BATCH))


def work(folder: Path, other_jobs: list[str], index: int) -> bare_loop.Share:
    others = [importlib.import_module(job).handle for job in other_jobs]

    def handle(batch: list[str]) -> list[str]:
        for other in others:
            other(batch)
        return pi2.handle(batch)

    files = sorted(folder.iterdir())[index::WORKERS]
    return bare_loop.timed(handle, batches(files), lambda verdicts: verdicts.count("1"))


if __name__ == "__main__":
    inside = bare_loop.on_all_cores(functools.partial(work, Path(sys.argv[1]), sys.argv[3:]))
    print("result", 4 * inside / int(sys.argv[2]))
