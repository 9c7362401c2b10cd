"""Whether the channels fit the stated positions: a direct sound must reach them in the order of a plane wave."""

from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Self

import numpy as np

from dsp.arrays import Omnis
from dsp.read.sample import SoundSample
from dsp.read.spacing import Decays, direct_paths_cm

_FEWEST_FRAMES = 8
# The share of the delays that no plane wave explains: up to the first they fit, and from the second they do not.
_FITTING, _MISFIT, _FAR_BETTER = 0.06, 0.12, 4
# Sound cannot be slower than it is, so delays this many times too long mean a wider array.
_TOO_SLOW = 1.4
# Some of the delays are always wrong, and a wrong order may show for only some of the talkers.
_MISFIT_QUANTILE = 0.65
# Among more, only single swaps are tried.
_MANY_MICROPHONES = 8
# A mix of the microphones is nearer to each than this share of what its position would be.
_TOO_CLOSE = 0.75


@dataclass(frozen=True, eq=False)
class Arrivals:
    """How much farther each direct sound went to each channel than on average, in metres, shaped (sounds, channels)."""

    paths_m: np.ndarray
    positions_m: np.ndarray

    @classmethod
    def of(cls, sample: SoundSample, positions_m: np.ndarray) -> Self | None:
        """`None` with too little direct sound to judge."""
        paths_m = np.cumsum(np.roll(direct_paths_cm(sample), 1, axis=0), axis=0).T / 100
        paths_m -= paths_m.mean(axis=1, keepdims=True)
        positions_m = positions_m - positions_m.mean(axis=0)
        # Sound from the broad side or from above has hardly any delays, and so no order.
        paths_m = paths_m[np.linalg.norm(paths_m, axis=1) > 0.2 * np.linalg.norm(positions_m)]
        return cls(paths_m, positions_m) if len(paths_m) >= _FEWEST_FRAMES else None

    @property
    def contradict(self) -> bool:
        return bool(self._misfits(np.arange(len(self.positions_m))[None])[0] > _MISFIT)

    @property
    def times_wider(self) -> float | None:
        """How much wider the array must be than stated, if it must."""
        slowness = np.linalg.norm(self.paths_m @ np.linalg.pinv(self.positions_m, rtol=0.2).T, axis=1)
        return float(np.quantile(slowness, 0.75)) if np.median(slowness) > _TOO_SLOW else None

    def better_order(self) -> list[int] | None:
        """The channel for each position, if that fits far better. Of several such orders, the least changed."""
        count = len(self.positions_m)
        orders = np.array(_orders(count, most_moved=4 if count <= _MANY_MICROPHONES else 2))
        misfits, moved = self._misfits(orders), np.count_nonzero(orders != np.arange(count), axis=1)
        stated = misfits[moved == 0][0]
        better = (misfits < min(_FITTING, stated / _FAR_BETTER)) & (stated > _FITTING)
        best = np.lexsort((misfits.round(6), moved, ~better))[0]
        return orders[best].tolist() if better[best] else None

    def _misfits(self, orders: np.ndarray) -> np.ndarray:
        units = self.paths_m / np.linalg.norm(self.paths_m, axis=1, keepdims=True)
        explained = units[:, orders] @ (self.positions_m @ np.linalg.pinv(self.positions_m))
        return np.quantile(1 - np.square(explained).sum(axis=-1), _MISFIT_QUANTILE, axis=0)


def mixed_channel(sample: SoundSample, positions_m: np.ndarray) -> int | None:
    """A channel that sounds far closer to every other than its position allows, as a mix of them does."""
    if not (decays := Decays.of(sample)):
        return None
    heard_cm = decays.spacing_cm(decays.coherence)
    ratios = heard_cm / (Omnis(positions_m).distances_m + np.diag([np.nan] * sample.channels))
    for channel in range(sample.channels):
        others = np.delete(np.delete(ratios, channel, 0), channel, 1)
        if np.nanmax(ratios[channel]) < _TOO_CLOSE * np.nanmedian(others) and heard_cm[channel].max() < heard_cm.max():
            return channel
    return None


def _orders(count: int, most_moved: int) -> list[list[int]]:
    most_moved = min(most_moved, count)
    moves = (
        zip(places, moved, strict=True)
        for places in combinations(range(count), most_moved)
        for moved in permutations(places)
    )
    return [[move.get(place, place) for place in range(count)] for move in map(dict, moves)]
