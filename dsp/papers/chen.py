"""Chen, Wang, Wang, Zhong and Alinaghi, "Reverberant speech separation with probabilistic
time-frequency masking for B-format recordings". Numbers in brackets are its equations."""

from functools import partial

import numpy as np

from dsp.options import Options
from dsp.papers.primitives import von_mises
from dsp.papers.primitives.bearings import TINY, X, Y, intensity_bearings, towards, unit
from dsp.papers.primitives.blocks import bin_groups
from dsp.papers.primitives.masking import separate_by_masks
from dsp.papers.primitives.mixing_vectors import fit_lines, line_features
from dsp.papers.primitives.posteriors import to_posteriors
from dsp.progress import Progress
from dsp.separation import Recording, Separation, Tracks

# Rows of the features. The first three are zero where a direction is unreliable.
_BEARING, _TRUSTED, _LINE, _ONE = slice(0, 2), 2, slice(3, 7), 7


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    configured = partial(
        masks,
        iterations=options.parameter("iterations"),
        beamwidth_deg=options.parameter("beamwidth_deg"),
        reliable_deg=options.reliable_deg,
    )
    return separate_by_masks(recording, tracks, options, progress, configured)


def masks(
    spectra: np.ndarray, azimuths_deg: np.ndarray, *, iterations: int, beamwidth_deg: float, reliable_deg: float | None
) -> np.ndarray:
    """Algorithm 1 on AmbiX spectra: soft masks (talkers, bins, frames). `reliable_deg` is β, or None for no rule."""
    groups = (spectra[:, group] for group in bin_groups(*spectra.shape[1:]))
    fitted = [_fit(group, azimuths_deg, iterations, beamwidth_deg, reliable_deg) for group in groups]
    return np.concatenate(fitted).swapaxes(0, 1)


def _fit(
    spectra: np.ndarray, azimuths_deg: np.ndarray, iterations: int, beamwidth_deg: float, reliable_deg: float | None
) -> np.ndarray:
    """EM at each frequency, giving (bins, talkers, frames).

    The log of (19) is linear in the features, and the M-step needs only their weighted sums.
    """
    _, bins, frames = spectra.shape
    bearings = intensity_bearings(spectra)
    directions = np.stack([bearings.real, bearings.imag, bearings != 0], axis=1)
    features = np.concatenate([directions, line_features(spectra[[X, Y]]), np.ones((bins, 1, frames), np.float32)], 1)

    # The first round knows only the histogram's peaks, which puts the talkers in one order at every frequency.
    weights = np.zeros((bins, len(azimuths_deg), features.shape[1]), np.float32)
    means = np.tile(towards(azimuths_deg), (bins, 1))
    concentrations = np.full(means.shape, von_mises.beam_concentration(beamwidth_deg))
    for _ in range(iterations):
        mean_vectors = np.stack([means.real, means.imag], axis=-1)
        if reliable_deg is not None:
            trusted = von_mises.reliable(mean_vectors @ directions[:, _BEARING], reliable_deg, axis=1)
            np.multiply(directions, trusted, out=features[:, : _TRUSTED + 1])
        weights[..., _BEARING] = concentrations[..., None] * mean_vectors
        weights[..., _TRUSTED] = -von_mises.log_scale(concentrations)
        posteriors = to_posteriors(weights @ features, axis=1)  # (19), (27)

        sums = posteriors @ features.mT
        resultants = (sums[..., 0] + 1j * sums[..., 1]) / (sums[..., _TRUSTED] + TINY)
        means = unit(resultants)  # (22)
        concentrations = von_mises.fitted_concentration(np.abs(resultants))  # (23)
        weights[..., _LINE] = fit_lines(sums[..., _LINE])  # (20), (21)
        weights[..., _ONE] = np.log(sums[..., _ONE] / frames)  # (24)
    return posteriors
