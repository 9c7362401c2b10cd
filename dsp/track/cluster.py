"""Observations that are taken to be one person, and what they show of that person."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple, Self

import numpy as np

from dsp.describe.observations import Observation
from dsp.separate.directions import BELOW, cell_of, signed_deg

# A seat is the mean of so many observations either way, as far as they lie this near.
_SEAT_NEIGHBOURS, _SEAT_DEG = 8, 20
# Speech with shorter pauses is one stretch.
STRETCH_PAUSE_S = 1.2
# The standard deviation of the azimuth in a stretch.
_STILL_TO_LEAN_DEG, _LEAN_TO_WALK_DEG = (2.5, 5), (5, 8.5)
# The same within one observation, from its entry to its exit.
_WALKING_DRIFT_DEG = (8, 15)
_SHORTEST_WALK_S, _HALT_S = 3.0, 3.0
# An embedding of this many seconds holds half of what one of a long turn does.
_HALF_VOICE_S, _USUAL_VOICE_S = 0.75, 2.0
_FAINT_DOMINANCE = 70
_SECTOR_CELLS = 5
_WORD_S = 1.0


class Path(NamedTuple):
    """Observations as columns."""

    start_s: np.ndarray
    end_s: np.ndarray
    entry_deg: np.ndarray
    exit_deg: np.ndarray
    seat_deg: np.ndarray

    def at(self, rows: np.ndarray) -> "Path":
        return Path(*(column[rows] for column in self))


class Columns(NamedTuple):
    """What the tracker knows of some observations. Directions are as the microphone stood at first."""

    start_s: np.ndarray
    end_s: np.ndarray
    entry_deg: np.ndarray
    exit_deg: np.ndarray
    azimuth_deg: np.ndarray
    clarity: np.ndarray
    passing: np.ndarray

    @property
    def seconds(self) -> np.ndarray:
        return self.end_s - self.start_s

    def path(self, seat_deg: np.ndarray) -> Path:
        return Path(self.start_s, self.end_s, self.entry_deg, self.exit_deg, seat_deg)


@dataclass(frozen=True, eq=False)
class Cluster:
    """`members` are in order of time. `rows` holds their `columns` in one array, which is quicker to join.

    `voice` is the weighted sum of their embeddings. Over `voice_weight`, it is on the scale of one usual embedding.
    """

    members: tuple[Observation, ...]
    rows: np.ndarray
    reach: int
    """A bit for each sector that they come near, to rule most pairs out at a glance."""
    voice: np.ndarray | float = 0.0
    voice_weight: float = 0.0

    @classmethod
    def of(cls, one: Observation, voice: np.ndarray | None, *, turned_deg: float, passing: bool) -> Self:
        """`turned_deg` is how far the microphone has been turned by then."""
        directions = np.array([one.entry_deg, one.exit_deg, one.azimuth_deg]) + turned_deg
        rows = np.array([[one.start_s, one.end_s, *directions, one.clarity + 1e-6, passing]])
        sector = int(cell_of(directions[2])) // _SECTOR_CELLS
        reach = sum(1 << (sector + step) % (BELOW // _SECTOR_CELLS) for step in (-1, 0, 1))
        if voice is None:
            return cls((one,), rows, reach)
        held = one.seconds / (one.seconds + _HALF_VOICE_S) * (_USUAL_VOICE_S + _HALF_VOICE_S) / _USUAL_VOICE_S
        # What is faint or half an echo sounds like the separation's artefacts more than like anyone.
        weight = held * one.clarity / (one.dominance + _FAINT_DOMINANCE)
        return cls((one,), rows, reach, weight * voice, weight * held)

    @classmethod
    def union(cls, parts: Sequence["Cluster"]) -> Self:
        members, rows = [one for part in parts for one in part.members], np.vstack([part.rows for part in parts])
        order = np.argsort(Columns(*rows.T).start_s, kind="stable")
        voice, weight = sum(part.voice for part in parts), sum(part.voice_weight for part in parts)
        return cls(
            tuple(members[at] for at in order), rows[order], reduce(or_, (part.reach for part in parts)), voice, weight
        )

    @cached_property
    def columns(self) -> Columns:
        return Columns(*self.rows.T)

    @cached_property
    def seconds(self) -> float:
        return float(self.columns.seconds.sum())

    @cached_property
    def strength(self) -> float:
        return float(self.columns.seconds @ self.columns.clarity)

    @cached_property
    def path(self) -> Path:
        own, azimuth, count = self.columns, self.columns.azimuth_deg, len(self.members)
        if count == 1:
            return own.path(azimuth)
        around = np.arange(count)[:, None] + np.arange(-_SEAT_NEIGHBOURS, _SEAT_NEIGHBOURS + 1)
        inside = (around >= 0) & (around < count)
        offsets = signed_deg(azimuth[around * inside] - azimuth[:, None])
        weights = np.sqrt(own.clarity)[around * inside] * inside * (np.abs(offsets) <= _SEAT_DEG)
        return own.path(azimuth + (offsets * weights).sum(axis=1) / weights.sum(axis=1))

    @cached_property
    def sentences(self) -> Path:
        """The path without single words, unless there is nothing else."""
        long = self.columns.seconds >= _WORD_S
        return self.path.at(long) if long.any() else self.path

    @cached_property
    def mobility(self) -> float:
        """0 for someone who keeps their place while they talk, and 1 if they walk through half of their speech."""
        seconds, spread_deg = self._stretches
        walked_s = seconds @ np.interp(spread_deg, _LEAN_TO_WALK_DEG, (0, 1))
        own = self.columns
        drifted_s = own.seconds @ np.interp(
            np.abs(signed_deg(own.exit_deg - own.entry_deg)), _WALKING_DRIFT_DEG, (0, 1)
        )
        moving_share = max(walked_s, drifted_s) / max(self.seconds, _SHORTEST_WALK_S)
        return min(2 * max(moving_share, own.seconds @ own.passing / self.seconds), 1.0)

    @cached_property
    def still_s(self) -> float:
        """How long they speak without moving at all, beyond a walker's usual halts."""
        seconds, spread_deg = self._stretches
        return float(np.maximum(seconds - _HALT_S, 0) @ np.interp(spread_deg, _STILL_TO_LEAN_DEG, (1, 0)))

    @cached_property
    def _stretches(self) -> tuple[np.ndarray, np.ndarray]:
        """Each stretch's seconds of speech, and the standard deviation of its azimuth."""
        own, azimuth = self.columns, self.columns.azimuth_deg
        firsts = np.flatnonzero(np.r_[True, own.start_s[1:] - np.maximum.accumulate(own.end_s)[:-1] > STRETCH_PAUSE_S])
        offsets = signed_deg(np.array([own.entry_deg, azimuth, own.exit_deg]) - azimuth)
        way = np.r_[0, np.cumsum(signed_deg(np.diff(azimuth)))] + offsets
        weights = own.seconds * np.sqrt(own.clarity)
        total, mean, square = (np.add.reduceat(weights * (way**power).mean(axis=0), firsts) for power in range(3))
        return np.add.reduceat(own.seconds, firsts), np.sqrt(np.maximum(square / total - (mean / total) ** 2, 0))
