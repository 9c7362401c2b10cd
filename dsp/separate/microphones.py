"""The channels that the method uses, and what they can tell about direction."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dsp.arrays import SOUND_SPEED_M_S, BFormat, MicArray, Omnis, angle_between
from dsp.smoothing import moving_sum

# The kernels' matrices have this many rows at most, and more microphones add little but time.
_MOST_CHANNELS = 8
_DEAD_SHARE = 1e-5
_HEIGHT_CHANNEL = 2
# Real B-format points truly only up to here, and speech has little above.
_HIGHEST_VOTE_HZ = 4000.0
# Neighbouring microphones may be this many wavelengths apart before their votes mislead.
_WIDEST_WAVELENGTHS = 0.625
_FLAT_M = 2e-3
# Stated places and found directions are both a little off, which only an array wider than this feels. Started too
# sure of them, its sources take each other's talkers at some frequencies.
_COMPACT_M, _PLACE_DOUBT = 0.05, 0.25
_GAIN_BINS = 33


@dataclass(frozen=True)
class Microphones:
    array: MicArray
    used: tuple[int, ...]

    @classmethod
    def alive(cls, array: MicArray, powers: np.ndarray) -> Self:
        """Those of `array` that carry sound, judged by their `powers`."""
        live = np.flatnonzero(powers > _DEAD_SHARE * powers.max()).tolist()
        if isinstance(array, BFormat):
            return cls(array, tuple(at for at in range(4) if at != _HEIGHT_CHANNEL or at in live))
        waiting = live if len(live) >= 3 and 0 in live else list(range(len(powers)))
        used = [waiting.pop(0)]
        while waiting and len(used) < _MOST_CHANNELS:
            used.append(waiting.pop(int(array.distances_m[np.ix_(waiting, used)].min(axis=1).argmax())))
        return cls(array, tuple(sorted(used)))

    def steering(self, hertz: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self.array.steering(hertz, directions)[..., self.used]

    def plane_waves(self, hertz: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Their covariances (bins, directions, channels, channels), tapered where a short wave's phase is in doubt."""
        steering = self.steering(hertz, directions).swapaxes(0, 1)
        phases = 2 * np.pi / SOUND_SPEED_M_S * hertz[:, None, None, None] * self._doubts_m
        return steering[..., None] * steering[..., None, :].conj() * np.exp(-0.5 * phases**2)

    def diffuse(self, hertz: np.ndarray) -> np.ndarray:
        return self.array.diffuse(hertz)[:, self.used][:, :, self.used]

    def gains(self, powers: np.ndarray) -> np.ndarray:
        """Each channel's gain over the first's, from `powers` (bins, channels). Close omnis hear equally loudly."""
        if isinstance(self.array, BFormat):
            return np.ones_like(powers)
        shares = moving_sum(powers / powers.sum(axis=1, keepdims=True), _GAIN_BINS)
        return np.sqrt(shares / shares[:, :1])

    @property
    def _doubts_m(self) -> np.ndarray:
        """How far the difference in a sound's way to each two microphones may be from what its direction says."""
        if isinstance(self.array, BFormat):
            return np.zeros((len(self.used), len(self.used)))
        distances = self.array.distances_m[np.ix_(self.used, self.used)]
        return _PLACE_DOUBT * distances * max(1 - _COMPACT_M / distances.max(), 0)

    @property
    def hears_height(self) -> bool:
        if isinstance(self.array, BFormat):
            return _HEIGHT_CHANNEL in self.used
        positions = self.array.positions_m[list(self.used)]
        spread_axes = np.linalg.matrix_rank(positions - positions.mean(axis=0), _FLAT_M)
        return bool(spread_axes > (2 if self.facing_deg is None else 1))

    @property
    def facing_deg(self) -> float | None:
        return None if isinstance(self.array, BFormat) else Omnis(self.array.positions_m[list(self.used)]).facing_deg

    def heard_as(self, azimuth_deg: float) -> float:
        """The azimuth that gets a direction's votes. Behind a line of microphones, that is its mirror image."""
        facing = self.facing_deg
        if facing is None or angle_between(azimuth_deg, facing) <= 90:
            return azimuth_deg
        return (2 * facing + 180 - azimuth_deg) % 360

    @property
    def highest_vote_hz(self) -> float:
        """Above this, two directions can look the same."""
        if isinstance(self.array, BFormat):
            return _HIGHEST_VOTE_HZ
        distances = self.array.distances_m[np.ix_(self.used, self.used)]
        spacing_m = np.median(np.sort(distances, axis=1)[:, 1])
        return min(_WIDEST_WAVELENGTHS * SOUND_SPEED_M_S / spacing_m, _HIGHEST_VOTE_HZ)
