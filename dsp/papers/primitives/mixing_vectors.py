"""Sawada's model of mixing vectors: each talker is a line through the origin, with Gaussian scatter around it.

Equations are Chen's. An observation x enters only through xxᴴ, which is held as channels² real
features, so that both steps of EM are real matrix products. Bins come first in every array here.
"""

from functools import cache
from math import isqrt

import numpy as np

from dsp.papers.primitives.bearings import TINY, power

# A line through a single observation would have no scatter and an infinite density.
_LEAST_VARIANCE = 1e-4
# Whitening raises no dimension by more than 40 dB, so an empty one stays empty.
_WHITENING_FLOOR = 1e-4


def line_features(spectra: np.ndarray) -> np.ndarray:
    """Normalise, whiten and normalise again spectra (channels, bins, frames). Gives (bins, channels², frames)."""
    return outer_features(_normalised(whitened(_normalised(spectra.swapaxes(0, 1)))))


def whitened(vectors: np.ndarray) -> np.ndarray:
    """The principal components of vectors (bins, channels, frames), strongest last, each scaled to unit energy."""
    values, axes = np.linalg.eigh(vectors @ vectors.conj().mT)
    scales = 1 / np.sqrt(np.maximum(values, _WHITENING_FLOOR * values[:, -1:]) + TINY)
    return (axes * scales[:, None]).conj().mT @ vectors


def outer_features(vectors: np.ndarray) -> np.ndarray:
    """xxᴴ of vectors (..., channels, count) as (..., channels², count). Two of these multiply to |aᴴx|²."""
    rows, columns = np.triu_indices(vectors.shape[-2], 1)
    cross = 2**0.5 * vectors[..., rows, :] * vectors[..., columns, :].conj()
    return np.concatenate([power(vectors), cross.real, cross.imag], axis=-2)


def fit_lines(moments: np.ndarray) -> np.ndarray:
    """(20) and (21). From posterior-weighted sums of features (..., channels²), the weights of `line_weights`."""
    channels = isqrt(moments.shape[-1])
    means = moments / (moments[..., :channels].sum(axis=-1, keepdims=True) + TINY)
    lines = _principal_lines(means.astype(float), channels)
    scatter = (1 - np.sum(lines * means, axis=-1, keepdims=True)) / (channels - 1)
    return line_weights(lines, np.maximum(scatter, _LEAST_VARIANCE))


def line_weights(lines: np.ndarray, variances: np.ndarray | float) -> np.ndarray:
    """Weights whose product with an observation's features is the log of (17), with channels - 1 as exponent."""
    channels = isqrt(lines.shape[-1])
    weights = lines / variances
    # The first features sum to one, so they carry the constant. A silent bin scores zero for everyone.
    weights[..., :channels] -= 1 / variances + (channels - 1) * np.log(np.pi * variances)
    return weights.astype(np.float32)


def _principal_lines(means: np.ndarray, channels: int) -> np.ndarray:
    """The features of each mean's principal eigenvector."""
    if channels == 2:
        # In closed form, as thousands of tiny eigenproblems would cost more than the rest of a round.
        half_identity = np.array([0.5, 0.5, 0, 0])
        excess = means - half_identity
        return half_identity + excess / (2**0.5 * np.linalg.norm(excess, axis=-1, keepdims=True) + TINY)
    matrices = np.tensordot(means, _basis(channels), 1)
    return outer_features(np.linalg.eigh(matrices, UPLO="U")[1][..., -1:])[..., 0]


@cache
def _basis(channels: int) -> np.ndarray:
    """The upper triangle that each feature stands for."""
    cells = np.eye(channels**2).reshape(channels, channels, channels, channels)
    cross = cells[np.triu_indices(channels, 1)] / 2**0.5
    return np.concatenate([cells[np.diag_indices(channels)], cross, 1j * cross])


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / np.sqrt(power(vectors).sum(axis=1, keepdims=True) + TINY))
