"""Whose speech is where once edits are made. This is bookkeeping on times, and touches no audio."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

from dsp.edits.kinds import NEW, RESIDUAL, Discard, Edit, Merge, Move, Rename, Stretch
from dsp.errors import InputError
from dsp.fades import SOFT_EDGE_S
from dsp.names import quoted
from dsp.people.given import parts_of, rename_parts
from dsp.result import Result, Talker

_MOST_LANES = 64
# A cut this near a segment's edge is made at the edge: a pointer is not more exact, and no word is this short.
_SNAP_S = 0.05


class Placed(NamedTuple):
    start: float
    end: float
    azimuth_deg: float | None = None


class Share(NamedTuple):
    """A stretch of one of the old files: that of the talker `source`, or the residual."""

    start: float
    end: float
    source: str


_Timed = TypeVar("_Timed", Placed, Share)


@dataclass
class LanePart:
    """What a lane holds of one of the old talkers' parts, or of the residual."""

    segments: list[Placed]
    name: str | None = None
    name_confidence: float | None = None


_Origin = tuple[str, int]


@dataclass
class Lane:
    """A talker."""

    segments: list[Placed]
    shares: list[Share] = field(default_factory=list)
    name: str | None = None
    name_confidence: float | None = None
    elevation_deg: float | None = None
    parts: dict[_Origin, LanePart] = field(default_factory=dict)

    @classmethod
    def of(cls, talker: Talker) -> Self:
        # The first release gave a direction to the talker only.
        placed = any(segment.azimuth_deg is not None for segment in talker.segments)
        segments = [
            Placed(one.start, one.end, one.azimuth_deg if placed else talker.azimuth_deg) for one in talker.segments
        ]
        parts = {
            (talker.id, number): LanePart(
                [Placed(one.start, one.end) for one in part.segments], part.name, part.name_confidence
            )
            for number, part in enumerate(parts_of(talker))
        }
        return cls(segments, [whole(talker.id)], talker.name, talker.name_confidence, talker.elevation_deg, parts)

    def take(self, segments: Iterable[Placed], shares: Iterable[Share]) -> None:
        self.segments = _joined([*self.segments, *segments])
        self.shares += shares

    def take_parts(self, parts: Mapping[_Origin, LanePart]) -> None:
        for origin, part in parts.items():
            own = self.parts.setdefault(origin, LanePart([]))
            own.segments = _joined([*own.segments, *part.segments])
            if not own.name:
                own.name, own.name_confidence = part.name, part.name_confidence

    def cut_parts(self, start: float, end: float) -> dict[_Origin, LanePart]:
        """They leave their names behind: speech is moved because it is someone else's."""
        gone = {}
        for origin, part in self.parts.items():
            inside, part.segments = cut(part.segments, start, end)
            if inside:
                gone[origin] = LanePart(inside)
        return gone

    def spoken_parts(self) -> list[LanePart]:
        return [part for part in self.parts.values() if part.segments]

    def settle_name(self) -> None:
        """Once all the speech that bore the name has been moved away, it is meant for the rest, unless that has one."""
        named = [part for part in self.spoken_parts() if part.name]
        bore_it = any(part.name and part.name == self.name for part in self.parts.values())
        if not bore_it or any(part.name == self.name for part in named):
            return
        if named:
            self.name, self.name_confidence = named[0].name, named[0].name_confidence
        elif self.name_confidence is None:
            rename_parts(self.spoken_parts(), self.name)


class _Residual(Lane):
    """Its segments are the sounds that are not speech, which may overlap."""

    def take(self, segments: Iterable[Placed], shares: Iterable[Share]) -> None:
        self.segments = sorted([*self.segments, *segments], key=lambda one: one.start)
        self.shares += shares


def whole(source: str) -> Share:
    return Share(-math.inf, math.inf, source)


