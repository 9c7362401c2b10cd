"""Channels that are out of step: later than sound could be on its way across the microphone."""

from dataclasses import dataclass

import numpy as np

from dsp.arrays import SOUND_SPEED_M_S
from dsp.read.sample import SoundSample
from dsp.smoothing import moving_sum

_BAND_HZ, _SMOOTHING_BINS = (150, 7000), 9
# Lags are found to half a sample at 16 kHz, up to a third of a second.
_LAGS_PER_S, _MOST_LAG_S = 32_000, 0.35
# The correlation is 1 between copies. Reflections also make peaks, but beside a higher one that is in step.
_CLEAR_PEAK, _OVER_IN_STEP = 0.1, 2.0
_FEWEST_SECONDS, _LEAST_SHARE = 2, 0.25
_FEWEST_ON_A_LINE, _SHARE_ON_A_LINE = 4, 2 / 3
# Clocks differ by far less, even where one was pulled down by a thousandth for video.
_MOST_DRIFT = 2e-3


@dataclass(frozen=True)
class Lag:
    """By how many seconds a channel is late at the recording's start, and by how many more with each second."""

    start_s: float
    drift: float = 0

    def at(self, times_s: np.ndarray) -> np.ndarray:
        return self.start_s + self.drift * times_s

    def __neg__(self) -> "Lag":
        return Lag(-self.start_s, -self.drift)


def lags_beyond(sample: SoundSample, width_m: float, *, spaced: bool) -> dict[int, Lag]:
    """The channels that are out of step with the first."""
    reach, near = round(_MOST_LAG_S * _LAGS_PER_S), round(width_m / SOUND_SPEED_M_S * _LAGS_PER_S)
    lags, lines = {}, {}
    for channel in range(1, sample.channels):
        match = _correlation(sample.seconds_of_samples[[0, channel]], sample.rate, levelled=spaced)
        match = np.abs(np.concatenate([match[:, -reach:], match[:, : reach + 1]], axis=1))
        peaks, in_step = match.max(axis=1), match[:, reach - near : reach + near + 1].max(axis=1)
        clear, lags_s = peaks > _CLEAR_PEAK, (match.argmax(axis=1) - reach) / _LAGS_PER_S
        out = clear & (peaks > _OVER_IN_STEP * in_step)
        # An axis may hear a table's reflection better than the talker, but some of the talker is then in step.
        reflected = not spaced and np.count_nonzero(in_step[clear] > _CLEAR_PEAK) > _LEAST_SHARE * clear.sum()
        if out.sum() >= max(min(_FEWEST_SECONDS, len(out)), _LEAST_SHARE * clear.sum()) and not reflected:
            lags[channel] = Lag(np.quantile(lags_s[out], 0.5, method="nearest"))
        if clear.sum() >= _FEWEST_ON_A_LINE:
            lines[channel], on_it = _line(sample.times_s[clear], lags_s[clear], near / _LAGS_PER_S)
            if _drifts(lines[channel], sample.times_s[clear], lags_s[clear], on_it, near / _LAGS_PER_S):
                lags[channel] = lines[channel]
    # Channels that share a clock drift alike, though their places may keep some within the width for longer.
    drifts = [lag.drift for lag in lags.values() if lag.drift]
    return lags | {at: line for at, line in lines.items() if any(abs(line.drift / one - 1) < 0.5 for one in drifts)}


def _line(times_s: np.ndarray, lags_s: np.ndarray, width_s: float) -> tuple[Lag, np.ndarray]:
    """Of the lines through two of the lags, the one that the others keep closest to, and which of them are on it."""
    one, other = np.triu_indices(len(times_s), 1)
    # Stretches of a short recording may overlap.
    drifts = ((lags_s[other] - lags_s[one]) / np.maximum(times_s[other] - times_s[one], 1))[:, None]
    starts_s = lags_s[one, None] - drifts * times_s[one, None]
    # Talkers' places move the lag too, and a sound may lie anywhere in its second.
    misses = np.abs(starts_s + drifts * times_s - lags_s) / (width_s / 2 + np.minimum(np.abs(drifts), _MOST_DRIFT) / 2)
    best = np.minimum(misses, 1).sum(axis=1).argmin()
    return Lag(starts_s[best, 0], drifts[best, 0]), misses[best] < 1


def _drifts(line: Lag, times_s: np.ndarray, lags_s: np.ndarray, on_it: np.ndarray, width_s: float) -> bool:
    """Whether the lag grows steadily to where no sound can put it. A walker's stays within the width."""
    growth_s = np.ptp(line.at(times_s[on_it]))
    return bool(
        on_it.sum() >= max(_FEWEST_ON_A_LINE, _SHARE_ON_A_LINE * len(on_it))
        and np.count_nonzero(np.abs(lags_s[on_it]) > width_s) >= _FEWEST_SECONDS
        # A channel that is late from the start also seems to drift, when another talker takes over.
        and growth_s > width_s * (0.5 if abs(line.start_s) < width_s else 2)
        and abs(line.drift) < _MOST_DRIFT
    )


def _correlation(pair: np.ndarray, rate: int, *, levelled: bool) -> np.ndarray:
    """Of (2, seconds, samples), whitened by the power of both. Unless `levelled`, a weak channel matches weakly."""
    # Padded to a second and a half.
    band = slice(*(hertz * 3 // 2 for hertz in _BAND_HZ))
    spectra = np.fft.rfft(pair * np.hanning(pair.shape[-1]).astype(np.float32), rate * 3 // 2, norm="forward")[
        ..., band
    ]
    if levelled:
        spectra /= np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-20
    power = moving_sum(np.square(np.abs(spectra)).mean(axis=0).T, _SMOOTHING_BINS).T / _SMOOTHING_BINS
    cross = np.zeros((len(power), band.stop), np.complex64)
    cross[:, band] = spectra[1] * spectra[0].conj() / (power + 1e-6 * power.mean() + 1e-30)
    return np.fft.irfft(cross, _LAGS_PER_S * 3 // 2, norm="forward") / (2 * (band.stop - band.start))
