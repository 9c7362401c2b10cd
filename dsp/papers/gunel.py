"""Günel, Hacıhabiboğlu and Kondoz, "Acoustic source separation of convolutive mixtures based on
intensity vector statistics", as Chen et al. give it in their (10) to (13)."""

from functools import partial

import numpy as np

from dsp.options import Options
from dsp.papers.primitives import von_mises
from dsp.papers.primitives.bearings import alignment, intensity_bearings, power, towards
from dsp.papers.primitives.masking import separate_by_masks
from dsp.papers.primitives.posteriors import to_posteriors
from dsp.progress import Progress
from dsp.separation import Recording, Separation, Tracks

_CONCENTRATIONS = von_mises.beam_concentration(np.arange(10, 181, 10))
_CELLS = 72
_SWEEPS = 3


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    return separate_by_masks(recording, tracks, options, progress, partial(masks, reliable_deg=options.reliable_deg))


def masks(spectra: np.ndarray, azimuths_deg: np.ndarray, *, reliable_deg: float | None) -> np.ndarray:
    """Soft masks (talkers, bins, frames) from AmbiX spectra."""
    bearings = intensity_bearings(spectra)
    concentrations = fit_concentrations(bearings, power(spectra[0]), azimuths_deg).astype(np.float32)[:, None, None]
    cosines = alignment(bearings, azimuths_deg)
    shares = to_posteriors(concentrations * cosines - von_mises.log_scale(concentrations), axis=0)
    return von_mises.even_where_unreliable(shares, cosines, reliable_deg)


def fit_concentrations(bearings: np.ndarray, weights: np.ndarray, azimuths_deg: np.ndarray) -> np.ndarray:
    """For each talker, the concentration of the beamwidth from 10° to 180° that best fits the histogram.

    Bins count by their `weights`. The fitted curve has one von Mises density for each talker and a flat
    one for the room, all with the same weight.
    """
    histogram, edges = np.histogram(np.angle(bearings, deg=True), _CELLS, (-180, 180), weights=weights)
    histogram = histogram * _CELLS / (2 * np.pi * histogram.sum() or 1)
    cosines = alignment(towards(edges[:-1] + 180 / _CELLS)[None], azimuths_deg)
    curves = np.exp(_CONCENTRATIONS[:, None] * cosines - von_mises.log_scale(_CONCENTRATIONS)[:, None])
    wanted = (len(azimuths_deg) + 1) * histogram - 1 / (2 * np.pi)

    talkers = np.arange(len(azimuths_deg))
    chosen = np.full(len(talkers), np.argmin(np.square(wanted - curves.sum(axis=0)).sum(axis=1)))
    for talker in np.tile(talkers, _SWEEPS):
        others = np.delete(curves[talkers, chosen], talker, axis=0).sum(axis=0)
        chosen[talker] = np.argmin(np.square(wanted - others - curves[talker]).sum(axis=1))
    return _CONCENTRATIONS[chosen]
