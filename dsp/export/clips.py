"""Cutting a talker's speech into clips that a recogniser takes whole."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dsp.export.sound import Residual, Stems
from dsp.export.transcript import UNASSIGNED
from dsp.result import Clip, Result, Segment
from dsp.separation import Span
from dsp.signals import Signal
from dsp.smoothing import joined

LONGEST_CLIP_S = 30.0
"""Whisper's window."""
PADDING_S = 0.25
# A pause of up to this is a breath within one utterance, and recognisers do better with the whole sentence.
UTTERANCE_GAP_S = 1.0
# A long utterance is cut no nearer than this to either end, so that no piece is a scrap.
_SHORTEST_PIECE_S = 5.0
_STEP_S, _PAUSE_STEPS = 0.02, 10


def list_clips(result: Result, stems: Stems, suffix: str) -> list[Clip]:
    sources: list[tuple[str | None, Sequence[Segment], Signal]] = [
        (talker.id, talker.segments, track) for talker, track in zip(result.talkers, stems.tracks, strict=True)
    ]
    sources.append((None, result.unassigned, Residual(stems.mixture, stems.tracks)))
    clips = []
    for talker, segments, signal in sources:
        spoken = [Span(one.start, one.end) for one in segments]
        spans = clip_spans(spoken, signal, rate=stems.rate, seconds=result.input.end_s)
        clips += [
            Clip(file=f"{talker or UNASSIGNED}-{number:04d}.{suffix}", talker=talker, start=start, end=end)
            for number, (start, end) in enumerate(spans, 1)
        ]
    return sorted(clips, key=lambda clip: clip.start)


def clip_spans(segments: Sequence[Span], track: Signal, *, rate: int, seconds: float) -> list[Span]:
    """Padded spans, apart and each at most `LONGEST_CLIP_S`, that cover the sorted `segments`."""
    spans = []
    for first_s, last_s in joined(np.array(segments, float), UTTERANCE_GAP_S).tolist():
        edges, end = [round(max(first_s - PADDING_S, 0), 3)], round(min(last_s + PADDING_S, seconds), 3)
        while end - edges[-1] > LONGEST_CLIP_S:
            latest = min(edges[-1] + LONGEST_CLIP_S, end - _SHORTEST_PIECE_S)
            edges.append(quietest_moment(track, rate, edges[-1] + _SHORTEST_PIECE_S, latest))
        spans += [Span(*pair) for pair in pairwise([*edges, end])]
    return spans


def quietest_moment(track: Signal, rate: int, earliest: float, latest: float) -> float:
    """The middle of the deepest pause; of pauses about as deep, a late one."""
    step, start = round(_STEP_S * rate), round(earliest * rate)
    steps = int((latest - earliest) / _STEP_S)
    power = track.read(start, start + steps * step).reshape(steps, step).var(axis=1, dtype=float)
    pauses = np.convolve(power, np.hanning(_PAUSE_STEPS + 2)[1:-1], "valid") + 1e-4 * power.mean() + 1e-30
    best = np.argmin(pauses * np.linspace(4, 1, len(pauses)))
    return round(earliest + float(best + _PAUSE_STEPS / 2) * _STEP_S, 3)
