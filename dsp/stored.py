"""A result's written audio, read back a piece at a time."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from dsp.separation import BASE_RATE, Span


class StoredSignal:
    """A mono WAV or FLAC file as a `Signal`. Each read opens the file, so threads share nothing."""

    channels = 1

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb", buffering=0) as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:
            self.rate: int = file.samplerate
            self.length: int = file.frames

    def read(self, start: int, stop: int) -> np.ndarray:
        piece = np.zeros((1, stop - start), np.float32)
        first, last = max(start, 0), min(stop, self.length)
        if first < last:
            with self._path.open("rb", buffering=0) as raw:
                soundfile.read(raw.fileno(), start=first, out=piece[0, first - start : last - start], closefd=False)
        return piece

    def speech(self, span: Span) -> np.ndarray:
        """The samples of `span` at 16 kHz, as speech models take them."""
        samples = self.read(round(span.start * self.rate), round(span.end * self.rate))[0]
        return samples if self.rate == BASE_RATE else soxr.resample(samples, self.rate, BASE_RATE)
