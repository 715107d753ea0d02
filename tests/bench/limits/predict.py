"""The model's own `predict` on ready-made matrices, at the batch size that suits it best."""

import functools
import itertools
import sys

import numpy as np
from score import MODEL

from bench import WORKERS, points
from bench.limits import bare_loop

BATCH_SIZES = [2**power for power in range(12, 19)]


def work(count: int, batch_size: int, index: int) -> bare_loop.Share:
    spans = itertools.islice(points.spans(count, batch_size), index, None, WORKERS)
    matrices = (points.features(*span) for span in spans)
    return bare_loop.timed(MODEL.predict, matrices, lambda labels: int(labels.sum()))


def best_batch_size() -> int:
    rows = points.features(0, max(BATCH_SIZES))

    def seconds(size: int) -> float:
        batches = np.split(rows, len(rows) // size)
        return min(bare_loop.timed(MODEL.predict, batches, len).cpu_seconds for _ in range(3))

    return min(BATCH_SIZES, key=seconds)


def main(task: str, *arguments: str) -> None:
    if task == "tune":
        print("result", best_batch_size())
    else:
        count, batch_size = map(int, arguments)
        print("figure batch size", batch_size)
        print("result", bare_loop.on_all_cores(functools.partial(work, count, batch_size)))


if __name__ == "__main__":
    main(*sys.argv[1:])
