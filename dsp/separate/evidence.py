"""What a fitted block says about each of its supposed talkers."""

from dataclasses import dataclass

import numpy as np

from dsp.separate.band import Band
from dsp.separate.kernels.lanes import WIDTH
from dsp.separate.votes import MOMENT_FRAMES, Votes
from dsp.smoothing import moving_sum

# A talker starts to own a bin at this share of its power.
_OWNING_SHARE = 0.6
_GROUP_BINS, _LOWEST_GROUP = 8, 2
_SYLLABLES_FRAMES = 25
_COMPLEMENT_BINS, _COMPLEMENT_WEIGHT = 16, 0.3
# With fewer onsets than about this, even a whole voice leaves many bands without a vote.
_BAND_FILLING_ONSETS = 300


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each talker."""

    owned: np.ndarray
    """How far it owns each vote, 0 to 1."""
    onsets: np.ndarray
    """The rises in the votes that it owns, summed."""
    likeness: np.ndarray
    """How much it and each other talker are like two parts of one voice: near 0 for two people, often 0.6 for one."""
    dominance: np.ndarray
    """By frame, the votes that it holds against each other source in that moment. Leakage never holds many."""
    above_noise_db: np.ndarray
    """How far its votes stand above their frequencies' floor, on average. Steady noise stays near it."""


def weigh(band: Band, votes: Votes, spectra: np.ndarray) -> Evidence:
    """`spectra` are the band's separated talkers."""
    metric = votes.views.conj().swapaxes(1, 2) @ votes.views
    gains = np.einsum("fij,fnji->nf", metric.astype(np.complex64), band.covariances()).real
    powers = band.powers[votes.bins // WIDTH, votes.frames, :, votes.bins % WIDTH].T * gains[:, votes.bins]
    shares = powers[:-1] / (powers.sum(axis=0) + np.float32(1e-30))
    owned = np.maximum(shares - _OWNING_SHARE, 0) / (1 - _OWNING_SHARE)
    by_frame = np.column_stack([np.bincount(votes.frames, own * votes.weights, band.frames) for own in owned])
    held = moving_sum(by_frame, MOMENT_FRAMES)[..., None]
    rivals = held.swapaxes(1, 2) * (1 - np.eye(len(owned)))
    dominance = np.moveaxis(held * held / (held + rivals + 1e-9), 0, -1)
    above_noise_db = owned @ (votes.weights * votes.above_noise_db) / (by_frame.sum(axis=0) + 1e-9)
    onsets = owned @ votes.rises
    likeness = _envelope_correlation(spectra) + _COMPLEMENT_WEIGHT * _complement(votes, owned, onsets)
    return Evidence(owned, onsets, likeness, dominance, above_noise_db)


def _complement(votes: Votes, owned: np.ndarray, onsets: np.ndarray) -> np.ndarray:
    """How far two talkers' votes lie at different frequencies, 0 to 1.

    Walls and real microphones turn one voice's direction by frequency, and each part then owns its own bands.
    """
    by_band = np.array([np.bincount(votes.bins // _COMPLEMENT_BINS, own * votes.weights, 1) for own in owned])
    roots = np.sqrt(by_band / (by_band.sum(axis=1, keepdims=True) + 1e-9))
    fewer = np.minimum.outer(onsets, onsets)
    return (1 - roots @ roots.T) * fewer / (fewer + _BAND_FILLING_ONSETS)


def _envelope_correlation(spectra: np.ndarray) -> np.ndarray:
    parts = spectra.view(np.float32).reshape(*spectra.shape[:2], -1, 2 * _GROUP_BINS)
    powers = np.einsum("ntgk,ntgk->tng", parts, parts)[..., _LOWEST_GROUP:]
    envelopes = np.sqrt(powers / (powers.mean(axis=0) + np.float32(1e-30)))
    # Without the slow trend, two people who merely talk at the same time are not alike.
    envelopes -= moving_sum(moving_sum(envelopes, 5), _SYLLABLES_FRAMES - 4) / (5 * (_SYLLABLES_FRAMES - 4))
    flat = envelopes.swapaxes(0, 1).reshape(len(spectra), -1)
    flat /= np.linalg.norm(flat, axis=1, keepdims=True) + np.float32(1e-30)
    return flat @ flat.T
