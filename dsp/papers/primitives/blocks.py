"""A recording's spectra, block by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dsp.progress import Progress
from dsp.separation import Recording, Span, Tracks
from dsp.stft import Stft

_GROUP_POINTS = 40_000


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
        self.stft = paper_stft(recording.rate, frame_samples)

    def frames(self, span: Span) -> tuple[int, int]:
        """The frames centred in `span`, and at the recording's ends those that hang over them."""
        first, last = (round((time - self.stft.centre_s(0)) * self.stft.frames_per_s) for time in span)
        at_end = span.end >= self.recording.seconds
        return first if span.start > 0 else 0, self.stft.frame_count(self.recording.signal.length) if at_end else last

    def block(self, span: Span) -> SpectraBlock:
        first, last = self.frames(span)
        return SpectraBlock(span, first, self.stft.analyse(self.recording.signal, first, last))

    def blocks(self, block_seconds: float, progress: Progress) -> Iterator[SpectraBlock]:
        for span in block_edges(self.recording.seconds, block_seconds):
            yield self.block(span)
            progress(span.end / self.recording.seconds)

    def write(self, tracks: Tracks, talker: int, block: SpectraBlock, spectrum: np.ndarray) -> None:
        """Add a talker's `spectrum` (bins, frames) of `block` to its track."""
        tracks.add(talker, self.stft.first_sample(block.first_frame), self.stft.synthesise(spectrum))
