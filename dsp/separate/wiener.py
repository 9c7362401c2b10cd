"""The multichannel Wiener filter of a fitted band."""

from dataclasses import dataclass

import numpy as np

from dsp.separate.kernels.gaussian import wiener
from dsp.separate.kernels.lanes import WIDTH, aligned, as_channels


@dataclass(frozen=True, eq=False)
class WienerFilter:
    """The first five are in the kernels' layout. `sound` is what WPE left of `heard`."""

    sound: np.ndarray
    heard: np.ndarray
    powers: np.ndarray
    covariances: np.ndarray
    rows: np.ndarray
    """For each talker, what leads from Σ⁻¹x to them."""
    first_channel: np.ndarray
    """What leads from the whitened channels to the first, shaped (bins, channels)."""

    def talkers(self) -> np.ndarray:
        """Shaped (talkers, frames, bins)."""
        groups, frames, channels = self.sound.shape[:3]
        spectra = np.empty((self.rows.shape[1], frames, groups * WIDTH), np.complex64)
        wiener(self.sound, self.covariances, self.powers, self.rows, spectra, as_channels(channels))
        return spectra

    def part(self, frames: slice, bins: int) -> "WienerFilter":
        """For some frames of the lowest bins."""
        groups = bins // WIDTH
        sound, heard, powers = (aligned(values[:groups, frames]) for values in (self.sound, self.heard, self.powers))
        return WienerFilter(
            sound, heard, powers, self.covariances[:groups], self.rows[:groups], self.first_channel[:bins]
        )


def frame_powers(talkers: np.ndarray) -> np.ndarray:
    """Shaped (talkers, frames)."""
    return np.einsum("ntf,ntf->nt", talkers.view(np.float32), talkers.view(np.float32))
