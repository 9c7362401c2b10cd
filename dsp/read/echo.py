"""The echo of a device's own loudspeaker in its microphones, estimated from what it played.

Each frequency has a filter over neighbouring frames (Avargel and Cohen's convolutive transfer function). The whole
recording is at hand, so the filter is solved for, not adapted, and is right from the first word. As in WPE, each cell
is weighted by the inverse of what is left in it, so people in the room hardly disturb the fit.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dsp.progress import Progress
from dsp.signals import ScratchSignal, Signal, step_powers
from dsp.smoothing import joined, moving_sum
from dsp.stft import Stft
from dsp.threads import thread_count

# Frames of 128 ms every 32 ms. The filter reaches half a second back, and ahead by the frames' overlap.
_SIZE, _HOP, _FRAMES_BACK, _FRAMES_AHEAD = 2048, 512, 14, 2
_TAPS = _FRAMES_BACK + 1 + _FRAMES_AHEAD
# A fit gets this many frames of playback, however far apart. With fewer it would also explain the people in the room.
_FIT_FRAMES = 400
_PLAYING_SHARE = 10 ** (-50 / 10)
# Refitting goes on while what is left shrinks by a tenth of a decibel.
_MOST_REFITS, _WORTH_REFITTING = 7, 0.023
# Where the echo is no louder than this many cells of what is left, the volume is taken to stay.
_VOLUME_FRAMES, _VOLUME_DOUBT = 15, 100
_BINS_AT_ONCE = 64
# The few numbers that bend the playback need only some of the bins.
_BENDING_BIN_STEP = 5
# Each holds about 200 MB.
_MOST_THREADS = 4
_LOADING = 1e-6
# No cell counts for more than one this far below its frequency's mean.
_WEIGHT_FLOOR = 1e-3
# What the filter misses is about proportional to the echo. Its share shows in the cells that are freest of other sound.
_MISSED_QUANTILE, _MISSED_MARGIN, _MOST_MISSED = 0.25, 6.0, 0.3
_LEAST_GAIN = 0.03


def estimate_echo(microphones: Signal, played: Signal, into: ScratchSignal, rate: int, progress: Progress) -> None:
    """Add to `into` what must be taken from `microphones`. `played` is mono, and in step with its direct sound."""
    stft = Stft.at(rate, size=_SIZE, hop=_HOP)

    def fit(runs: np.ndarray) -> None:
        heard = np.concatenate([stft.analyse(microphones, first, last) for first, last in runs], axis=-1)
        sent = [stft.analyse(_Powers(played), first - _FRAMES_BACK, last + _FRAMES_AHEAD) for first, last in runs]
        echo = _echo(heard, sent)
        ends = np.cumsum([last - first for first, last in runs])
        for (first, _), piece in zip(runs, np.split(echo, ends[:-1], axis=-1), strict=True):
            into.add(stft.first_sample(first), stft.synthesise(piece))

    fits = list(_fits(played, stft))
    with ThreadPoolExecutor(min(thread_count(), _MOST_THREADS)) as pool, closing(pool.map(fit, fits)) as fitted:  # type: ignore[type-var]
        for done, _ in enumerate(fitted, 1):
            progress(done / len(fits))


class _Powers:
    """The signal x as the channels x, x², … x⁵, whose sum can bend as a small loudspeaker does."""

    channels = 5

    def __init__(self, signal: Signal) -> None:
        self._signal, self.length = signal, signal.length

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.cumprod(np.repeat(self._signal.read(start, stop), self.channels, axis=0), axis=0)


def _fits(played: Signal, stft: Stft) -> Iterator[np.ndarray]:
    """For each fit, the runs of frames, first and last, in which playback or its echo sounds."""
    powers = step_powers(played, stft.hop)
    reach = np.ones(_TAPS + _SIZE // _HOP)
    frames = np.flatnonzero(np.convolve(powers > _PLAYING_SHARE * powers.max(), reach)[_FRAMES_AHEAD:])
    for fit in np.array_split(frames, max(len(frames) // _FIT_FRAMES, 1)):
        yield joined(np.column_stack([fit, fit + 1]))


def _echo(heard: np.ndarray, sent: list[np.ndarray]) -> np.ndarray:
    """Shaped like `heard`, (channels, bins, frames). `sent` holds each run's powers, with the taps' margins."""
    starts = np.cumsum([0] + [run.shape[-1] for run in sent])
    places = np.concatenate([np.arange(first, last - _TAPS + 1) for first, last in pairwise(starts)])
    powers = np.concatenate(sent, axis=-1)
    filters, echo = _fitted(heard, powers[0], places, _weights(heard))
    weights = _weights(heard - echo)
    for refit in range(_MOST_REFITS):
        # At first the volume would also explain a loudspeaker's bending, and less well.
        if refit:
            volume = _volume(heard, echo, weights)
            weights = _weights(heard - volume * echo)
            powers *= np.interp(np.arange(powers.shape[-1]), places + _FRAMES_BACK, volume).astype(np.float32)
        filters, echo = _fitted(heard, _bent(heard[0], powers, places, filters[0], weights), places, weights)
        before, weights = weights, _weights(heard - echo)
        if refit and np.log(weights / before).mean() < _WORTH_REFITTING:
            break
    return heard - (heard - echo) * _suppression(_power(heard - echo), _power(echo))


def _fitted(
    heard: np.ndarray, driven: np.ndarray, places: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The filters (channels, bins, taps) from `driven` to `heard` by weighted least squares, and their output."""
    filters, echo = np.empty((*heard.shape[:2], _TAPS), np.complex64), np.empty_like(heard)
    for first in range(0, len(driven), _BINS_AT_ONCE):
        bins = slice(first, first + _BINS_AT_ONCE)
        taps = driven[bins].take(places + np.arange(_TAPS)[:, None], axis=1)
        weighted = taps.conj() * weights[bins, None]
        covariance = (weighted @ taps.mT).astype(complex)
        covariance += np.eye(_TAPS) * (_LOADING * covariance.trace(axis1=1, axis2=2).real + 1e-20)[:, None, None]
        solved = np.linalg.solve(covariance, weighted @ heard[:, bins].transpose(1, 2, 0)).astype(np.complex64).mT
        filters[:, bins], echo[:, bins] = solved.swapaxes(0, 1), (solved @ taps).swapaxes(0, 1)
    return filters, echo


