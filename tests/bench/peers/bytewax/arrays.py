"""Pi3 and scoring. Bytewax has no columns, so each item is a span of rows.

One step makes a span's arrays and calls the handler, so they stay in the CPU's cache while the
engine's cost for a batch is shared by many spans.
"""

import itertools
import sys
from collections.abc import Iterator

import bytewax.operators as op
from bytewax.dataflow import Dataflow, Stream
from bytewax.inputs import DynamicSource, StatelessSourcePartition

from bench import points
from bench.peers.bytewax import cluster

SPANS_PER_BATCH = 32

Span = tuple[int, int]


class Partition(StatelessSourcePartition[Span]):
    def __init__(self, spans: Iterator[Span]) -> None:
        self._spans = spans

    def next_batch(self) -> list[Span]:
        first = next(self._spans)  # Its StopIteration ends the input.
        return [first, *itertools.islice(self._spans, SPANS_PER_BATCH - 1)]


class Spans(DynamicSource[Span]):
    def __init__(self, count: int) -> None:
        self._count = count

    def build(self, step_id: str, worker_index: int, worker_count: int) -> Partition:
        spans = points.spans(self._count)
        return Partition(itertools.islice(spans, worker_index, None, worker_count))


def pi3(spans: Stream[Span]) -> None:
    import pi3 as handler

    def tally(span: Span) -> cluster.Tally:
        inside, total = handler.count(*points.columns(*span))
        return int(inside), total

    cluster.print_total(op.map("count", spans, tally), lambda inside, total: 4 * inside / total)


def score(spans: Stream[Span]) -> None:
    import score as handler

    def tally(span: Span) -> cluster.Tally:
        labels = handler.predict(*points.features(*span).T)
        return int(labels.sum()), len(labels)

    cluster.print_total(op.map("predict", spans, tally), lambda positive, _: positive)


if __name__ == "__main__":
    flow = Dataflow("arrays")
    {"pi3": pi3, "score": score}[sys.argv[1]](op.input("spans", flow, Spans(int(sys.argv[2]))))
    cluster.run(flow)
