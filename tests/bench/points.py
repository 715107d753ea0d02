"""The input of every benchmark: the SplitMix64 sequence behind Headrace's `random:` source."""

from collections.abc import Iterator

import numpy as np

SEED = 1
FEATURES = 20

# Small enough that a chunk and its temporaries stay in the CPU's cache.
CHUNK = 16_000


def hashes(start: int, stop: int) -> np.ndarray:
    """Returns the 64 random bits of items `start` to `stop`."""
    z = np.arange(start + 1, stop + 1, dtype=np.uint64)
    z *= np.uint64(0x9E3779B97F4A7C15)
    z += np.uint64(SEED)
    z ^= z >> np.uint64(30)
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return z


def columns(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns x, from each hash's high half, and y, from its low half, both in [-1, 1)."""
    halves = hashes(start, stop).astype("<u8", copy=False).view("<i4")
    x, y = halves[1::2].astype(np.float64), halves[::2].astype(np.float64)
    x *= 2.0**-31
    y *= 2.0**-31
    return x, y


def strings(start: int, stop: int) -> list[str]:
    x, y = columns(start, stop)
    return [f"{a!r},{b!r}" for a, b in zip(x.tolist(), y.tolist(), strict=True)]


def features(start: int, stop: int) -> np.ndarray:
    """Returns rows `start` to `stop`, each the x of `FEATURES` consecutive points."""
    x, _ = columns(start * FEATURES, stop * FEATURES)
    return x.reshape(-1, FEATURES)


def spans(count: int, size: int = CHUNK) -> Iterator[tuple[int, int]]:
    """Cuts `count` items into (start, stop) pairs of at most `size`."""
    return ((start, min(start + size, count)) for start in range(0, count, size))
