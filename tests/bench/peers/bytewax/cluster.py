"""Runs a dataflow on several processes and sums its partial results."""

import multiprocessing
import sys
import time
from collections.abc import Callable

import bytewax.operators as op
from bytewax.connectors.stdio import StdOutSink
from bytewax.dataflow import Dataflow, Stream
from bytewax.testing import cluster_main

from bench import WORKERS

Tally = tuple[int, int]


def print_total(tallies: Stream[Tally], answer: Callable[[int, int], float]) -> None:
    keyed = op.key_on("key", tallies, lambda _: "all")
    total = op.reduce_final("sum", keyed, lambda a, b: (a[0] + b[0], a[1] + b[1]))
    op.output("print", op.map("answer", total, lambda t: f"result {answer(*t[1])}"), StdOutSink())


def run(flow: Dataflow) -> None:
    addresses = [f"127.0.0.1:{2101 + index}" for index in range(WORKERS)]
    processes = [
        multiprocessing.get_context("fork").Process(target=cluster_main, args=(flow, addresses, i))
        for i in range(WORKERS)
    ]
    for process in processes:
        process.start()
        time.sleep(0.05)  # A process that finds its predecessor not listening waits far longer.
    for process in processes:
        process.join()
    sys.exit(any(process.exitcode for process in processes))
