"""A bounded sample of a recording's sound, on which its layout and its channels are judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dsp.signals import Signal

FRAME_S = 0.032
BINS_PER_BAND = 4
# Hum and rumble lie below; above, first-order microphones stop pointing truly and 8 kHz files are empty.
_FIRST_BIN, _BANDS = 5, 28
_STRETCHES, _STRETCH_FRAMES = 16, 64
_FLOOR_QUANTILE = 0.15
# Steady noise almost never lifts a cell this far over its band's floor, so fans and hiss get no say.
_LIVELY_RATIO = 12.0
_FEWEST_LIVELY_CELLS, _LIVELY_BY_CHANCE = 10, 0.001
# A cell this much stronger than just before is mostly direct sound: the reflections have yet to arrive.
_ONSET_RATIO = 4.0


@dataclass(frozen=True, eq=False)
class SoundSample:
    """`spectra` is shaped (channels, frames, bins). A cell is `BINS_PER_BAND` neighbouring bins of one frame."""

    spectra: np.ndarray
    stretch_frames: int
    samples: np.ndarray
    """What `spectra` were made from, shaped (channels, stretches, samples)."""
    rate: int
    starts_s: np.ndarray
    """Of the stretches, in the recording."""

    @classmethod
    def of(cls, signal: Signal, rate: int, loudness: np.ndarray) -> Self:
        """The loudest second of each sixteenth of `signal`. `loudness` covers the signal in even steps."""
        length = (_STRETCH_FRAMES + 1) * round(FRAME_S * rate) // 2
        if signal.length <= _STRETCHES * length:
            starts, length = np.zeros(1, int), signal.length
        else:
            parts = np.array_split(np.arange(len(loudness)), min(_STRETCHES, len(loudness)))
            centres = (np.array([part[loudness[part].argmax()] for part in parts]) + 0.5) / len(loudness)
            starts = np.clip(centres * signal.length - length / 2, 0, signal.length - length).astype(int)
        samples = np.stack([signal.read(start, start + length) for start in starts], axis=1)
        return cls.of_stretches(samples, rate, starts / rate)

    @classmethod
    def of_stretches(cls, samples: np.ndarray, rate: int, starts_s: np.ndarray) -> Self:
        size = round(FRAME_S * rate)
        frames = sliding_window_view(samples, size, axis=-1)[:, :, :: size // 2]
        # With any other norm, numpy works in double precision and takes three times as long.
        spectra = np.fft.rfft(frames * (size * np.hanning(size + 1)[:-1]).astype(np.float32), norm="forward")
        spectra = spectra[..., _FIRST_BIN : _FIRST_BIN + _BANDS * BINS_PER_BAND]
        return cls(spectra.reshape(len(spectra), -1, spectra.shape[-1]), frames.shape[2], samples, rate, starts_s)

    def with_channel(self, at: int, stretches: np.ndarray) -> Self:
        samples = self.samples.copy()
        samples[at] = stretches
        return self.of_stretches(samples, self.rate, self.starts_s)

    def only(self, channels: Sequence[int]) -> Self:
        return replace(self, spectra=self.spectra[list(channels)], samples=self.samples[list(channels)])

    def by_second(self, values: np.ndarray) -> np.ndarray:
        """`values` shaped (channels, frames, ...) in runs of about a second: (channels, seconds, frames, ...)."""
        frames = values.shape[1] // max(round(values.shape[1] / _STRETCH_FRAMES), 1)
        return values[:, : values.shape[1] // frames * frames].reshape(len(values), -1, frames, *values.shape[2:])

    @property
    def seconds_of_samples(self) -> np.ndarray:
        """Shaped (channels, seconds, samples)."""
        length = min(self.rate, self.samples.shape[-1])
        return self.samples[..., : self.samples.shape[-1] // length * length].reshape(self.channels, -1, length)

    @property
    def times_s(self) -> np.ndarray:
        """The middle of each of `seconds_of_samples`, in the recording."""
        return (self.starts_s[:, None] + np.arange(max(self.samples.shape[-1] // self.rate, 1)) + 0.5).ravel()

    @property
    def channels(self) -> int:
        return len(self.spectra)

    @property
    def hertz(self) -> np.ndarray:
        return (_FIRST_BIN + np.arange(self.spectra.shape[-1])) / FRAME_S

    @cached_property
    def band_hertz(self) -> np.ndarray:
        return self.hertz.reshape(-1, BINS_PER_BAND).mean(axis=1)

    @cached_property
    def power(self) -> np.ndarray:
        """Of all channels together, shaped (frames, bands)."""
        return in_cells(np.square(np.abs(self.spectra)).sum(axis=0))

    @cached_property
    def lively(self) -> np.ndarray:
        """The cells that stand clear of steady noise, shaped (frames, bands)."""
        sounding = self.power[self.power.min(axis=1) > 1e-9 * self.power.max()]
        sounding = sounding if len(sounding) > self.stretch_frames / 4 else self.power
        floor = np.quantile(sounding, _FLOOR_QUANTILE, axis=0)
        return self.power > np.maximum(_LIVELY_RATIO * floor, 1e-7 * self.power.max() + 1e-12)

    @cached_property
    def has_speech(self) -> bool:
        """Whether anything but silence and steady noise was heard, also under one channel's loud noise."""
        quieter = np.argsort(np.linalg.norm(self.spectra, axis=(1, 2)))[:-1]
        return self._is_lively or (self.channels > 2 and self.only(quieter.tolist())._is_lively)

    @property
    def _is_lively(self) -> bool:
        return int(self.lively.sum()) >= _FEWEST_LIVELY_CELLS + _LIVELY_BY_CHANCE * self.lively.size

    @cached_property
    def onsets(self) -> np.ndarray:
        """The lively cells in which a sound begins, shaped (frames, bands)."""
        before = np.maximum(np.roll(self.power, 2, axis=0), np.roll(self.power, 3, axis=0))
        within = np.arange(len(self.power)) % self.stretch_frames >= 3
        return self.lively & (self.power > _ONSET_RATIO * before) & within[:, None]

    def cells(self, chosen: np.ndarray) -> np.ndarray:
        """The spectra of the chosen cells, each scaled to a power of 1, shaped (channels, cells, bins of a cell)."""
        places = np.flatnonzero(chosen)
        spectra = self.spectra.reshape(self.channels, -1, BINS_PER_BAND).take(places, axis=1)
        return spectra * (self.power.take(places) ** -0.5)[:, None]

    def covariance(self, chosen: np.ndarray, low_hz: float = 0, high_hz: float = np.inf) -> np.ndarray:
        """Between channels, over the chosen cells in a range of frequencies. Loud cells count no more than soft."""
        cells = self.cells(chosen & ((low_hz <= self.band_hertz) & (self.band_hertz < high_hz)))
        flat = cells.reshape(self.channels, -1).astype(complex)
        return flat @ flat.conj().T


def in_cells(values: np.ndarray) -> np.ndarray:
    """Sums over each band's bins, which are the last axis."""
    return sum(values[..., offset::BINS_PER_BAND] for offset in range(1, BINS_PER_BAND)) + values[..., ::BINS_PER_BAND]


def coherence(covariance: np.ndarray) -> np.ndarray:
    """The covariance with every channel scaled to a power of 1. A silent channel's row is 0."""
    levels = np.sqrt(covariance.diagonal().real)
    return covariance / (np.outer(levels, levels) + np.finfo(float).tiny)
