"""When a talker speaks, and when their track is open."""

from collections.abc import Sequence

import numpy as np

from dsp.separate.blocks import FRAMES_PER_S
from dsp.separate.sources import Source
from dsp.smoothing import moving_sum

_SMOOTHING_FRAMES = 5
# Speech has to reach this share of the talker's usual support somewhere, within these bounds: in noise few bins vote.
_SURE_SHARE, _SURE_BOUNDS = 0.2, (0.3, 3.0)
# It then lasts while support stays above this share of that mark.
_LIKELY_SHARE = 0.15
# Or while the voice keeps this share of its usual power: under many others it may own no votes at all.
_LOUD_SHARE = 0.1
# A shorter pause is part of the same stretch of speech.
_PAUSE_S = 1.0
# Votes come from a sound's rise, so speech ends a while after its last ones.
_LEAD_S, _TAIL_S = 0.02, 0.12
# Soft edges of words, such as an s or an f, leave no votes.
_OPEN_S, _FADE_S = 0.2, 0.1


def speaking_frames(pieces: Sequence[Source], frames: int) -> np.ndarray:
    """The stretches in which the pieces' talker speaks, as first and last frames shaped (count, 2)."""
    support, power = np.zeros((2, frames), np.float32)
    for piece in pieces:
        support[piece.block.frames] += piece.support * piece.block.fade
        power[piece.block.frames] += piece.power * piece.block.fade
    support = moving_sum(support, _SMOOTHING_FRAMES) / _SMOOTHING_FRAMES
    usual = support @ support / (support.sum() + 1e-9)
    mark = np.clip(_SURE_SHARE * usual, *_SURE_BOUNDS)
    power = moving_sum(power, _SMOOTHING_FRAMES)
    loud = power * support.sum() > _LOUD_SHARE * (power @ support)
    edges = np.flatnonzero(np.diff((support > _LIKELY_SHARE * mark) | loud, prepend=False, append=False))
    stretches = joined(edges.reshape(-1, 2), _PAUSE_S)
    sure = [support[first:last].max() > mark for first, last in stretches]
    return stretches[sure] + np.array([-_LEAD_S, _TAIL_S]) * FRAMES_PER_S


def joined(stretches: np.ndarray, pause_s: float = 0.0) -> np.ndarray:
    """Stretches of frames, sorted, with those that overlap or have less than `pause_s` between them made one."""
    if not len(stretches):
        return stretches
    stretches = stretches[np.argsort(stretches[:, 0])]
    ends = np.maximum.accumulate(stretches[:, 1])
    breaks = stretches[1:, 0] - ends[:-1] > pause_s * FRAMES_PER_S
    return np.column_stack([stretches[np.r_[True, breaks], 0], ends[np.r_[breaks, True]]])


def gate(stretches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The track's gain as frames and values to interpolate: one around the speech and zero away from it."""
    fade = _FADE_S * FRAMES_PER_S
    opened = joined(stretches + np.array([-_OPEN_S, _OPEN_S]) * FRAMES_PER_S, 2 * _FADE_S)
    corners = np.repeat(opened, 2, axis=1) + np.array([-fade, 0, 0, fade])
    return corners.ravel(), np.tile([0.0, 1.0, 1.0, 0.0], len(opened))
