"""Pi2's handler in a bare loop. Arguments: the folder of points, and how many it holds."""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from pi2 import handle

from bench import WORKERS, points
from bench.limits import bare_loop

BATCH = 1000


def batches(files: list[Path]) -> Iterator[list[str]]:
    for file in files:
        lines = file.read_text().splitlines()
        yield from (lines[start:stop] for start, stop in points.spans(len(lines), BATCH))


def work(folder: Path, index: int) -> bare_loop.Share:
    files = sorted(folder.iterdir())[index::WORKERS]
    return bare_loop.timed(handle, batches(files), lambda verdicts: verdicts.count("1"))


if __name__ == "__main__":
    inside = bare_loop.on_all_cores(functools.partial(work, Path(sys.argv[1])))
    print("result", 4 * inside / int(sys.argv[2]))
