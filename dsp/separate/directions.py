"""The cells of a DOA histogram: a ring of azimuths, and one cell for straight below, whose azimuth is NaN."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from dsp.arrays import angle_between, unit_vectors
from dsp.smoothing import bell

CELL_DEG = 3
AZIMUTHS_DEG = np.append(np.arange(0.0, 360, CELL_DEG), np.nan)
BELOW = len(AZIMUTHS_DEG) - 1
PEAK_BLUR_DEG = 6.0


def apart_deg(first_deg: ArrayLike, second_deg: ArrayLike) -> np.ndarray:
    """The angle between two cells' directions. Straight below is a right angle from every azimuth."""
    angles = angle_between(first_deg, second_deg)
    return np.where(np.isnan(angles), 90.0 * (np.isnan(first_deg) ^ np.isnan(second_deg)), angles)


def signed_deg(difference_deg: ArrayLike) -> np.ndarray:
    """A difference of azimuths as -180 to 180 degrees, and 0 where one is straight below."""
    angles = np.add(difference_deg, 180) % 360 - 180
    return np.where(np.isnan(angles), 0, angles)


def cell_of(azimuth_deg: ArrayLike) -> np.ndarray:
    return np.nan_to_num(np.round(np.divide(azimuth_deg, CELL_DEG)) % BELOW, nan=BELOW).astype(int)


def pointing(azimuth_deg: ArrayLike, elevation_deg: ArrayLike) -> np.ndarray:
    """Unit vectors shaped (..., 3)."""
    return unit_vectors(np.nan_to_num(azimuth_deg), np.where(np.isnan(azimuth_deg), -90, elevation_deg))


def peak_deg(histogram: np.ndarray, prior: ArrayLike = 1.0) -> float:
    """The azimuth of the highest peak after weighting by `prior`, finer than a cell."""
    top = int((histogram @ blur(PEAK_BLUR_DEG) * prior).argmax())
    if top == BELOW:
        return np.nan
    offsets, shift = signed_deg(AZIMUTHS_DEG[:BELOW] - AZIMUTHS_DEG[top]), 0.0
    for _ in range(4):
        close = histogram[:BELOW] * bell(offsets - shift, PEAK_BLUR_DEG)
        shift = float(close @ offsets / (close.sum() + 1e-20))
    return float((AZIMUTHS_DEG[top] + shift) % 360)


@lru_cache
def blur(width_deg: float) -> np.ndarray:
    """The matrix that spreads each cell's votes to its neighbours."""
    weights = bell(apart_deg(AZIMUTHS_DEG[:, None], AZIMUTHS_DEG), width_deg)
    # Denormal numbers would slow every product down.
    return (np.where(weights > 1e-4, weights, 0) / weights[0].sum()).astype(np.float32)
