"""Decoding a take once, into a scratch file at the working rate, while watching its level."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import soxr

from dsp.errors import InputError
from dsp.limits import Limits
from dsp.progress import Progress
from dsp.read.file import Blocks
from dsp.read.take import Take
from dsp.result import Notice
from dsp.signals import ScratchSignal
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
    """The first channel's rapid changes, about every quarter second. Hum and offsets hardly count."""
    notices: list[Notice] = field(default_factory=list)


def decode(
    take: Take, picks: Sequence[int], into: ScratchSignal, *, rate: int, limits: Limits, progress: Progress
) -> Decoded:
    """Append the picked channels to `into`, resampled to `rate`."""
    seen, seconds = Decoded(), take.seconds or _counted_seconds(take, picks, limits, progress)
    stream = soxr.ResampleStream(take.rate, rate, len(picks)) if take.rate != rate else None
    with closing(_watched(take, picks, seen, limits)) as blocks, closing(_one_ahead(blocks)) as ahead:
        for block in ahead if thread_count() > 1 else blocks:
            into.append((stream.resample_chunk(block) if stream else block).T)
            progress(min(into.length / rate / seconds, 1))
    if stream and seen.frames:
        tail = stream.resample_chunk(np.zeros((0, len(picks)), np.float32), last=True)
        into.append(tail.T)
    if seen.flat_tops >= _FLAT_TOPS:
        message = (
            f"the recording is clipped at {seen.flat_tops} samples or more, which distorts the tracks; record lower"
        )
        seen.notices.append(Notice(code="clipped_input", message=message))
    return seen


def _counted_seconds(take: Take, picks: Sequence[int], limits: Limits, progress: Progress) -> float:
    """The length of a take that does not state it. Nothing is stored, so one past the limit never touches the disk."""
    frames = 0
    for block in take.blocks(picks, []):
        frames += len(block)
        limits.check_seconds(frames / take.rate, take.name)
        progress(0)
    return frames / take.rate


def _watched(take: Take, picks: Sequence[int], seen: Decoded, limits: Limits) -> Generator[np.ndarray, None, None]:
    step = round(_LOUDNESS_STEP_S * take.rate)
    for block in take.blocks(picks, seen.notices):
        peak = float(np.maximum(block.max(), -block.min()))
        if not peak < _LARGEST_SAMPLE:
            frame, channel = np.argwhere(~(np.abs(block) < _LARGEST_SAMPLE))[0]
            raise InputError(
                "non_finite_samples",
                f"{take.name} has a sample that is NaN, not finite or absurdly large in channel "
                f"{picks[channel] + 1} at {(seen.frames + frame) / take.rate:.2f} s; export it again as 24-bit PCM",
            )
        if _AT_THE_TOP * peak > seen.peak:
            seen.flat_tops = 0
        seen.peak = max(seen.peak, peak)
        if peak >= max(_AT_THE_TOP * seen.peak, _LOWEST_CLIP_LEVEL):
            seen.flat_tops += _flat_tops(block, _AT_THE_TOP * peak)
        seen.sums = seen.sums + _channel_sums(block)
        seen.loudness += _loudness(block[:, 0], step, seen.frames)
        seen.frames += len(block)
        limits.check_seconds(seen.frames / take.rate, take.name)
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


def _loudness(samples: np.ndarray, step: int, frames_before: int) -> list[float]:
    """One figure for each step that starts here: the changes at about 4 kHz, which favour speech at any rate."""
    stride = max(step // 1000, 1)
    changes = np.abs(np.diff(samples[::stride], append=samples[-1]))
    return np.add.reduceat(changes, np.arange(-frames_before % step, len(samples), step) // stride).tolist()


def _one_ahead(blocks: Blocks) -> Generator[np.ndarray, None, None]:
    """The same blocks, each decoded in a second thread while the one before is resampled and stored."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block
