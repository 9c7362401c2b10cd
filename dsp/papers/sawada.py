"""Sawada, Araki and Makino, "Underdetermined convolutive blind source separation via frequency
bin-wise clustering and permutation alignment", with the settings of Chen et al."""

import numpy as np

from dsp.options import Options
from dsp.papers.primitives.blocks import bin_groups
from dsp.papers.primitives.mixing_vectors import fit_lines, line_features, line_weights
from dsp.papers.primitives.permutations import aligned_orders, reordered
from dsp.papers.primitives.posteriors import to_posteriors
from dsp.papers.primitives.whole import Mixture, separate_whole
from dsp.progress import Progress
from dsp.separation import Recording, Separation, Tracks

_SEED = 0
_FIRST_VARIANCE = 0.1
_CLUSTERING_SHARE = 0.8


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    return separate_whole(recording, tracks, options, progress, _unmix)


def _unmix(mixture: Mixture, options: Options, progress: Progress) -> np.ndarray:
    """The pressure's spectrum under each talker's soft mask, shaped (talkers, bins, frames)."""
    inputs, pressure, hertz, talkers = mixture
    iterations = options.parameter("iterations")
    rng = np.random.default_rng(_SEED)
    shares = np.empty((len(pressure), talkers, pressure.shape[1]), np.float32)
    for group in bin_groups(*pressure.shape):
        shares[group] = _cluster(inputs[:, group], talkers, iterations, rng)
        progress(_CLUSTERING_SHARE * group.stop / len(pressure))
    return reordered(shares, aligned_orders(shares, hertz)).swapaxes(0, 1) * pressure


def _cluster(inputs: np.ndarray, talkers: int, iterations: int, rng: np.random.Generator) -> np.ndarray:
    """EM at each frequency, giving posteriors (bins, talkers, frames) in no common order."""
    features = line_features(inputs)
    weights = line_weights(_first_lines(features, np.abs(inputs).sum(axis=0), talkers, rng), _FIRST_VARIANCE)
    log_priors = np.zeros((len(features), talkers, 1), np.float32)
    for _ in range(iterations):
        posteriors = to_posteriors(weights @ features + log_priors, axis=1)
        weights = fit_lines(posteriors @ features.mT)
        log_priors = np.log(posteriors.sum(axis=-1, keepdims=True))
    return posteriors


def _first_lines(features: np.ndarray, levels: np.ndarray, talkers: int, rng: np.random.Generator) -> np.ndarray:
    """Random observations as first centroids, favouring loud ones that are far from those already drawn."""
    lines, distances = [], np.ones_like(levels)
    for _ in range(talkers):
        drawn = np.argmax(levels * np.square(distances) / rng.exponential(size=levels.shape), axis=1)
        lines.append(features[np.arange(len(features)), :, drawn])
        distances = np.minimum(distances, 1 - (lines[-1][:, None] @ features)[:, 0])
    return np.stack(lines, axis=1)
