"""Writing a result's audio: tracks, residual, mixture, clips, and the peaks that draw them."""

import json
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soxr

from dsp.export.writers import open_writer, stamp_at
from dsp.progress import Progress
from dsp.result import Output, Result
from dsp.signals import Signal
from dsp.stored import StoredSignal
from dsp.threads import thread_count

MOST_PEAKS = 4000
BLOCK_SAMPLES = 2**17
# The largest sample that 16 bits hold, and where a too hot recording's largest one is put.
_FULL_SCALE, _HOT_PEAK = 1 - 2**-15, 0.98
# Below this peak (-72 dB), 24 bits would add audible noise.
_FAINT_PEAK = 2.0**-12


class Residual:
    """The mixture minus the tracks."""

    channels = 1

    def __init__(self, mixture: Signal, tracks: Sequence[Signal]) -> None:
        self._mixture, self._tracks, self.length = mixture, tracks, mixture.length

    def read(self, start: int, stop: int) -> np.ndarray:
        return self._mixture.read(start, stop) - sum(track.read(start, stop) for track in self._tracks)


@dataclass(frozen=True)
class Stems:
    """Mono signals at `rate`. Multiplied by `level`, they are at the recording's level."""

    mixture: Signal
    tracks: Sequence[Signal]
    rate: int
    level: float


def write_sounds(folder: Path, result: Result, stems: Stems, progress: Progress) -> Output:
    """Write every audio file that `result` names, and the peaks. Returns its `output` with the gain that was needed."""
    output, bits = result.output, 24
    peaks = _write_full_length(folder, result, stems, output.gain_db, bits, progress)
    # Resampling and separation both move peaks, so only writing tells; nearly always the first try stands.
    highest = float(peaks.max())
    if highest > _FULL_SCALE or 0 < highest < _FAINT_PEAK:
        if highest < _FAINT_PEAK and output.residual.endswith(".wav"):
            bits = 32
        else:
            more_db = math.floor(2000 * math.log10(_HOT_PEAK / highest)) / 100
            output = output.model_copy(update={"gain_db": round(output.gain_db + more_db, 2)})
        peaks = _write_full_length(folder, result, stems, output.gain_db, bits, lambda _: progress(1))
    _write_clips(folder, result, bits, progress)

    lanes = [*(talker.id for talker in result.talkers), "residual", "mixture"]
    decimals = 3 - math.floor(math.log10(peaks.max() or 1))
    rounded = dict(zip(lanes, peaks.astype(float).round(decimals).tolist(), strict=True))
    document = {"version": 1, "seconds_per_peak": _peak_step(output) / output.sample_rate, "peaks": rounded}
    (folder / output.peaks).write_text(json.dumps(document, separators=(",", ":")))
    return output


def _peak_step(output: Output) -> int:
    return max(-(-output.samples // MOST_PEAKS), output.sample_rate // 200)


def _write_full_length(
    folder: Path, result: Result, stems: Stems, gain_db: float, bits: int, progress: Progress
) -> np.ndarray:
    """Returns the peaks, shaped (files, steps), of the tracks, the residual and the mixture.

    From the first sample that would clip, it only measures: the files must be written again anyway.
    """
    output, step = result.output, _peak_step(result.output)
    size = step * max(BLOCK_SAMPLES // step, 1)
    names = [*(talker.track for talker in result.talkers), output.residual, output.mixture]
    depths = [bits] * (len(names) - 1) + [16 if bits == 24 else bits]
    streams = [
        resampled_blocks(signal, stems.rate, output.sample_rate, output.samples, size)
        for signal in (*stems.tracks, stems.mixture)
    ]
    scale, peaks, too_hot = np.float32(stems.level * 10 ** (gain_db / 20)), [], threading.Event()

    with ExitStack() as stack:
        new_writer = partial(open_writer, rate=output.sample_rate, length=output.samples, stamp=stamp_at(result))
        writers = [
            stack.enter_context(closing(new_writer(folder / name, bits=depth)))
            for name, depth in zip(names, depths, strict=True)
        ]
        each: Callable = stack.enter_context(ThreadPoolExecutor(thread_count())).map if thread_count() > 1 else map

        def write(lane: int, samples: np.ndarray) -> np.ndarray:
            starts = np.arange(0, len(samples), step)
            highs = np.maximum(np.maximum.reduceat(samples, starts), -np.minimum.reduceat(samples, starts)) * scale
            if not np.isfinite(highs).all():
                raise FloatingPointError(f"{names[lane]} would not be finite")
            if too_hot.is_set() or highs.max() > _FULL_SCALE:
                too_hot.set()
            elif highs.any():
                writers[lane].write(samples * scale)
            else:
                writers[lane].skip(len(samples))
            return np.abs(highs)

        for start in range(0, output.samples, size):
            *tracks, mixture = (block[0] for block in each(next, streams))
            residual = mixture.copy()
            for track in tracks:
                residual -= track
            peaks.append(list(each(write, range(len(names)), [*tracks, residual, mixture])))
            progress(start / output.samples)
    return np.concatenate(peaks, axis=1)


def resampled_blocks(signal: Signal, rate: int, new_rate: int, length: int, size: int) -> Iterator[np.ndarray]:
    """Exactly `length` samples at `new_rate`, in blocks shaped (channels, `size`)."""
    stream = soxr.ResampleStream(rate, new_rate, signal.channels) if rate != new_rate else None
    held, position = np.zeros((0, signal.channels), np.float32), 0
    for start in range(0, length, size):
        count = min(size, length - start)
        if not stream:
            yield signal.read(start, start + count)
            continue
        while len(held) < count:
            held = np.concatenate([held, stream.resample_chunk(signal.read(position, position + BLOCK_SAMPLES).T)])
            position += BLOCK_SAMPLES
        yield held[:count].T
        held = held[count:]


def _write_clips(folder: Path, result: Result, bits: int, progress: Progress) -> None:
    """Clips are cut from the written files, so they hold exactly the same samples."""
    rate, source_of = result.output.sample_rate, {talker.id: talker.track for talker in result.talkers}
    for clip in result.clips:
        first, last = round(clip.start * rate), min(round(clip.end * rate), result.output.samples)
        samples = StoredSignal(folder / source_of.get(clip.talker or "", result.output.residual)).read(first, last)
        stamp = stamp_at(result, first)
        with closing(open_writer(folder / clip.file, rate=rate, length=last - first, bits=bits, stamp=stamp)) as writer:
            writer.write(samples)
        progress(1)
