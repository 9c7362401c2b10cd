"""Measuring a triangle's side from its sound.

Two estimates, each of which falls short in its own case, so the larger counts. The delays of direct sound give the side
times the cosine of the talker's elevation. The coherence of dying sound, which comes from all around, does not depend
on elevation, but needs a room.
"""

import numpy as np

from dsp.arrays import SOUND_SPEED_M_S
from dsp.read.sample import BINS_PER_BAND, SoundSample, coherence

DEFAULT_SIDE_CM = 4.0
# A measured side within these multiples of the assumed one is the same side, measured roughly.
_SAME_SIDE = (0.75, 1.2)
_SOUND_SPEED_CM_S = 100 * SOUND_SPEED_M_S
_FEWEST_FRAMES, _MOST_FRAMES = 8, 150
_PATHS_CM = np.arange(-55, 55.1, 0.5)
_SIDES_CM = np.geomspace(0.5, 60, 400)
# The mean agreement in phase, over a frame's onsets, of a single direct sound.
_DIRECT_AGREEMENT = 0.7
# Dying sound still comes more from the walls than from above, which makes the side look this much longer.
_LEVEL_SOUND_BIAS = 1.17
# Three microphones in a row give 2, and a triangle in a room hardly ever more than 1.5.
_LINE_RATIO, _REVERBERANT_COHERENCE = 1.7, 0.8
_FEWEST_DYING_CELLS = 100


def clearly_other_side_cm(sample: SoundSample, assumed_cm: float) -> float | None:
    """The side that the sound shows, if there is enough sound to tell and it is not about `assumed_cm`."""
    sides_cm = _sides_from_delays_cm(sample)
    measured_cm = float(np.quantile(sides_cm, 0.75)) if len(sides_cm) >= _FEWEST_FRAMES else 0
    decays, weights = _coherence_of_decays(sample)
    if np.square(weights).sum() > _FEWEST_DYING_CELLS:
        measured_cm = max(measured_cm, _spacing_cm(sample, decays.mean(axis=0), weights) / _LEVEL_SOUND_BIAS)
    elif measured_cm < assumed_cm:
        return None  # Short delays alone may be raised talkers.
    if _SAME_SIDE[0] <= measured_cm / assumed_cm <= _SAME_SIDE[1]:
        return None
    return round(float(np.clip(measured_cm, 1, 50)), 1)


def looks_like_a_line(sample: SoundSample) -> bool:
    """Whether, in reverberation, one pair of the three microphones is much farther apart than both others."""
    decays, weights = _coherence_of_decays(sample)
    if np.square(weights).sum() < _FEWEST_DYING_CELLS:
        return False
    _, middle_cm, longest_cm = sorted(_spacing_cm(sample, pair, weights) for pair in decays)
    reverberant = np.average(np.abs(decays), axis=1, weights=weights).min() < _REVERBERANT_COHERENCE
    return reverberant and longest_cm > _LINE_RATIO * middle_cm


def _sides_from_delays_cm(sample: SoundSample) -> np.ndarray:
    """One estimate from each frame in which a direct sound begins. Its three paths' squares add to 1.5 sides²."""
    counts = sample.onsets.sum(axis=1)
    frames = np.argsort(-counts, kind="stable")[:_MOST_FRAMES]
    frames = frames[counts[frames] >= 3]
    weights = np.repeat(sample.onsets[frames] / counts[frames, None], BINS_PER_BAND, axis=1) / BINS_PER_BAND
    phases = np.exp(1j * np.angle(sample.spectra[:, frames]))
    steering = np.exp(-2j * np.pi * np.outer(sample.hertz, _PATHS_CM) / _SOUND_SPEED_CM_S).astype(np.complex64)
    agreement = ((phases * np.roll(phases, -1, axis=0).conj() * weights).astype(np.complex64) @ steering).real

    best = agreement[..., 1:-1].argmax(axis=-1) + 1
    left, top, right = np.moveaxis(np.take_along_axis(agreement, best[..., None] + [-1, 0, 1], axis=-1), -1, 0)
    between = (right - left) / (2 * np.maximum(2 * top - left - right, 1e-9))
    paths_cm = _PATHS_CM[best] + np.clip(between, -1, 1) * (_PATHS_CM[1] - _PATHS_CM[0])
    sides_cm = np.sqrt(np.square(paths_cm).sum(axis=0) / 1.5)
    # A true wave's paths around the triangle add up to nothing.
    closed = np.abs(paths_cm.sum(axis=0)) < 0.3 + 0.1 * sides_cm
    return sides_cm[closed & (top.min(axis=0) > _DIRECT_AGREEMENT)]


def _coherence_of_decays(sample: SoundSample) -> tuple[np.ndarray, np.ndarray]:
    """The coherence (pairs, bands) where sound is dying away, and a weight for each band."""
    dying = sample.lively & (2 * sample.power < np.roll(sample.power, 2, axis=0))
    bands = [coherence(sample.covariance(dying, hertz, hertz + 1)) for hertz in sample.band_hertz]
    return np.array(bands)[:, [0, 1, 2], [1, 2, 0]].T, np.sqrt(dying.sum(axis=0))


def _spacing_cm(sample: SoundSample, heard: np.ndarray, weights: np.ndarray) -> float:
    diffuse = np.sinc(2 * np.outer(_SIDES_CM, sample.band_hertz) / _SOUND_SPEED_CM_S)
    return float(_SIDES_CM[(np.square(diffuse - heard.real) @ weights).argmin()])
