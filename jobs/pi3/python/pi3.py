"""Counts a batch's points in the unit circle, and all its points."""

import numpy as np
from numpy.typing import NDArray


def count(x: NDArray[np.float64], y: NDArray[np.float64]) -> tuple[int, int]:
    return int(np.count_nonzero(x * x + y * y <= 1)), len(x)
