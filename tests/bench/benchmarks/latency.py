"""Latency through a Python stage, from each item's scheduled time to its line on stdout.

Counting from the schedule charges a stall to every item that it delays. The first part of the
items is left out as warm-up.
"""

import functools
import subprocess

import numpy as np
import psutil

from bench import contest, headrace, measure, paths
from bench.contest import Contender, Settings
from bench.measure import Command, RunError
from bench.peers.bytewax import runner as bytewax
from bench.peers.jet import runner as jet
from bench.peers.pathway import runner as pathway
from bench.peers.pyflink import runner as pyflink
from bench.results import Role, Table, Target

RATE = 10_000
ITEMS = 100_000
WARM_UP_SHARE = 0.5
PERCENTILES = {f"p{rank} ms": rank for rank in (50, 90, 99, 99.9, 99.99)}
ROUND_TRIP = "Bare gRPC round trip"
PEERS = (jet, pyflink, bytewax, pathway)


def on_headrace(guarantee: tuple[str, ...], count: int) -> Command:
    options = ("--rate", RATE, "--count", count, "--handler", paths.HANDLERS / "identity.py")
    return headrace.run(*guarantee, headrace.bench_job("latency"), *options)


def round_trip(_: int) -> Command:
    return Command([headrace.bench_job("grpc_round_trip")])


CONTENDERS = [
    Contender(
        "Headrace, at-least-once",
        Role.HEADRACE,
        functools.partial(on_headrace, headrace.AT_LEAST_ONCE),
        ITEMS,
    ),
    Contender("Headrace, exactly-once", Role.HEADRACE, functools.partial(on_headrace, ()), ITEMS),
    Contender(ROUND_TRIP, Role.LIMIT, round_trip, 0),
    *(
        Contender(p.NAME, Role.PEER, functools.partial(p.latency, rate=RATE), ITEMS, once=True)
        for p in PEERS
    ),
]

TARGETS = [
    Target("p99 ms", ROUND_TRIP, at_most=20, other_metric="p50 ms"),
    *(Target("p99 ms", peer.NAME, at_most=1) for peer in PEERS),
]


def percentiles(command: Command, items: int) -> contest.Figures:
    stream = measure.run(command, watch_memory=False)
    if len(stream.results) != items or len(set(stream.results)) != items:
        raise RunError(f"it printed {len(stream.results)} items for {items} different ones")
    scheduled_ns = np.array([int(result) for result in stream.results])
    milliseconds = (np.array(stream.received_ns) - scheduled_ns) / 1e6
    warm = milliseconds[np.argsort(scheduled_ns)][int(items * WARM_UP_SHARE) :]
    return {name: float(np.percentile(warm, p)) for name, p in PERCENTILES.items()}


def median_round_trip(command: Command) -> contest.Figures:
    probe = subprocess.run(command.arguments, capture_output=True, text=True)
    if probe.returncode != 0:
        raise RunError(probe.stderr or f"it exited with status {probe.returncode}")
    return {"p50 ms": float(probe.stdout) / 1e6}


def trial(contender: Contender, items: int) -> contest.Figures:
    command = contender.command(items)
    if contender.name == ROUND_TRIP:
        return median_round_trip(command)
    stolen = psutil.cpu_times().steal
    figures = percentiles(command, items)
    return figures | {"stolen s": psutil.cpu_times().steal - stolen}


def run(settings: Settings) -> Table:
    rows = contest.repeated(CONTENDERS, settings, trial)
    return Table.of(f"Latency at {RATE:,} items/s", "p99 ms", rows, TARGETS)
