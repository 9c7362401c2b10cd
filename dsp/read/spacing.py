"""What the sound tells of the distances between spaced microphones: by direct sound, and by reverberation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dsp.arrays import SOUND_SPEED_M_S
from dsp.read.sample import BINS_PER_BAND, SoundSample, coherence

_MOST_FRAMES = 150
_PATHS_CM = np.arange(-55, 55.1, 0.5)
# The mean agreement in phase, over a frame's onsets, of a single direct sound.
_DIRECT_AGREEMENT = 0.7
_FEWEST_DYING_CELLS = 100
_SPACINGS_CM = np.geomspace(0.5, 60, 400)


def direct_paths_cm(sample: SoundSample) -> np.ndarray:
    """From each channel to the next, and from the last to the first, in each frame where a direct sound begins.

    Shaped (channels, frames).
    """
    counts = sample.onsets.sum(axis=1)
    frames = np.argsort(-counts, kind="stable")[:_MOST_FRAMES]
    frames = frames[counts[frames] >= 3]
    weights = np.repeat(sample.onsets[frames] / counts[frames, None], BINS_PER_BAND, axis=1) / BINS_PER_BAND
    phases = np.exp(1j * np.angle(sample.spectra[:, frames]))
    steering = np.exp(-2j * np.pi * np.outer(sample.hertz, _PATHS_CM / 100) / SOUND_SPEED_M_S).astype(np.complex64)
    agreement = ((phases * np.roll(phases, -1, axis=0).conj() * weights).astype(np.complex64) @ steering).real

    best = agreement[..., 1:-1].argmax(axis=-1) + 1
    left, top, right = np.moveaxis(np.take_along_axis(agreement, best[..., None] + [-1, 0, 1], axis=-1), -1, 0)
    between = (right - left) / (2 * np.maximum(2 * top - left - right, 1e-9))
    paths_cm = _PATHS_CM[best] + np.clip(between, -1, 1) * (_PATHS_CM[1] - _PATHS_CM[0])
    # A true wave's paths around the array add up to nothing.
    closed = np.abs(paths_cm.sum(axis=0)) < 0.3 + 0.08 * np.linalg.norm(paths_cm, axis=0)
    return paths_cm[:, closed & (np.sort(top, axis=0)[len(top) // 4] > _DIRECT_AGREEMENT)]


@dataclass(frozen=True, eq=False)
class Decays:
    """The coherence (channels, channels, bands) where sound is dying away, and so comes from all around."""

    coherence: np.ndarray
    weights: np.ndarray
    hertz: np.ndarray

    @classmethod
    def of(cls, sample: SoundSample) -> Self | None:
        """`None` with too little such sound."""
        dying = sample.lively & (2 * sample.power < np.roll(sample.power, 2, axis=0))
        if dying.sum() < _FEWEST_DYING_CELLS:
            return None
        bands = [coherence(sample.covariance(dying, hertz, hertz + 1)) for hertz in sample.band_hertz]
        return cls(np.stack(bands, axis=-1), np.sqrt(dying.sum(axis=0)), sample.band_hertz)

    @property
    def pairs(self) -> np.ndarray:
        """The coherence of each two channels, shaped (pairs, bands)."""
        return self.coherence[np.triu_indices(len(self.coherence), 1)]

    def mean(self, heard: np.ndarray, low_hz: float = 0) -> np.ndarray:
        return np.average(heard, axis=-1, weights=self.weights * (self.hertz > low_hz) + 1e-9)

    def spacing_cm(self, heard: np.ndarray) -> np.ndarray:
        """The distances at which a diffuse field has the coherences `heard`, shaped (..., bands)."""
        diffuse = np.sinc(2 * np.outer(_SPACINGS_CM / 100, self.hertz) / SOUND_SPEED_M_S)
        return _SPACINGS_CM[(np.square(diffuse - heard.real[..., None, :]) @ self.weights).argmin(axis=-1)]
