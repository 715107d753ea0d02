"""Latency on one worker, with the shortest interval between commits that Pathway takes."""

import sys

import pathway as pw
from identity import handle

from bench.peers.pathway import engine
from bench.peers.schedule import due_batches


class Item(pw.Schema):
    due: str


class Schedule(pw.io.python.ConnectorSubject):
    def __init__(self, count: int, rate: int) -> None:
        super().__init__()
        self._batches = due_batches(count, rate)

    def run(self) -> None:
        for batch in self._batches:
            for due in batch:
                self.next(due=due)

    @property
    def _deletions_enabled(self) -> bool:
        return False


def main(count: int, rate: int) -> None:
    items = pw.io.python.read(Schedule(count, rate), schema=Item, autocommit_duration_ms=1)
    identity = pw.udf(handle, deterministic=True, max_batch_size=4096)
    pw.io.subscribe(
        items.select(due=identity(pw.this.due)),
        on_change=lambda key, row, time, is_addition: sys.stdout.write(f"result {row['due']}\n"),
        on_time_end=lambda time: sys.stdout.flush(),
    )
    engine.run()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
