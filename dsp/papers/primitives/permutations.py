"""Sawada's permutation alignment: a talker's share rises and falls together at all frequencies."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from dsp.papers.primitives.bearings import TINY

_STARTS, _MOST_ROUNDS = 8, 20
# Fricatives take turns with vowels, so the higher bins would pull the centroids towards other talkers' vowels.
_VOWEL_BAND_HZ = (200, 3500)
_NEIGHBOURS = 3


def aligned_orders(shares: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """For `shares` (bins, talkers, frames), the order (bins, talkers) that makes each row the same talker's."""
    courses = _standardised(shares)
    vowels = courses[slice(*np.searchsorted(hertz, _VOWEL_BAND_HZ))]
    starts = vowels[np.linspace(0, len(vowels) - 1, _STARTS).astype(int)]
    centroids, _ = max((_fit_centroids(vowels, start) for start in starts), key=lambda fit: fit[1])
    return _align_to_related_bins(courses, _orders_by(centroids, courses))


def reordered(values: np.ndarray, orders: np.ndarray) -> np.ndarray:
    return values[np.arange(len(orders))[:, None], orders]


def _fit_centroids(courses: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, float]:
    """The global step: each talker's mean course over the bins, and how well the bins match it."""
    fit = -np.inf
    for _ in range(_MOST_ROUNDS):
        sums = reordered(courses, _orders_by(centroids, courses)).sum(axis=0)
        centroids, before, fit = _standardised(sums), fit, float(np.linalg.norm(sums, axis=1).sum())
        if fit <= before * 1.001:
            break
    return centroids, fit


def _orders_by(centroids: np.ndarray, courses: np.ndarray) -> np.ndarray:
    return np.array([_best_order(likeness) for likeness in centroids @ courses.mT])


def _align_to_related_bins(courses: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """The local step: match each bin to its neighbours and to those an octave away."""
    aligned, orders = reordered(courses, orders), orders.copy()
    related = [_related_bins(index, len(courses)) for index in range(len(courses))]
    for _ in range(_MOST_ROUNDS):
        before = orders.copy()
        for index, course in enumerate(courses):
            orders[index] = _best_order(aligned[related[index]].sum(axis=0) @ course.T)
            aligned[index] = course[orders[index]]
        if np.array_equal(orders, before):
            break
    return orders


def _related_bins(index: int, bins: int) -> list[int]:
    octaves = (centre + step for centre in (index // 2, 2 * index) for step in (-1, 0, 1))
    near = {*range(index - _NEIGHBOURS, index + _NEIGHBOURS + 1), *octaves}
    return sorted(other for other in near if other != index and 0 <= other < bins)


def _best_order(likeness: np.ndarray) -> np.ndarray:
    return linear_sum_assignment(likeness, maximize=True)[1]


def _standardised(values: np.ndarray) -> np.ndarray:
    """Rows whose products are correlation coefficients."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + TINY)
