"""Latency on one worker. The source sleeps itself, as Bytewax rests after an empty batch."""

import sys

import bytewax.operators as op
from bytewax.connectors.stdio import StdOutSink
from bytewax.dataflow import Dataflow
from bytewax.inputs import DynamicSource, StatelessSourcePartition
from bytewax.testing import run_main
from identity import handle

from bench.peers.schedule import due_batches


class Partition(StatelessSourcePartition[str]):
    def __init__(self, count: int, rate: int) -> None:
        self._batches = due_batches(count, rate)

    def next_batch(self) -> list[str]:
        return next(self._batches)


class Schedule(DynamicSource[str]):
    def __init__(self, count: int, rate: int) -> None:
        self._count, self._rate = count, rate

    def build(self, step_id: str, worker_index: int, worker_count: int) -> Partition:
        return Partition(self._count, self._rate)


def main(count: int, rate: int) -> None:
    flow = Dataflow("latency")
    times = op.flat_map_batch("handle", op.input("times", flow, Schedule(count, rate)), handle)
    op.output("print", op.map("format", times, "result {}".format), StdOutSink())
    run_main(flow)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
