"""The finished mix: every talker equally loud, brought to a loudness target under a true-peak limit."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import soundfile

from dsp.export.loudness import Limited, loudness_lufs, true_peaks
from dsp.export.sound import BLOCK_SAMPLES, Stems, resampled_blocks
from dsp.export.writers import MP3_RATES, open_writer, stamp_at
from dsp.fades import SOFT_EDGE_S, opened
from dsp.options.output import MixOptions
from dsp.progress import Progress, no_progress, part
from dsp.result import Mix, Notice, Result, Segment
from dsp.signals import MemorySignal, ScratchSignal, Signal

# This many seconds, spread over the speech, tell its loudness within about 0.25 LU.
_EXCERPT_S = 160
# The meter gates in windows of 0.4 s, at an absolute level too. Excerpts are measured at this peak.
_MEASURED_PEAK = 0.5
_AIM_LU, _TOLERANCE_LU = 0.05, 0.5
_MOST_TRIALS, _MOST_WRITES = 8, 3
# Past this, more gain adds distortion and hardly any loudness.
_MOST_MAKE_UP_DB = 12.0
# Meters disagree a little about true peaks, and MP3 moves them.
_HEADROOM_DB = {"wav": 0.3, "flac": 0.3, "mp3": 1.0}
# A voice in one ear alone is tiring.
_WIDEST_PAN = 0.7
_UNASSIGNED_FADE_S = 0.2


def write_mix(folder: Path, result: Result, stems: Stems, options: MixOptions, progress: Progress) -> Mix:
    path, rate = folder / f"mix.{options.mix_format}", result.output.sample_rate
    if options.mix_format == "mp3":
        rate = next((allowed for allowed in MP3_RATES if allowed >= rate), MP3_RATES[-1])
    gains = {}
    for talker, track in zip(result.talkers, stems.tracks, strict=True):
        gains[talker.id] = _gain_to(options.mix_lufs, _excerpt(track, talker.segments, stems.rate), stems.rate)
        progress(0)
    balanced = _Balanced(result, stems, list(gains.values()), options)

    with closing(ScratchSignal(balanced.channels, folder=folder)) as unlimited:
        length = round(result.output.samples * rate / result.output.sample_rate)
        for block in resampled_blocks(balanced, stems.rate, rate, length, BLOCK_SAMPLES):
            unlimited.append(block)
            progress(0.2 * unlimited.length / length)
        gain, lufs, peak_db = _master(path, unlimited, rate, result, options, part(progress, 0.2, 1))

    in_files = stems.level * 10 ** (result.output.gain_db / 20)
    return Mix(
        file=path.name,
        lufs=None if lufs is None else round(lufs, 1),
        true_peak_db=None if peak_db is None else round(peak_db, 1),
        target_lufs=options.mix_lufs,
        peak_limit_db=options.mix_peak_db,
        room_tone=options.mix_room_tone,
        stereo=options.mix_stereo,
        gains_db={talker: round(20 * math.log10(own * gain / in_files), 1) for talker, own in gains.items() if own},
    )


def missed_target(mix: Mix) -> list[Notice]:
    if mix.lufs is None:
        return [Notice(code="mix_off_target", message="the mix is silent, because no speech was found")]
    message = (
        f"the mix is at {mix.lufs:g} LUFS: it cannot reach {mix.target_lufs:g} with peaks below "
        f"{mix.peak_limit_db:g} dB; lower mix_lufs, or raise mix_peak_db"
    )
    return [Notice(code="mix_off_target", message=message)] if abs(mix.lufs - mix.target_lufs) > 1 else []


class _Balanced:
    """The tracks, each at its gain and place, over the room tone. Speech that fits no talker is heard in full."""

    def __init__(self, result: Result, stems: Stems, gains: Sequence[float | None], options: MixOptions) -> None:
        self.channels, self.length = 2 if options.mix_stereo else 1, stems.mixture.length
        self._stems, self._room_tone = stems, options.mix_room_tone
        self._unassigned = np.reshape([(one.start, one.end) for one in result.unassigned], (-1, 2))
        known = [gain for gain in gains if gain]
        # The residual is raised like the middle talker, so that the room sounds as it did behind them.
        usual = float(np.median(known)) if known else self._gain_without_talkers(result, options)
        azimuths = [*(talker.azimuth_deg for talker in result.talkers), None]
        self._weights = [
            np.float32(gain or usual) * self._pan(azimuth)
            for gain, azimuth in zip([*gains, usual], azimuths, strict=True)
        ]

    def read(self, start: int, stop: int) -> np.ndarray:
        tracks = [track.read(start, stop) for track in self._stems.tracks]
        mixed = np.zeros((self.channels, stop - start), np.float32)
        for track, weights in zip(tracks, self._weights, strict=False):
            if track.any():
                mixed += weights * track
        speech = opened(self._unassigned, start, stop, rate=self._stems.rate, fade_s=_UNASSIGNED_FADE_S)
        if self._room_tone or speech.any():
            residual = self._stems.mixture.read(start, stop) - sum(tracks)
            mixed += self._weights[-1] * (residual * np.clip(speech, self._room_tone, 1))
        return mixed

    def _gain_without_talkers(self, result: Result, options: MixOptions) -> float:
        excerpt = _excerpt(self._stems.mixture, result.unassigned, self._stems.rate)
        return _gain_to(options.mix_lufs, excerpt, self._stems.rate) or self._stems.level

    def _pan(self, azimuth_deg: float | None) -> np.ndarray:
        """Each channel's weight, at constant power, so that panning leaves a talker's loudness as it is."""
        if self.channels == 1:
            return np.ones((1, 1), np.float32)
        angle = math.pi / 4 * (1 - _WIDEST_PAN * math.sin(math.radians(azimuth_deg or 0)))
        return np.array([[math.cos(angle)], [math.sin(angle)]], np.float32)


def _excerpt(signal: Signal, segments: Sequence[Segment], rate: int) -> np.ndarray:
    """Whole seconds from all over the segments, end to end."""
    spans = (range(int(one.start - SOFT_EDGE_S), math.ceil(one.end + SOFT_EDGE_S)) for one in segments)
    seconds = sorted(set().union(*spans))
    picks = np.linspace(0, len(seconds) - 1, min(len(seconds), _EXCERPT_S)).round().astype(int)
    excerpt = np.zeros((signal.channels, len(picks), rate), np.float32)
    for place, pick in enumerate(picks):
        excerpt[:, place] = signal.read(seconds[pick] * rate, (seconds[pick] + 1) * rate)
    return excerpt.reshape(signal.channels, -1)


def _gain_to(target_lufs: float, excerpt: np.ndarray, rate: int) -> float | None:
    """None for silence."""
    if not (peak := float(max(excerpt.max(initial=0), -excerpt.min(initial=0)))):
        return None
    scale = _MEASURED_PEAK / peak
    lufs = loudness_lufs((block * scale for block in _blocks(MemorySignal(excerpt))), rate)
    return None if lufs is None else scale * 10 ** ((target_lufs - lufs) / 20)


def _master(
    path: Path, unlimited: Signal, rate: int, result: Result, options: MixOptions, progress: Progress
) -> tuple[float, float | None, float | None]:
    """Write the file. Returns the gain that was used, and the file's loudness and true peak in dB.

    The gain is found on an excerpt. The file is then measured, and in the rare case of a miss, written again.
    """
    speech = [*result.unassigned, *(segment for talker in result.talkers for segment in talker.segments)]
    excerpt = unlimited if unlimited.length <= _EXCERPT_S * rate else MemorySignal(_excerpt(unlimited, speech, rate))
    aim_lufs, ceiling_db = options.mix_lufs, options.mix_peak_db - _HEADROOM_DB[options.mix_format]
    for _ in range(_MOST_WRITES):
        ceiling = 10 ** (ceiling_db / 20)
        gain_db = _make_up_db(excerpt, rate, aim_lufs, ceiling, lambda _: progress(0)) if speech else 0.0
        limited = Limited(unlimited, rate, gain=10 ** (gain_db / 20), ceiling=ceiling)
        shape = {"rate": rate, "length": limited.length, "channels": limited.channels}
        with closing(open_writer(path, **shape, bits=24, stamp=stamp_at(result))) as writer:
            for block in _blocks(limited, part(progress, 0, 0.5)):
                writer.write(block)
        lufs, peak_db = _measured(path, part(progress, 0.5, 1))
        if lufs is None or peak_db is None or not speech:
            break
        missed_lu, over_db = options.mix_lufs - lufs, peak_db - options.mix_peak_db
        if (abs(missed_lu) <= _TOLERANCE_LU or gain_db == _MOST_MAKE_UP_DB) and over_db <= 0:
            break
        aim_lufs += missed_lu
        ceiling_db -= over_db + _HEADROOM_DB["wav"] if over_db > 0 else 0
    return 10 ** (gain_db / 20), lufs, peak_db


def _make_up_db(signal: Signal, rate: int, target_lufs: float, ceiling: float, progress: Progress) -> float:
    """The gain that gives the target after limiting, by the secant method."""
    gain_db, slope, last = 0.0, 1.0, None
    for _ in range(_MOST_TRIALS):
        limited = Limited(signal, rate, gain=10 ** (gain_db / 20), ceiling=ceiling)
        lufs = loudness_lufs(_blocks(limited, progress), rate, signal.channels)
        if lufs is None or abs(target_lufs - lufs) < _AIM_LU:
            break
        if last:
            slope = min(max((lufs - last[1]) / (gain_db - last[0]), 0.1), 1)
        last, gain_db = (gain_db, lufs), min(gain_db + (target_lufs - lufs) / slope, _MOST_MAKE_UP_DB)
        if gain_db == last[0]:
            break
    return gain_db


def _measured(path: Path, progress: Progress) -> tuple[float | None, float | None]:
    """The file's loudness and true peak in dB, as a player would decode it."""
    peak = 0.0

    def blocks() -> Iterator[np.ndarray]:
        nonlocal peak
        while (block := np.ascontiguousarray(file.read(BLOCK_SAMPLES, "float32", always_2d=True).T)).size:
            peak = max(peak, float(np.abs(block).max()))
            peak = max(peak, float(true_peaks(block, above=peak).max()))
            progress(file.tell() / file.frames)
            yield block

    with path.open("rb", buffering=0) as raw, soundfile.SoundFile(raw.fileno(), closefd=False) as file:
        lufs = loudness_lufs(blocks(), file.samplerate, file.channels)
    return lufs, 20 * math.log10(peak) if peak else None


def _blocks(signal: Signal, progress: Progress = no_progress) -> Iterator[np.ndarray]:
    for start in range(0, signal.length, BLOCK_SAMPLES):
        yield signal.read(start, min(start + BLOCK_SAMPLES, signal.length))
        progress(start / signal.length)