class Timeline:
    """Every moment of every old file is in exactly one lane's shares, so the lanes add up as the files did."""

    def __init__(self, result: Result) -> None:
        self.talkers = {talker.id: Lane.of(talker) for talker in result.talkers}
        self.residual = _Residual([])
        self.residual.take((Placed(one.start, one.end, one.azimuth_deg) for one in result.sounds), [whole(RESIDUAL)])
        self.unassigned = [Placed(one.start, one.end) for one in result.unassigned]
        self._seconds = result.input.end_s
        self._highest_number = max((int(talker.removeprefix("talker-")) for talker in self.talkers), default=0)

    @classmethod
    def after(cls, result: Result, edits: Sequence[Edit]) -> Self:
        timeline = cls(result)
        for number, edit in enumerate(edits, 1):
            try:
                timeline._make(edit)
            except InputError as error:
                raise InputError(error.code, f"edit {number}: {error.message}") from None
        # Only now, so that a later edit can still give speech to a talker whom an earlier one emptied.
        for talker, lane in list(timeline.talkers.items()):
            lane.settle_name()
            if not lane.segments and lane.shares != [whole(talker)]:
                timeline._discard(talker)
        return timeline

    def _make(self, edit: Edit) -> None:
        match edit:
            case Merge():
                self._merge(edit.merge)
            case Discard():
                self._discard(edit.discard)
            case Move():
                self._move(edit.move)
            case Rename():
                for talker, name in edit.rename.items():
                    lane = self._talker(talker)
                    lane.name, lane.name_confidence = name or None, None
                    rename_parts(list(lane.parts.values()), lane.name)

    def _talker(self, talker: str) -> Lane:
        if talker not in self.talkers:
            there = ", ".join(self.talkers) or "none"
            raise InputError("unknown_talker", f"there is no talker {quoted(talker)}; the talkers by then are {there}")
        return self.talkers[talker]

    def _merge(self, talkers: Sequence[str]) -> None:
        if len(set(talkers)) < len(talkers):
            raise InputError("invalid_edit", "the merge names a talker twice; give each once")
        kept, *others = map(self._talker, talkers)
        for talker, lane in zip(talkers[1:], others, strict=True):
            kept.take(lane.segments, lane.shares)
            kept.take_parts(lane.parts)
            if not kept.name:
                kept.name, kept.name_confidence = lane.name, lane.name_confidence
            del self.talkers[talker]

    def _discard(self, talker: str) -> None:
        lane = self._talker(talker)
        self.residual.take(lane.segments, lane.shares)
        del self.talkers[talker]

    def _move(self, move: Stretch) -> None:
        source = self.residual if move.source == RESIDUAL else self._talker(move.source)
        if move.source == move.to:
            raise InputError("invalid_edit", f"the move is from {move.source} to {move.to}; choose another to move to")
        start, end = round(move.start, 3), min(round(move.end, 3), self._seconds)
        if start >= end:
            message = f"there is no sound from {move.start:g} to {move.end:g} s in a recording of {self._seconds:g} s"
            raise InputError("invalid_edit", message)

        if source is self.residual:
            sounds, others = cut(source.segments, start, end)
            source.segments = sorted(others, key=lambda one: one.start)
            _, self.unassigned = cut(self.unassigned, start, end)
            moved = [Placed(start, end, _longest(sounds).azimuth_deg if sounds else None)]
            parts = {(RESIDUAL, 0): LanePart(moved)}
        else:
            start, end = _snapped(start, end, source.segments)
            moved, source.segments = cut(source.segments, start, end)
            if not moved:
                raise InputError("invalid_edit", f"{move.source} does not speak from {move.start:g} to {move.end:g} s")
            parts = source.cut_parts(start, end)
            start, end = _with_soft_edges(start, end, moved, source.segments)
        # At the recording's ends there is nothing to fade into.
        start, end = start if start > 0 else -math.inf, end if end < self._seconds else math.inf
        shares, source.shares = cut(source.shares, start, end)
        if not shares:
            raise InputError("invalid_edit", "an earlier edit has already moved all sound in that stretch")
        destination = self._destination(move.to, source)
        destination.take(moved, shares)
        destination.take_parts(parts)

    def _destination(self, name: str, source: Lane) -> Lane:
        if name != NEW:
            return self.residual if name == RESIDUAL else self._talker(name)
        if len(self.talkers) >= _MOST_LANES:
            raise InputError("invalid_edit", f"a result has at most {_MOST_LANES} talkers; merge some first")
        self._highest_number += 1
        return self.talkers.setdefault(f"talker-{self._highest_number}", Lane([], elevation_deg=source.elevation_deg))


def cut(stretches: Sequence[_Timed], start: float, end: float) -> tuple[list[_Timed], list[_Timed]]:
    """What lies between `start` and `end`, and the rest."""
    inside, outside = [], []
    for one in stretches:
        if one.end <= start or one.start >= end:
            outside.append(one)
            continue
        inside.append(one._replace(start=max(one.start, start), end=min(one.end, end)))
        outside += [rest for rest in (one._replace(end=start), one._replace(start=end)) if rest.start < rest.end]
    return inside, outside


def _joined(segments: Iterable[Placed]) -> list[Placed]:
    """Sorted and apart. Segments that meet become one, in the direction of the longer."""
    joined: list[Placed] = []
    for one in sorted(segments, key=lambda one: one.start):
        if joined and one.start <= joined[-1].end:
            before = joined.pop()
            one = Placed(before.start, max(before.end, one.end), _longest([before, one]).azimuth_deg)
        joined.append(one)
    return joined


def _longest(segments: Sequence[Placed]) -> Placed:
    """Of those with a direction, if any has one."""
    return max(segments, key=lambda one: (one.azimuth_deg is not None, one.end - one.start))


def _snapped(start: float, end: float, segments: Sequence[Placed]) -> tuple[float, float]:
    edges = [edge for one in segments if one.end > start and one.start < end for edge in (one.start, one.end)]
    first = next((edge for edge in edges if abs(edge - start) < _SNAP_S), start)
    last = next((edge for edge in reversed(edges) if abs(edge - end) < _SNAP_S), end)
    return (first, last) if first < last else (start, end)


def _with_soft_edges(start: float, end: float, moved: Sequence[Placed], left: Sequence[Placed]) -> tuple[float, float]:
    """The stretch, widened to the edges of the `moved` speech, but only half way to speech that is `left`."""
    first, last = moved[0].start, moved[-1].end
    before = max((one.end for one in left if one.end <= first), default=-math.inf)
    after = min((one.start for one in left if one.start >= last), default=math.inf)
    earliest, latest = max(first - SOFT_EDGE_S, (before + first) / 2), min(last + SOFT_EDGE_S, (last + after) / 2)
    return min(start, earliest), max(end, latest)
