"""Smoothing without scipy.ndimage, whose import would cost a short job more than the work."""

import numpy as np


def moving_sum(values: np.ndarray, length: int) -> np.ndarray:
    """Sums over an odd `length` of neighbours along the first axis."""
    sums = values.copy()
    for shift in range(1, length // 2 + 1):
        sums[shift:] += values[:-shift]
        sums[:-shift] += values[shift:]
    return sums
