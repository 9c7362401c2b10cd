"""A recording's spectra, block by block, free of its level and DC offset."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dsp.progress import Progress
from dsp.separation import Recording, Span, Tracks
from dsp.signals import Signal
from dsp.stft import Stft

_PIECE_SAMPLES = 1 << 18
_GROUP_POINTS = 40_000


class Levelled:
    """A signal without its mean, and scaled down by `peak` so that powers fit float32."""

    def __init__(self, signal: Signal) -> None:
        self._signal = signal
        self.channels, self.length = signal.channels, signal.length
        total, peak = np.zeros((self.channels, 1)), 0.0
        for start in range(0, self.length, _PIECE_SAMPLES):
            piece = signal.read(start, min(start + _PIECE_SAMPLES, self.length))
            total += piece.sum(axis=1, keepdims=True, dtype=float)
            peak = max(peak, float(np.abs(piece).max()))
        self._mean = (total / max(self.length, 1)).astype(np.float32)
        self.peak = peak or 1.0

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._signal.read(start, stop)
        samples[:, max(-start, 0) : max(self.length - start, 0)] -= self._mean
        samples /= self.peak
        return samples


def block_edges(seconds: float, block_seconds: float) -> list[Span]:
    """Blocks that cover the recording. A rest shorter than half a block joins the last one."""
    starts = [index * block_seconds for index in range(max(round(seconds / block_seconds), 1))]
    return [Span(*edges) for edges in pairwise([*starts, seconds])]


def bin_groups(bins: int, frames: int) -> list[slice]:
    """Runs of frequencies that are small enough to stay in the processor's cache while they are fitted."""
    size = max(_GROUP_POINTS // frames, 1)
    return [slice(first, min(first + size, bins)) for first in range(0, bins, size)]


def paper_stft(rate: int, frame_samples: int) -> Stft:
    """Frames as long as `frame_samples` are at 16 kHz, overlapping by 75%."""
    return Stft.at(rate, size=frame_samples, hop=frame_samples // 4)


@dataclass(frozen=True)
class SpectraBlock:
    span: Span
    first_frame: int
    spectra: np.ndarray


class Spectrogram:
    """The way from a recording to blocks of spectra, and from those back to tracks."""

    def __init__(self, recording: Recording, frame_samples: int) -> None:
        self.recording = recording
        self.signal = Levelled(recording.signal)
        self.stft = paper_stft(recording.rate, frame_samples)

    def frames(self, span: Span) -> tuple[int, int]:
        """The frames centred in `span`, and at the recording's ends those that hang over them."""
        first, last = (round((time - self.stft.centre_s(0)) * self.stft.frames_per_s) for time in span)
        at_end = span.end >= self.recording.seconds
        return first if span.start > 0 else 0, self.stft.frame_count(self.signal.length) if at_end else last

    def block(self, span: Span) -> SpectraBlock:
        first, last = self.frames(span)
        return SpectraBlock(span, first, self.stft.analyse(self.signal, first, last))

    def blocks(self, block_seconds: float, progress: Progress) -> Iterator[SpectraBlock]:
        for span in block_edges(self.recording.seconds, block_seconds):
            yield self.block(span)
            progress(span.end / self.recording.seconds)

    def write(self, tracks: Tracks, talker: int, block: SpectraBlock, spectrum: np.ndarray) -> None:
        """Add a talker's `spectrum` (bins, frames) of `block` to its track, at the recording's level."""
        samples = self.stft.synthesise(spectrum) * self.signal.peak
        tracks.add(talker, self.stft.first_sample(block.first_frame), samples)
