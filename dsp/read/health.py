"""Which channels hear the room, and which are silent or hold only noise of their own.

Any two working channels of one microphone rise and fall together across time and frequency, whatever the geometry,
the gains or the ambisonic convention.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dsp.read.sample import SoundSample, coherence, in_cells

SILENT_BELOW = 10 ** (-25 / 10)
"""Far more than any mismatch of gains."""
# A second tells something if its most alike channels correlate this well. A channel under a share of that is apart.
_TELLING, _APART_SHARE = 0.5, 0.4
# An axis of B-format that points at nobody is apart too, but it is never much louder than those that hear.
_NOISY_AXIS_RATIO = 2.0
# One second alone may be a knock on one microphone.
_FEWEST_SECONDS, _LEAST_SHARE = 2, 0.2
# Of a second's 64.
_SILENT_FRAMES = 20


@dataclass(frozen=True, eq=False)
class Health:
    """`silent` and `noisy` are shaped (channels, seconds), over the seconds that tell."""

    silent: np.ndarray
    noisy: np.ndarray

    @classmethod
    def of(cls, sample: SoundSample, *, spaced: bool) -> Self:
        """Unless the channels are `spaced` omnis, one is silent only if it always is."""
        cells = sample.by_second(in_cells(np.square(np.abs(sample.spectra))))
        power = cells.sum(axis=(2, 3), dtype=float)
        levels = np.log(cells + (1e-7 * cells.max(axis=(2, 3), keepdims=True) + 1e-30))
        changes = (levels - levels.mean(axis=2, keepdims=True)).reshape(*power.shape, -1).swapaxes(0, 1)
        alike = np.array([coherence(one @ one.T + 1e-3 * np.eye(len(one))) for one in changes])
        closest = (alike - np.eye(sample.channels)).max(axis=2).T
        telling = closest.max(axis=0) > _TELLING
        if not telling.any():
            silent = power.sum(axis=1, keepdims=True) < SILENT_BELOW * power.sum(axis=1).max()
            return cls(silent, np.zeros_like(silent))

        power, apart = power[:, telling], (closest < _APART_SHARE * closest.max(axis=0))[:, telling]
        if spaced:
            # One processed channel may be far louder than all microphones, so the second loudest sets the level.
            frames = cells[:, telling].sum(axis=-1)
            second = np.sort(frames * ~apart[..., None], axis=0)[-2]
            silent = np.count_nonzero(frames < SILENT_BELOW * second, axis=-1) >= _SILENT_FRAMES
            return cls(silent, apart & ~silent)
        loudest = (power * ~apart).max(axis=0)
        silent = np.broadcast_to(power.sum(axis=1, keepdims=True) < SILENT_BELOW * loudest.sum(), power.shape)
        return cls(silent, apart & (power > _NOISY_AXIS_RATIO * loudest))

    @property
    def dead(self) -> list[int]:
        """The channels, from 0, that are silent or noisy most of the time."""
        return np.flatnonzero((self.silent | self.noisy).mean(axis=1) > 0.5).tolist()

    @property
    def failing(self) -> list[int]:
        """Those, and the channels that are so for a part of it."""
        bad = self.silent | self.noisy
        return np.flatnonzero((bad.sum(axis=1) >= _FEWEST_SECONDS) | (bad.mean(axis=1) >= _LEAST_SHARE)).tolist()

    def is_silent(self, channel: int) -> bool:
        """Whether a failing channel is rather silent than noisy."""
        return bool(self.silent[channel].sum() >= self.noisy[channel].sum())
