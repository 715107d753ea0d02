"""A steady stream for the peers whose sources are written in Python."""

import time
from collections.abc import Iterator


def due_batches(count: int, rate: int) -> Iterator[list[str]]:
    """Sleeps until an item is due, then yields the scheduled times of all that are."""
    start = time.monotonic_ns()
    sent = 0
    while sent < count:
        early_ns = start + sent * 10**9 // rate - time.monotonic_ns()
        if early_ns > 0:
            time.sleep(early_ns / 1e9)
        due = min(count, max(sent, (time.monotonic_ns() - start) * rate // 10**9) + 1)
        yield [str(start + n * 10**9 // rate) for n in range(sent, due)]
        sent = due
