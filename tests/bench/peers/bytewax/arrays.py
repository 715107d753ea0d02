"""Pi3 and scoring. Bytewax has no columns, so each item is a set of arrays made by NumPy."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence

import bytewax.operators as op
import numpy as np
from bytewax.dataflow import Dataflow
from bytewax.inputs import DynamicSource, StatelessSourcePartition

from bench import points
from bench.peers.bytewax import cluster

Columns = Sequence[np.ndarray]


class Partition(StatelessSourcePartition[Columns]):
    def __init__(self, chunks: Iterator[Columns]) -> None:
        self._chunks = chunks

    def next_batch(self) -> list[Columns]:
        return [next(self._chunks)]


class Chunks(DynamicSource[Columns]):
    def __init__(self, count: int, make: Callable[[int, int], Columns]) -> None:
        self._count, self._make = count, make

    def build(self, step_id: str, worker_index: int, worker_count: int) -> Partition:
        spans = itertools.islice(points.spans(self._count), worker_index, None, worker_count)
        return Partition(itertools.starmap(self._make, spans))


def pi3(flow: Dataflow, count: int) -> None:
    import pi3 as handler

    chunks = op.input("points", flow, Chunks(count, points.columns))
    tallies = op.map("count", chunks, lambda chunk: tuple(map(int, handler.count(*chunk))))
    cluster.print_total(tallies, lambda inside, total: 4 * inside / total)


def score(flow: Dataflow, count: int) -> None:
    import score as handler

    chunks = op.input("rows", flow, Chunks(count, lambda *span: points.features(*span).T))
    labels = op.map("predict", chunks, lambda chunk: handler.predict(*chunk))
    tallies = op.map("tally", labels, lambda batch: (int(batch.sum()), len(batch)))
    cluster.print_total(tallies, lambda positive, _: positive)


if __name__ == "__main__":
    dataflow = Dataflow("arrays")
    {"pi3": pi3, "score": score}[sys.argv[1]](dataflow, int(sys.argv[2]))
    cluster.run(dataflow)
