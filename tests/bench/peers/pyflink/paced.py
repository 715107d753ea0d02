"""Latency in thread mode, where an item passes through Python without waiting for a bundle."""

import sys

from identity import handle
from pyflink.common import Types
from pyflink.datastream import DataStream

from bench.peers.pyflink import session


def main(count: int, rate: int) -> None:
    streams = session.environment(1, {"python.execution-mode": "thread"})
    numbers = session.numbers(streams, count)
    times = DataStream(session.java_stages().pace(numbers._j_data_stream, rate))
    times.map(lambda due: f"result {handle([due])[0]}", Types.STRING()).print()
    streams.execute()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
