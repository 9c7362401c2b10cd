"""Channels that are out of step: later than sound could be on its way across the microphone."""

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


def lags_beyond(sample: SoundSample, width_m: float, *, spaced: bool) -> dict[int, np.ndarray]:
    """For each channel that is out of step with the first, its lag in seconds in each second that shows it."""
    reach, near = round(_MOST_LAG_S * _LAGS_PER_S), round(width_m / SOUND_SPEED_M_S * _LAGS_PER_S)
    lags = {}
    for channel in range(1, sample.channels):
        match = _correlation(sample.seconds_of_samples[[0, channel]], sample.rate, levelled=spaced)
        match = np.abs(np.concatenate([match[:, -reach:], match[:, : reach + 1]], axis=1))
        peaks, in_step = match.max(axis=1), match[:, reach - near : reach + near + 1].max(axis=1)
        clear = peaks > _CLEAR_PEAK
        out = clear & (peaks > _OVER_IN_STEP * in_step)
        if out.sum() >= max(min(_FEWEST_SECONDS, len(out)), _LEAST_SHARE * clear.sum()):
            lags[channel] = (match[out].argmax(axis=1) - reach) / _LAGS_PER_S
    return lags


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
