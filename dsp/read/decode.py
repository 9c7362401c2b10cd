"""Decoding a recording once, at the working rate, while watching its level."""

import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import soxr

from dsp.errors import InputError
from dsp.limits import Limits
from dsp.progress import Progress
from dsp.read.file import Blocks
from dsp.read.fileset import FileSet
from dsp.result import Notice
from dsp.threads import thread_count

# Beyond this, a float sample is a misread byte pattern, and squares of sums would overflow.
_LARGEST_SAMPLE = 2.0**40
_LOUDNESS_STEP_S = 0.25
_ROW_FRAMES = 128
# Clipping leaves neighbouring samples equal at the very top. Quiet 16-bit sound does so by rounding alone.
_FLAT_TOPS, _LOWEST_CLIP_LEVEL, _AT_THE_TOP = 5, 0.1, 0.999


@dataclass
class Decoded:
    """What was learnt while decoding."""

    frames: int = 0
    peak: float = 0.0
    flat_tops: int = 0
    sums: np.ndarray = field(default_factory=lambda: np.zeros(1))
    loudness: list[float] = field(default_factory=list)
    """The channels' rapid changes, about every quarter second. Hum and offsets hardly count."""
    notices: list[Notice] = field(default_factory=list)


def decode(
    recording: FileSet,
    picks: Sequence[int],
    keep: Callable[[np.ndarray], None],
    *,
    rate: int,
    limits: Limits,
    progress: Progress,
    only_s: float | None = None,
) -> Decoded:
    """Hand the picked channels to `keep` in pieces shaped (channels, samples), at `rate`, up to `only_s` if given."""
    seen = Decoded()
    seconds = only_s or recording.seconds or _counted_seconds(recording, picks, limits, progress)
    stream = soxr.ResampleStream(recording.rate, rate, len(picks)) if recording.rate != rate else None
    watched = _watched(recording, picks, seen, limits, round(only_s * recording.rate) if only_s else sys.maxsize)
    with closing(watched) as blocks, closing(_one_ahead(blocks)) as ahead:
        for block in ahead if thread_count() > 1 else blocks:
            keep((stream.resample_chunk(block) if stream else block).T)
            progress(min(seen.frames / recording.rate / seconds, 1))
    if stream and seen.frames:
        keep(stream.resample_chunk(np.zeros((0, len(picks)), np.float32), last=True).T)
    if seen.flat_tops >= _FLAT_TOPS:
        message = (
            f"the recording is clipped at {seen.flat_tops} samples or more, which distorts the tracks; record lower"
        )
        seen.notices.append(Notice(code="clipped_input", message=message))
    return seen


def _counted_seconds(recording: FileSet, picks: Sequence[int], limits: Limits, progress: Progress) -> float:
    """The length of a recording that states none. Nothing is stored, so one past the limit never touches the disk."""
    frames = 0
    for block in recording.blocks(picks, []):
        frames += len(block)
        limits.check_seconds(frames / recording.rate, recording.name)
        progress(0)
    return max(frames, 1) / recording.rate


def _watched(
    recording: FileSet, picks: Sequence[int], seen: Decoded, limits: Limits, most_frames: int
) -> Generator[np.ndarray, None, None]:
    step = round(_LOUDNESS_STEP_S * recording.rate)
    for whole in recording.blocks(picks, seen.notices):
        if not len(block := whole[: most_frames - seen.frames]):
            return
        peak = float(np.maximum(block.max(), -block.min()))
        if not peak < _LARGEST_SAMPLE:
            frame, channel = np.argwhere(~(np.abs(block) < _LARGEST_SAMPLE))[0]
            raise InputError(
                "non_finite_samples",
                f"{recording.name} has a sample that is NaN, not finite or absurdly large in channel "
                f"{picks[channel] + 1} at {(seen.frames + frame) / recording.rate:.2f} s; export it as 24-bit PCM",
            )
        if _AT_THE_TOP * peak > seen.peak:
            seen.flat_tops = 0
        seen.peak = max(seen.peak, peak)
        if peak >= max(_AT_THE_TOP * seen.peak, _LOWEST_CLIP_LEVEL):
            seen.flat_tops += _flat_tops(block, _AT_THE_TOP * peak)
        seen.sums = seen.sums + _channel_sums(block)
        seen.loudness += _loudness(block, step, seen.frames)
        seen.frames += len(block)
        limits.check_seconds(seen.frames / recording.rate, recording.name)
        yield block


def _flat_tops(block: np.ndarray, top: float) -> int:
    samples, channels = block.ravel(), block.shape[1]
    high = np.flatnonzero(np.abs(samples[channels:]) >= top)
    return int(np.count_nonzero(samples[high] == samples[high + channels]))


def _channel_sums(block: np.ndarray) -> np.ndarray:
    """Added in wide rows first, because numpy is ten times slower down a few long columns."""
    whole = len(block) // _ROW_FRAMES * _ROW_FRAMES
    rows = block[:whole].reshape(-1, _ROW_FRAMES * block.shape[1]).sum(axis=0).reshape(_ROW_FRAMES, -1)
    return np.concatenate([rows, block[whole:]]).sum(axis=0, dtype=float)


def _loudness(block: np.ndarray, step: int, frames_before: int) -> list[float]:
    """One figure for each step that starts here: the changes at about 4 kHz, which favour speech at any rate."""
    apart = step // 1000
    later = block[min(apart, len(block) - 1) :: 4 * apart]
    changes = np.abs(later - block[:: 4 * apart][: len(later)]).ravel()
    starts = np.arange(-frames_before % step, len(block), step) // (4 * apart)
    return np.add.reduceat(changes, np.minimum(starts, len(later) - 1) * block.shape[1]).tolist()


def _one_ahead(blocks: Blocks) -> Generator[np.ndarray, None, None]:
    """The same blocks, each decoded in a second thread while the one before is resampled and stored."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block
