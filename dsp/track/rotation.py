"""Finding the moments at which the microphone was turned: everyone seems to move by one angle."""

from collections.abc import Sequence

import numpy as np

from dsp.describe.observations import Observation
from dsp.separate.directions import AZIMUTHS_DEG, BELOW, CELL_DEG, apart_deg

_SEAT_CELLS = 7
_NEW_TURN_S = 2.0
# Turning must explain away this many seats, and this share of all. One person who moves makes only one.
_FEWEST_SEATS, _LEAST_SHARE = 1.5, 0.22
# A round in which each speaks once fits any turning, so both sides need this many turns for each seat.
_TURNS_PER_SEAT = 1.6
_MOST_CUTS = 200


def rotations_deg(clear: Sequence[Observation], times_s: np.ndarray) -> np.ndarray:
    """What to add to an azimuth at each of `times_s`, so that it is as the microphone stood at first."""
    last_heard = np.full(BELOW, -np.inf)
    starts, turns = [], []
    for one in sorted(clear, key=lambda one: one.start_s):
        seat = apart_deg(AZIMUTHS_DEG[:BELOW], one.azimuth_deg) < _SEAT_CELLS * CELL_DEG / 2
        if seat.any() and one.start_s - last_heard[seat].max() > _NEW_TURN_S:
            starts.append(one.start_s)
            turns.append(seat)
        last_heard[seat] = one.end_s
    shifts = _shifts(np.array(turns, np.float32))
    return CELL_DEG * np.r_[0.0, shifts][np.searchsorted(starts, times_s, "right")]


def _shifts(turns: np.ndarray) -> np.ndarray:
    """By how many cells to roll each row of `turns`, which marks those around a turn's azimuth."""
    unturned = np.zeros(len(turns), int)
    if len(turns) < 2:
        return unturned
    so_far = np.cumsum(turns, axis=0)
    shifts = (np.arange(BELOW) - np.arange(BELOW)[:, None]) % BELOW

    def best_shift(cut: int) -> tuple[float, int, int]:
        """The one that packs the turns most tightly, by their entropy."""
        packed = so_far[cut - 1] + (so_far[-1] - so_far[cut - 1])[shifts]
        tightness = (packed * np.log(packed + 1)).sum(axis=1)
        return tightness.max(), cut, int(tightness.argmax())

    step = -(-len(turns) // _MOST_CUTS)
    _, cut, _ = max(map(best_shift, range(1, len(turns), step)))
    _, cut, shift = max(map(best_shift, range(max(cut - step, 1), min(cut + step, len(turns)))))
    before, after = so_far[cut - 1], so_far[-1] - so_far[cut - 1]
    seats = _seats(before + after)
    if seats - _seats(before + np.roll(after, shift)) < max(_FEWEST_SEATS, _LEAST_SHARE * seats):
        return unturned
    if min(cut / _seats(before), (len(turns) - cut) / _seats(after)) < _TURNS_PER_SEAT:
        return unturned
    # Either side may hold more turnings, and the shift between them is only right once those are undone.
    own = np.r_[_shifts(turns[:cut]), _shifts(turns[cut:])]
    so_far = np.cumsum([np.roll(turn, cells) for turn, cells in zip(turns, own, strict=True)], axis=0)
    return own + best_shift(cut)[2] * (np.arange(len(turns)) >= cut)


def _seats(turns_by_cell: np.ndarray) -> float:
    """About how many are in use, however unevenly."""
    return float(np.tanh(turns_by_cell).sum() / _SEAT_CELLS)
