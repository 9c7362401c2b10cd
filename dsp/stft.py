"""A short-time Fourier transform over any run of frames, whose pieces add up to the whole signal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from dsp.separation import BASE_RATE
from dsp.signals import Signal

Frames = TypeVar("Frames", float, np.ndarray)


@dataclass(frozen=True)
class Stft:
    """Hann frames of `size` samples every `hop`. Frame 0 ends at sample `hop`, so the edges are exact too."""

    rate: int
    size: int
    hop: int

    @classmethod
    def at(cls, rate: int, *, size: int = 1024, hop: int = 256) -> Self:
        """The transform at `rate` whose frames last as long as `size` and `hop` do at 16 kHz."""
        return cls(rate, size * rate // BASE_RATE, hop * rate // BASE_RATE)

    @property
    def hertz(self) -> np.ndarray:
        return np.arange(self.size // 2 + 1) * self.rate / self.size

    @property
    def frames_per_s(self) -> float:
        return self.rate / self.hop

    def frame_count(self, length: int) -> int:
        """How many frames touch a signal of `length` samples."""
        return (length + self.size - 1) // self.hop

    def first_sample(self, frame: int) -> int:
        return (frame + 1) * self.hop - self.size

    def centre_s(self, frame: Frames) -> Frames:
        return ((frame + 1) * self.hop - self.size / 2) / self.rate

    def analyse(self, signal: Signal, first: int, last: int) -> np.ndarray:
        """Frames `first` up to but not including `last`, as complex64 shaped (channels, bins, frames)."""
        return np.ascontiguousarray(self.analyse_by_frame(signal, first, last).swapaxes(-1, -2))

    def analyse_by_frame(self, signal: Signal, first: int, last: int) -> np.ndarray:
        """The same in the transform's own order, (channels, frames, bins), which saves a copy."""
        return self.whole_frames(signal.read(self.first_sample(first), last * self.hop))

    def whole_frames(self, samples: np.ndarray) -> np.ndarray:
        """The frames that lie within `samples` (channels, length), shaped (channels, frames, bins)."""
        frames = np.lib.stride_tricks.sliding_window_view(samples, self.size, axis=-1)[:, :: self.hop]
        # With its default scaling numpy would compute in float64.
        return np.fft.rfft(frames * (self._window * self.size), norm="forward")

    def synthesise(self, spectra: np.ndarray) -> np.ndarray:
        """Samples of spectra (..., bins, frames), to be added at `first_sample` of their first frame."""
        frames = np.fft.irfft(spectra.swapaxes(-1, -2), self.size)
        frames *= self._dual_window
        *lead, count, _ = frames.shape
        overlap = self.size // self.hop
        hops = np.zeros((*lead, count + overlap - 1, self.hop), np.float32)
        for part in range(overlap):
            hops[..., part : part + count, :] += frames[..., part * self.hop : (part + 1) * self.hop]
        return hops.reshape(*lead, (count + overlap - 1) * self.hop)

    def consistent(self, spectra: np.ndarray) -> np.ndarray:
        """The nearest spectra (channels, frames, bins) that some sound really has."""
        return self.whole_frames(self.synthesise(spectra.swapaxes(1, 2)))

    @cached_property
    def _window(self) -> np.ndarray:
        return np.hanning(self.size + 1)[:-1].astype(np.float32)

    @cached_property
    def _dual_window(self) -> np.ndarray:
        coverage = np.square(self._window).reshape(-1, self.hop).sum(axis=0)
        return self._window / np.resize(coverage, self.size)
