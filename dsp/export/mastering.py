"""Writing a signal as a file of a given loudness, under a true-peak limit."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from dsp.export.loudness import Limited, blocks_of, loudness_lufs, true_peaks
from dsp.export.sound import BLOCK_SAMPLES
from dsp.export.writers import open_writer
from dsp.progress import Progress, part
from dsp.result import TimeStamp
from dsp.signals import Signal

_AIM_LU, _TOLERANCE_LU = 0.05, 0.5
_MOST_TRIALS, _MOST_WRITES = 8, 3
# Past this, more gain adds distortion and hardly any loudness.
_MOST_MAKE_UP_DB = 18.0
# Meters disagree a little about true peaks, and MP3 moves them.
_HEADROOM_DB, _MP3_HEADROOM_DB = 0.5, 1.0


class Target(NamedTuple):
    lufs: float
    peak_db: float


class Mastered(NamedTuple):
    """The gain that was used, and what the file measures: None for silence."""

    gain_db: float
    lufs: float | None
    true_peak_db: float | None


def master(
    path: Path,
    signal: Signal,
    excerpt: Signal | None,
    target: Target,
    *,
    rate: int,
    stamp: TimeStamp | None,
    progress: Progress,
) -> Mastered:
    """Write `signal`, which is near the target already. Without an `excerpt` to find the gain on, it is only limited.

    The file is then measured, and in the rare case of a miss, written again.
    """
    aim = Target(target.lufs, target.peak_db - (_MP3_HEADROOM_DB if path.suffix == ".mp3" else _HEADROOM_DB))
    for _ in range(_MOST_WRITES):
        gain_db = _make_up_db(excerpt, rate, aim, lambda _: progress(0)) if excerpt else 0.0
        writer = open_writer(path, rate=rate, length=signal.length, bits=24, channels=signal.channels, stamp=stamp)
        with closing(writer):
            limited = Limited(signal, rate, gain_db=gain_db, ceiling_db=aim.peak_db)
            for block in blocks_of(limited, part(progress, 0, 0.5)):
                writer.write(block)
        lufs, peak_db = _measured(path, rate, signal, part(progress, 0.5, 1))
        if lufs is None or peak_db is None:
            break
        missed_lu = target.lufs - lufs if excerpt and gain_db < _MOST_MAKE_UP_DB else 0
        over_db = peak_db - target.peak_db
        if abs(missed_lu) <= _TOLERANCE_LU and over_db <= 0:
            break
        aim = Target(aim.lufs + missed_lu, aim.peak_db - (over_db + _HEADROOM_DB if over_db > 0 else 0))
    return Mastered(gain_db, lufs, peak_db)


def _make_up_db(signal: Signal, rate: int, aim: Target, progress: Progress) -> float:
    """The gain that gives the loudness after limiting, by the secant method."""
    gain_db, slope, last = 0.0, 1.0, None
    for _ in range(_MOST_TRIALS):
        limited = Limited(signal, rate, gain_db=gain_db, ceiling_db=aim.peak_db)
        lufs = loudness_lufs(blocks_of(limited, progress), rate, signal.channels)
        if lufs is None or abs(aim.lufs - lufs) < _AIM_LU:
            break
        if last:
            slope = min(max((lufs - last[1]) / (gain_db - last[0]), 0.1), 1)
        last, gain_db = (gain_db, lufs), min(gain_db + (aim.lufs - lufs) / slope, _MOST_MAKE_UP_DB)
        if gain_db == last[0]:
            break
    return gain_db


def _measured(path: Path, rate: int, shape: Signal, progress: Progress) -> tuple[float | None, float | None]:
    """The loudness and true peak in dB of a file with the channels and length of `shape`, as a player decodes it."""
    peak = 0.0

    def blocks() -> Iterator[np.ndarray]:
        nonlocal peak
        for number, block in enumerate(_decoded(path)):
            peak = max(peak, float(np.abs(block).max()))
            peak = max(peak, float(true_peaks(block, above=peak).max()))
            progress(number * BLOCK_SAMPLES / shape.length)
            yield block

    lufs = loudness_lufs(blocks(), rate, shape.channels)
    return lufs, 20 * math.log10(peak) if peak else None


def _decoded(path: Path) -> Iterator[np.ndarray]:
    """By FFmpeg, because soundfile seeks after each read, which garbles MP3."""
    planar = av.AudioResampler("fltp", frame_size=BLOCK_SAMPLES)
    with path.open("rb") as file, av.open(file, "r", format=path.suffix[1:]) as container:
        for frame in chain(container.decode(audio=0), [None]):
            yield from (block.to_ndarray() for block in planar.resample(frame))