def _bent(
    heard: np.ndarray, powers: np.ndarray, places: np.ndarray, filters: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The sum of `powers` that, through one microphone's filters, best explains what it heard."""
    some, scales = slice(None, None, _BENDING_BIN_STEP), np.sqrt(weights)
    through = np.einsum("pbft,bt->pbf", sliding_window_view(powers[:, some], _TAPS, axis=-1), filters[some])
    columns = (through[..., places] * scales[some]).reshape(len(powers), -1).astype(complex)
    sizes = np.linalg.norm(columns, axis=1) + 1e-30
    columns /= sizes[:, None]
    normal, target = columns.conj() @ columns.T, columns.conj() @ (heard * scales)[some].ravel()
    shares = np.linalg.lstsq(normal.real, target.real, rcond=_LOADING)[0] / sizes
    return np.tensordot(shares.astype(np.float32), powers, 1)


def _volume(heard: np.ndarray, echo: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How much louder the echo is in each frame than the filters say, as when the volume is turned."""
    along, power = (
        (products.sum(axis=0) * weights).sum(axis=0)
        for products in ((heard * echo.conj()).real, np.square(np.abs(echo)))
    )
    along, power = (moving_sum(sums, _VOLUME_FRAMES) + _VOLUME_DOUBT for sums in (along, power))
    return along / power


def _power(spectra: np.ndarray) -> np.ndarray:
    return moving_sum(np.square(np.abs(spectra)).sum(axis=0), 5)


def _weights(left: np.ndarray) -> np.ndarray:
    power = _power(left)
    return 1 / (power + _WEIGHT_FLOOR * power.mean(axis=1, keepdims=True) + 1e-20)


def _suppression(left: np.ndarray, echo: np.ndarray) -> np.ndarray:
    """A gain against the echo that the filter missed. It is the same in all channels, so directions stay."""
    echo = moving_sum(echo.T, 5).T + 1e-20
    strong = np.argsort(echo, axis=1)[:, echo.shape[1] // 2 :]
    shares = np.quantile(np.take_along_axis(left / echo, strong, axis=1), _MISSED_QUANTILE, axis=1, keepdims=True)
    missed = np.minimum(_MISSED_MARGIN * shares, _MOST_MISSED) * echo
    return np.maximum(1 - missed / (left + 1e-20), _LEAST_GAIN).astype(np.float32)
