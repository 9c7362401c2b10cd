"""Smoothing without scipy.ndimage, whose import would cost a short job more than the work."""

import numpy as np


def moving_sum(values: np.ndarray, length: int) -> np.ndarray:
    """Sums over an odd `length` of neighbours along the first axis."""
    sums = values.copy()
    for shift in range(1, length // 2 + 1):
        sums[shift:] += values[:-shift]
        sums[:-shift] += values[shift:]
    return sums


def bell(offsets: np.ndarray, width: float) -> np.ndarray:
    """A Gaussian with the height 1 and the standard deviation `width`."""
    return np.exp(-0.5 * (offsets / width) ** 2)


def runs(marks: np.ndarray, gap: float = 0) -> np.ndarray:
    """Where `marks` is true, as starts and stops shaped (count, 2), with gaps up to `gap` bridged."""
    return joined(np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2), gap)


def joined(stretches: np.ndarray, gap: float = 0) -> np.ndarray:
    """Starts and stops, sorted, with those that overlap or have at most `gap` between them made one."""
    if not len(stretches):
        return stretches
    stretches = stretches[np.argsort(stretches[:, 0])]
    ends = np.maximum.accumulate(stretches[:, 1])
    breaks = stretches[1:, 0] - ends[:-1] > gap
    return np.column_stack([stretches[np.r_[True, breaks], 0], ends[np.r_[breaks, True]]])
