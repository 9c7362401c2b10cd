"""What an observation's neighbours say about it."""

from collections.abc import Sequence

import numpy as np

from dsp.describe.observations import Observation
from dsp.separate.directions import apart_deg, signed_deg

_NEIGHBOURS = 24
_WIDTH_DEG, _REACH_S = 7.0, 3.0
# The context adds at most these log odds, and half of them if it is this many seconds of clear sound.
_MOST_ODDS, _HALF_S = 3.5, 1.0
_CLEAR = 20.0
_HANDOVER_S, _STEP_DEG = (-0.7, 0.8), (12, 55)
# People who speak in turn around a table stay longer, and do not drift the same way.
_PASSING_S, _DRIFT_DEG = 2.0, 3


def speech_in_context(observations: Sequence[Observation]) -> dict[Observation, float]:
    """The log odds of speech, judged with what else came from that direction around then.

    So a laugh in a talker's turn is speech, and the most voice-like bar of a tune is not.
    """
    rows = [(one.start_s, one.end_s, one.azimuth_deg, one.clarity, one.speech) for one in observations]
    start, end, azimuth, clarity, odds = np.reshape(rows, (-1, 5)).T
    order, steps = np.argsort(start), np.r_[-_NEIGHBOURS:0, 1 : _NEIGHBOURS + 1]
    places = np.argsort(order)[:, None] + steps
    inside = (places >= 0) & (places < len(order))
    others = order[places * inside]
    pauses = np.maximum(np.maximum(start[others] - end[:, None], start[:, None] - end[others]), 0)
    nearness = np.exp(-pauses / _REACH_S - 0.5 * (apart_deg(azimuth[others], azimuth[:, None]) / _WIDTH_DEG) ** 2)
    weights = inside * nearness * ((end - start) * clarity / (clarity + _CLEAR))[others]
    context = (weights * np.clip(odds, -_MOST_ODDS, _MOST_ODDS)[others]).sum(axis=1) / (weights.sum(axis=1) + _HALF_S)
    return dict(zip(observations, (odds + context).tolist(), strict=True))


def in_passing(clear: Sequence[Observation]) -> set[Observation]:
    """Those that take over from speech on one side and hand over to speech on the other, as a walker's sources do."""
    ordered, passing = sorted(clear, key=lambda one: one.start_s), set()
    for at, one in enumerate(ordered):
        before, after = ordered[max(at - _NEIGHBOURS, 0) : at], ordered[at + 1 : at + _NEIGHBOURS]
        drift = signed_deg(one.exit_deg - one.entry_deg)
        way = np.sign(drift) if abs(drift) >= _DRIFT_DEG and one.seconds <= _PASSING_S else None
        if way in {_way(other, one) for other in before} & {_way(one, other) for other in after}:
            passing.add(one)
    return passing


def _way(first: Observation, second: Observation) -> int:
    """1 or -1 if the second follows the first a step to the left or right, and otherwise 0."""
    if not _HANDOVER_S[0] <= second.start_s - first.end_s <= _HANDOVER_S[1]:
        return 0
    step = signed_deg(second.azimuth_deg - first.azimuth_deg)
    return int(np.sign(step)) if _STEP_DEG[0] <= abs(step) <= _STEP_DEG[1] else 0
