"""The finished mix: every talker equally loud, brought to a loudness target under a true-peak limit."""

import math
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np

from dsp.export.loudness import blocks_of, loudness_lufs
from dsp.export.mastering import Target, master
from dsp.export.sound import BLOCK_SAMPLES, Residual, Stems, resampled_blocks
from dsp.export.writers import MP3_RATES, stamp_at
from dsp.fades import SOFT_EDGE_S, opened
from dsp.options.output import MixOptions
from dsp.progress import Progress, part
from dsp.result import Mix, Notice, Result, Segment
from dsp.signals import MemorySignal, ScratchSignal, Signal

# This many seconds, spread over the speech, tell its loudness within about 0.25 LU.
_EXCERPT_S = 160
# The meter gates in windows of 0.4 s, at an absolute level too. Excerpts are measured at this peak.
_MEASURED_PEAK = 0.5
# A voice in one ear alone is tiring.
_WIDEST_PAN = 0.7
_UNASSIGNED_FADE_S = 0.2
_OFFSET_PIECES = 8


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
        speech, target = _speech(result), Target(options.mix_lufs, options.mix_peak_db)
        excerpt = unlimited if length <= _EXCERPT_S * rate else MemorySignal(_excerpt(unlimited, speech, rate))
        make_up_db, lufs, peak_db = master(
            path,
            unlimited,
            excerpt if speech else None,
            target,
            rate=rate,
            stamp=stamp_at(result),
            progress=part(progress, 0.2, 1),
        )

    over_files_db = make_up_db - result.output.gain_db - 20 * math.log10(stems.level)
    return Mix(
        file=path.name,
        lufs=None if lufs is None else round(lufs, 1),
        true_peak_db=None if peak_db is None else round(peak_db, 1),
        target_lufs=options.mix_lufs,
        peak_limit_db=options.mix_peak_db,
        room_tone=options.mix_room_tone,
        stereo=options.mix_stereo,
        gains_db={talker: round(20 * math.log10(gain) + over_files_db, 1) for talker, gain in gains.items() if gain},
    )


def missed_target(result: Result, mix: Mix) -> list[Notice]:
    if mix.lufs is None or not _speech(result):
        return [Notice(code="mix_off_target", message="the mix holds no speech, because none was found")]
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
        # The residual holds any DC offset of the recorder's, which the gain would make loud.
        residual = Residual(stems.mixture, stems.tracks)
        places = np.linspace(0, self.length, _OFFSET_PIECES + 1, dtype=int)
        self._offset = np.median([residual.read(at, min(at + stems.rate, end)).mean() for at, end in pairwise(places)])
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
            residual = self._stems.mixture.read(start, stop) - sum(tracks) - self._offset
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


def _speech(result: Result) -> list[Segment]:
    return [*result.unassigned, *(segment for talker in result.talkers for segment in talker.segments)]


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
    lufs = loudness_lufs((block * scale for block in blocks_of(MemorySignal(excerpt))), rate)
    return None if lufs is None else scale * 10 ** ((target_lufs - lufs) / 20)
