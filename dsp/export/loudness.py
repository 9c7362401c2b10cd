"""Loudness and true peaks after ITU-R BS.1770, and a limiter for those peaks."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import av
import av.filter
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dsp.export.sound import BLOCK_SAMPLES
from dsp.progress import Progress, no_progress
from dsp.signals import Signal

# The meter reports this, its absolute gate, when it has heard nothing louder.
_SILENT_LUFS = -70.0

# A windowed sinc that gives the wave at eight moments around a sample, from its neighbours on each side.
_REACH = 16
_LAGS = np.arange(-_REACH, _REACH + 1)[:, None] - np.arange(-4, 4) / 8
_INTERPOLATOR = (np.sinc(_LAGS) * np.cos(np.pi * _LAGS / (2 * _REACH + 2)) ** 2).astype(np.float32)
# Between two samples the wave does not reach twice the larger, so most samples need no closer look.
_MOST_OVERSHOOT = 2.0

# The limiter sets its gain once a cell. It falls within a few cells, and rises too slowly to follow a voice's pitch.
_CELL_S = 0.001
_ATTACK_DB_PER_CELL, _RELEASE_DB_PER_CELL = 1.0, 0.15
# Time enough to recover from 40 dB, so that pieces join as if the whole had been limited.
_CELLS_BEFORE, _CELLS_AFTER = 300, 50


def loudness_lufs(blocks: Iterable[np.ndarray], rate: int, channels: int = 1) -> float | None:
    """Integrated loudness of consecutive blocks shaped (channels, samples), by FFmpeg's meter. None for silence."""
    layout, graph, lufs = "mono" if channels == 1 else "stereo", av.filter.Graph(), _SILENT_LUFS
    source = graph.add("abuffer", sample_rate=str(rate), sample_fmt="fltp", channel_layout=layout)
    graph.link_nodes(source, graph.add("ebur128", "metadata=1"), graph.add("abuffersink")).configure()
    for block in blocks:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block, np.float32), "fltp", layout)
        frame.sample_rate = rate
        graph.push(frame)
        measured = None
        with suppress(av.BlockingIOError):
            while True:
                measured = graph.pull()
        if measured:
            lufs = float(measured.metadata["lavfi.r128.I"])
    return lufs if lufs > _SILENT_LUFS else None


def blocks_of(signal: Signal, progress: Progress = no_progress) -> Iterator[np.ndarray]:
    for start in range(0, signal.length, BLOCK_SAMPLES):
        yield signal.read(start, min(start + BLOCK_SAMPLES, signal.length))
        progress(start / signal.length)


def true_peaks(samples: np.ndarray, *, above: float) -> np.ndarray:
    """The height of the wave around each sample, over all channels. It is exact wherever it is `above` that."""
    heights = np.abs(samples)
    for channel, row in zip(samples, heights, strict=True):
        near = np.flatnonzero(row[_REACH:-_REACH] > above / _MOST_OVERSHOOT)
        if len(near):
            between = _INTERPOLATOR.T @ sliding_window_view(channel, len(_INTERPOLATOR))[near].T
            row[near + _REACH] = np.abs(between).max(axis=0)
    return heights.max(axis=0)


class Limited:
    """`signal` with a gain, turned down around any true peak that would pass the ceiling."""

    def __init__(self, signal: Signal, rate: int, *, gain_db: float, ceiling_db: float) -> None:
        self._signal, self._cell = signal, round(_CELL_S * rate)
        self._gain, self._ceiling = 10 ** (gain_db / 20), 10 ** (ceiling_db / 20)
        self.channels, self.length = signal.channels, signal.length

    def read(self, start: int, stop: int) -> np.ndarray:
        cell = self._cell
        first, last = (start // cell - _CELLS_BEFORE) * cell, (stop // cell + _CELLS_AFTER) * cell
        samples = self._signal.read(first, last)
        samples *= np.float32(self._gain)
        peaks = np.maximum.reduceat(true_peaks(samples, above=self._ceiling), np.arange(0, last - first, cell))
        if peaks.max() > self._ceiling:
            excess_db = 20 * np.log10(np.maximum(peaks / self._ceiling, 1), dtype=float)
            # Each edge between cells takes the worse side, so that the ramp across a cell is safe throughout.
            cut_db = np.maximum(np.append(excess_db, 0), np.append(0, excess_db))
            cut_db = _decaying(_decaying(cut_db, _RELEASE_DB_PER_CELL)[::-1], _ATTACK_DB_PER_CELL)[::-1]
            gains = (10 ** (-cut_db / 20)).astype(np.float32)
            samples *= (gains[:-1, None] + np.diff(gains)[:, None] * np.arange(cell, dtype=np.float32) / cell).ravel()
        return samples[:, start - first : stop - first]


def _decaying(values: np.ndarray, step: float) -> np.ndarray:
    """`values`, raised so that none is more than `step` below the one before."""
    slope = step * np.arange(len(values))
    return np.maximum.accumulate(values + slope) - slope
