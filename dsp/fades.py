"""Gains that let stretches of a signal through, with linear fades."""

import numpy as np

SOFT_EDGE_S = 0.3
"""A track is open this long around each of its segments, for the soft edges of words."""


def opened(stretches: np.ndarray, start: int, stop: int, *, rate: int, fade_s: float) -> np.ndarray:
    """The gain from sample `start` to `stop`, for `stretches` of seconds shaped (count, 2), which may be endless.

    Each fade is centred on its edge, so the gains of stretches that meet add up to one.
    """
    gain, fade = np.zeros(stop - start, np.float32), fade_s * rate
    edges = np.clip(stretches * rate - start, -fade, len(gain) + fade)
    for first, last in edges[(edges[:, 1] > -fade / 2) & (edges[:, 0] < len(gain) + fade / 2)]:
        if first <= -fade / 2 and last >= len(gain) + fade / 2:
            gain += 1
            continue
        near = np.arange(max(int(first - fade), 0), min(int(last + fade), len(gain)))
        rise, fall = (np.clip((near - edge) / fade + 0.5, 0, 1) for edge in (first, last))
        gain[near] += rise - fall
    return gain
