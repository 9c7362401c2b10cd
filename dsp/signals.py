"""Long signals that are read a piece at a time, so that memory does not grow with length."""

import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from dsp.progress import Progress, no_progress

_SAMPLE = np.dtype(np.float32)
_PAGE_SAMPLES = 1 << 16


class Signal(Protocol):
    @property
    def channels(self) -> int: ...

    @property
    def length(self) -> int: ...

    def read(self, start: int, stop: int) -> np.ndarray:
        """New float32 samples shaped (channels, stop - start), silent outside the signal. Thread-safe."""
        ...


class MemorySignal:
    """A signal held in an array shaped (channels, samples)."""

    def __init__(self, samples: np.ndarray) -> None:
        self._samples = samples
        self.channels, self.length = samples.shape

    def read(self, start: int, stop: int) -> np.ndarray:
        piece = np.zeros((self.channels, stop - start), _SAMPLE)
        first, last = max(start, 0), min(stop, self.length)
        if first < last:
            piece[:, first - start : last - start] = self._samples[:, first:last]
        return piece


class ScratchSignal:
    """A signal in a nameless file, which goes when it is closed or its process dies.

    The file is read, not mapped: mapped pages would count as the process's memory.
    """

    def __init__(self, channels: int, length: int = 0, *, folder: Path | None = None) -> None:
        self.channels, self.length = channels, length
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = threading.RLock()
        # Tracks are mostly silence, and the kernel is slow to read a file's holes.
        self._written: set[int] = set()

    def read(self, start: int, stop: int) -> np.ndarray:
        piece = np.zeros((stop - start, self.channels), _SAMPLE)
        first, last = max(start, 0), min(stop, self.length)
        with self._lock:
            if first < last and not self._written.isdisjoint(_pages(first, last)):
                self._seek(first)
                self._file.readinto(piece[first - start : last - start].data)
        return np.ascontiguousarray(piece.T)

    def append(self, samples: np.ndarray) -> None:
        with self._lock:
            self._write(self.length, samples)
            self.length += samples.shape[1]

    def add(self, start: int, samples: np.ndarray) -> None:
        """Add to what is there. What falls outside the signal is dropped."""
        first, last = max(start, 0), min(start + samples.shape[1], self.length)
        if first < last:
            with self._lock:
                self._write(first, self.read(first, last) + samples[:, first - start : last - start])

    def close(self) -> None:
        self._file.close()

    def _write(self, start: int, samples: np.ndarray) -> None:
        self._written.update(_pages(start, start + samples.shape[1]))
        self._seek(start)
        self._file.write(np.ascontiguousarray(samples.T, _SAMPLE).data)

    def _seek(self, sample: int) -> None:
        self._file.seek(sample * self.channels * _SAMPLE.itemsize)


NewScratch = Callable[[int], ScratchSignal]
"""Makes an empty signal with that many channels. The caller closes it."""


class Mixed:
    """The channels `matrix @ (signal - offsets)`, worked out as they are read."""

    def __init__(self, signal: Signal, matrix: np.ndarray, offsets: np.ndarray | None = None) -> None:
        self._signal, self._matrix = signal, matrix.astype(np.float32)
        self._offsets = None if offsets is None else (matrix @ offsets).astype(np.float32)[:, None]
        diagonal = matrix.shape[0] == matrix.shape[1] and np.array_equal(matrix, np.diag(matrix.diagonal()))
        self._gains = self._matrix.diagonal()[:, None] if diagonal else None
        self.channels, self.length = len(matrix), signal.length

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._signal.read(start, stop)
        if self._gains is None:
            samples = np.einsum("oc,cn->on", self._matrix, samples)
        else:
            samples *= self._gains
        if self._offsets is not None:
            samples[:, max(-start, 0) : max(self.length - start, 0)] -= self._offsets
        return samples


class Summed:
    """Two signals of the same shape, added as they are read."""

    def __init__(self, one: Signal, other: Signal) -> None:
        self._one, self._other = one, other
        self.channels, self.length = one.channels, one.length

    def read(self, start: int, stop: int) -> np.ndarray:
        return self._one.read(start, stop) + self._other.read(start, stop)


def step_powers(signal: Signal, step: int, progress: Progress = no_progress) -> np.ndarray:
    """The energy of all channels in each run of `step` samples."""
    powers, at_once = np.zeros(-(-signal.length // step)), max(_PAGE_SAMPLES // step, 1)
    for first in range(0, len(powers), at_once):
        piece = powers[first : first + at_once]
        steps = signal.read(first * step, (first + len(piece)) * step).reshape(signal.channels, -1, step)
        piece[:] = np.einsum("csn,csn->s", steps, steps)
        progress(first / len(powers))
    return powers


def _pages(start: int, stop: int) -> range:
    return range(start // _PAGE_SAMPLES, (stop - 1) // _PAGE_SAMPLES + 1)
