"""When a talker speaks, and when their track is open."""

from collections.abc import Sequence

import numpy as np

from dsp.describe.observations import Observation
from dsp.fades import SOFT_EDGE_S
from dsp.separate.blocks import FRAMES_PER_S
from dsp.smoothing import joined, moving_sum, runs

_SMOOTHING_FRAMES = 5
# Speech has to reach this share of the talker's usual support somewhere, within these bounds: in noise few bins vote.
_SURE_SHARE, _SURE_BOUNDS = 0.2, (0.3, 3.0)
# It then lasts while support stays above this share of that mark.
_LIKELY_SHARE = 0.15
# Or while the voice keeps this share of its usual power: under many others it may own no votes at all.
_LOUD_SHARE = 0.1
# The noise from a faint talker's direction has that share too, but hardly rises above its own floor.
_FLOOR_PERCENTILE, _ABOVE_FLOOR = 15, 4
# A shorter pause is part of the same stretch of speech.
_PAUSE_S = 1.0
# Votes come from a sound's rise, so speech ends a while after its last ones.
_LEAD_S, _TAIL_S = 0.02, 0.12
# Soft edges of words, such as an s or an f, leave no votes. The track stays open for them, and fades at their end.
_FADE_S = 0.1
_OPEN_S = SOFT_EDGE_S - _FADE_S


def speaking_frames(heard: Sequence[Observation], frames: int) -> np.ndarray:
    """The stretches in which the talker of `heard` speaks, as first and last frames shaped (count, 2)."""
    support, power = np.zeros((2, frames), np.float32)
    for one in heard:
        support[one.frames.start : one.frames.stop] += one.support * one.fade
        power[one.frames.start : one.frames.stop] += one.power * one.fade
    support = moving_sum(support, _SMOOTHING_FRAMES) / _SMOOTHING_FRAMES
    usual = support @ support / (support.sum() + 1e-9)
    mark = np.clip(_SURE_SHARE * usual, *_SURE_BOUNDS)
    power = moving_sum(power, _SMOOTHING_FRAMES)
    floor = np.percentile(power[power > 0], _FLOOR_PERCENTILE) if power.any() else 0
    loud = (power * support.sum() > _LOUD_SHARE * (power @ support)) & (power > _ABOVE_FLOOR * floor)
    stretches = runs((support > _LIKELY_SHARE * mark) | loud, _PAUSE_S * FRAMES_PER_S)
    sure = [support[first:last].max() > mark for first, last in stretches]
    return stretches[sure] + np.array([-_LEAD_S, _TAIL_S]) * FRAMES_PER_S


def gate(stretches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The track's gain as frames and values to interpolate: one around the speech and zero away from it."""
    fade = _FADE_S * FRAMES_PER_S
    opened = joined(stretches + np.array([-_OPEN_S, _OPEN_S]) * FRAMES_PER_S, 2 * fade)
    corners = np.repeat(opened, 2, axis=1) + np.array([-fade, 0, 0, fade])
    return corners.ravel(), np.tile([0.0, 1.0, 1.0, 0.0], len(opened))
