"""Names that users give. Each stays with the speech that it was given to, through edits and into a rerun."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from dsp.result import Part, Result, Segment, Talker

# Two results' talkers are one person if they mostly speak at the same times, and clearly more so than with any other.
_LEAST_AGREEMENT, _CLEAR_LEAD = 0.5, 0.1
# A talker who has lost more than this share to others, or gained it from them, has been split or merged.
_SCRAP_SHARE = 0.2


class _Timed(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...


class _Named(Protocol):
    name: str | None
    name_confidence: float | None

    @property
    def segments(self) -> Sequence[_Timed]: ...


def parts_of(talker: Talker) -> list[Part]:
    """A talker whom no edit has joined with another is one part."""
    segments: list[Segment] = [*talker.segments]
    return talker.parts or [Part(name=talker.name, name_confidence=talker.name_confidence, segments=segments)]


def rename_parts(parts: Sequence[_Named], name: str | None) -> None:
    """Follow a rename of their talker. Only a name that one of them has already leaves the others theirs.

    A new name takes the place of the old, or goes to the longest. After two names, nobody knows which it replaces.
    """
    spoken = [part for part in parts if part.segments]
    names = {part.name for part in spoken if part.name}
    bearers = [part for part in spoken if part.name and (part.name == name or len(names) == 1)]
    if not names:
        bearers = sorted(spoken, key=lambda part: sum(one.start - one.end for one in part.segments))[:1]
    for part in parts if name not in names else []:
        part.name = part.name_confidence = None
    for part in bearers:
        part.name, part.name_confidence = name, None


def carried_names(earlier: Result, later: Result) -> dict[str, str]:
    """The names that were given in `earlier`, by the id of the talker of `later` who has that speech and no other."""
    if not earlier.talkers or not later.talkers:
        return {}
    both = _Comparison(earlier, later)
    names = {}
    for old, part in enumerate(both.parts):
        if part.name and part.name_confidence is None:
            heirs = (new for new in np.argsort(-both.agreements[old]) if both.inherits(old, new))
            if (heir := next(heirs, None)) is not None:
                names[later.talkers[heir].id] = part.name
    return names


class _Comparison:
    """Who speaks when in two results, as a row of marks for each old part and each new talker."""

    def __init__(self, earlier: Result, later: Result) -> None:
        self.parts = [part for talker in earlier.talkers for part in parts_of(talker)]
        self._owners = np.array([talker.id for talker in earlier.talkers for _ in parts_of(talker)])
        rows: list[Sequence[Segment]] = [part.segments for part in self.parts]
        rows += [talker.segments for talker in later.talkers]
        edges = np.unique([edge for row in rows for edge in _edges(row)])
        marks = np.array([np.searchsorted(_edges(row), edges[:-1], "right") % 2 == 1 for row in rows])
        self._lengths, self._old, self._new = np.diff(edges), marks[: len(self.parts)], marks[len(self.parts) :]
        self.agreements = np.array([self._agreements(row) for row in self._old])

    def inherits(self, old: int, new: int) -> bool:
        """Whether the talker `new` is the part `old`, with at most what the user has joined to it."""
        name, speech = self.parts[old].name, self._new[new]
        elsewhere = (self.agreements.max(axis=1) >= _LEAST_AGREEMENT) & (self.agreements.argmax(axis=1) != new)
        may_join = (self._owners == self._owners[old]) & [part.name in (None, name) for part in self.parts]
        joined = may_join & ~elsewhere & self._mostly(self._old, speech)
        if not joined[old]:
            return False
        own, others = self._old[joined].any(axis=0), self._old[~joined].any(axis=0)
        agreements, new_others = self._agreements(own), np.delete(self._new, new, axis=0).any(axis=0)
        rival = max([*np.delete(agreements, new), *self.agreements[~joined, new]], default=0)
        # Speech has changed hands only where nobody else could have it: people also talk at once.
        gained, lost = speech & ~own & others & ~new_others, own & ~speech & new_others & ~others
        named_otherwise = np.array([part.name not in (None, name) for part in self.parts])
        return bool(
            agreements[new] >= max(_LEAST_AGREEMENT, rival + _CLEAR_LEAD)
            and self._seconds(gained) <= _SCRAP_SHARE * self._seconds(speech)
            and self._seconds(lost) <= _SCRAP_SHARE * self._seconds(own)
            and not self._mostly(self._old[named_otherwise & ~elsewhere] & ~own, speech).any()
        )

    def _seconds(self, marks: np.ndarray) -> np.ndarray:
        return marks @ self._lengths

    def _mostly(self, rows: np.ndarray, within: np.ndarray) -> np.ndarray:
        return self._seconds(rows & within) > self._seconds(rows & ~within)

    def _agreements(self, marks: np.ndarray) -> np.ndarray:
        """For each new talker, the share of the time when either speaks in which both do."""
        return self._seconds(marks & self._new) / np.maximum(self._seconds(marks | self._new), 1e-9)


def _edges(segments: Iterable[Segment]) -> list[float]:
    return [edge for one in segments for edge in (one.start, one.end)]
