"""Mono signals seen at another rate or start time, without a copy."""

from dataclasses import dataclass
from math import gcd

import numpy as np
import soxr

from dsp.signals import Signal

# Longer than the resampler's filter, so that pieces join as if the whole had been resampled.
RESAMPLING_MARGIN_S = 0.02


@dataclass(frozen=True)
class Shifted:
    """`signal` moved `shift` samples later, then cut or padded to `length`."""

    signal: Signal
    shift: int
    length: int
    channels: int = 1

    def read(self, start: int, stop: int) -> np.ndarray:
        piece = self.signal.read(start - self.shift, stop - self.shift)
        piece[:, : max(-start, 0)] = 0
        piece[:, max(self.length - start, 0) :] = 0
        return piece


class _Resampled:
    channels = 1

    def __init__(self, signal: Signal, rate: int, new_rate: int) -> None:
        self._signal = signal
        # Both rates have a sample at the start of each period.
        self._period, self._new_period = rate // gcd(rate, new_rate), new_rate // gcd(rate, new_rate)
        self._margin = int(RESAMPLING_MARGIN_S * rate / self._period) + 1
        self.length = -(-signal.length * new_rate // rate)

    def read(self, start: int, stop: int) -> np.ndarray:
        first, last = start // self._new_period - self._margin, stop // self._new_period + 1 + self._margin
        piece = self._signal.read(first * self._period, last * self._period)[0]
        if not piece.any():
            return np.zeros((1, stop - start), np.float32)
        skipped = start - first * self._new_period
        return soxr.resample(piece, self._period, self._new_period)[None, skipped : skipped + stop - start]


def resampled(signal: Signal, rate: int, new_rate: int) -> Signal:
    return signal if rate == new_rate else Shifted(view := _Resampled(signal, rate, new_rate), 0, view.length)
