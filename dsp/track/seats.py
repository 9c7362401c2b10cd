"""From pieces to talkers: whoever keeps speaking from one direction, which may drift, is one person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from dsp.arrays import angle_between
from dsp.separate.sources import Source
from dsp.separate.votes import MOMENT_FRAMES
from dsp.smoothing import moving_sum
from dsp.track.guide import Guide

# People lean by about 5 degrees either way, and neighbours sit 25 or more apart.
_LEAN_DEG = 12
# Two seats this close whose talkers are never heard at once are one person who has shifted.
_SHIFT_DEG = 18
# A piece that is no sure voice goes to a seat only if it is this near.
_REACH_DEG = 20
_GIVEN_REACH_DEG = 30
_RECENT_PIECES = 7
# The standing that a new talker needs: that of one clear syllable, and a share of what is usual in this recording.
_LEAST_STANDING = 7.0
_LEAST_STANDING_SHARE = 0.04
# Standing counts for e times less with each step of likeness to a stronger piece, which it may only echo.
_HARMLESS_LIKENESS, _LIKENESS_STEP = 0.22, 0.1
_ECHO_LIKENESS = 0.2
# A seat this like another on average is a second lobe of it, as a wall can make. The margin shrinks with more blocks.
_LOBE_LIKENESS, _LOBE_MARGIN = 0.12, 0.28
# A talker heard from their own seat through this share of a stray voice is not that voice.
_HEARD_SHARE = 0.03
# Less than makes a talker is still worth reporting as speech.
_STRAY_STANDING = 3.0
_AT_ONCE_FRAMES = 10
_HEARD_SUPPORT = 2.0


@dataclass
class Seat:
    """A talker's pieces in order of time. `given_deg` is a direction that the user stated."""

    pieces: list[Source] = field(default_factory=list)
    given_deg: float | None = None

    @property
    def strength(self) -> float:
        return sum(map(_sureness, self.pieces))

    @property
    def azimuth_deg(self) -> float | None:
        if self.given_deg is not None or not self.pieces:
            return self.given_deg
        # A guide can seat one talker in two places, and between them is nobody.
        azimuths, pointers = np.array([piece.azimuth_deg for piece in self.pieces]), _pointers(self.pieces)
        near = angle_between(np.arange(0, 360, 10)[:, None], azimuths) <= _GIVEN_REACH_DEG
        return float(np.angle(pointers[near[(near @ np.abs(pointers)).argmax()]].sum(), deg=True) % 360)

    @property
    def elevation_deg(self) -> float | None:
        known = [(piece.elevation_deg, _weight(piece)) for piece in self.pieces if piece.elevation_deg is not None]
        return float(np.average([one[0] for one in known], weights=[one[1] for one in known])) if known else None

    def absorb(self, other: "Seat") -> None:
        self.pieces = sorted(self.pieces + other.pieces, key=lambda piece: piece.block.first)

    def offsets_deg(self, pieces: Sequence[Source]) -> np.ndarray:
        """How far each of `pieces` is from where this talker was at its time."""
        azimuths = [piece.azimuth_deg for piece in pieces]
        if not self.pieces:
            return np.full(len(pieces), np.inf) if self.given_deg is None else angle_between(azimuths, self.given_deg)
        path = moving_sum(_pointers(self.pieces), _RECENT_PIECES)
        then = np.interp([one.block.first for one in pieces], [one.block.first for one in self.pieces], path)
        return angle_between(azimuths, np.angle(then, deg=True))


def find_seats(blocks: Sequence[Sequence[Source]], *, fewest: int, most: int) -> list[Seat]:
    """The talkers, each with the sure pieces that found them. A talker who is asked for but not heard has none."""
    pieces = [piece for block in blocks for piece in block]
    least = _least_standing(blocks)
    seats = _join_shifted(_follow([piece for piece in pieces if _sureness(piece) >= least]))
    seats = _join_lobes(sorted(seats, key=lambda seat: -seat.strength), blocks)[:most]
    if len(blocks) == 1 and len(seats) < fewest:
        # The block was fitted to the stated count, so its pieces are different people, however close.
        seats = [Seat([piece]) for piece in sorted(pieces, key=_sureness, reverse=True)[:fewest]]
    seated = {piece for seat in seats for piece in seat.pieces}
    waiting = sorted((piece for piece in pieces if piece not in seated), key=_sureness, reverse=True)
    while len(seats) < fewest and waiting:
        apart = _offsets(seats, waiting).min(axis=0, initial=180) > _LEAN_DEG
        if not apart.any():
            break
        seats.append(Seat([waiting.pop(int(apart.argmax()))]))
    return seats + [Seat() for _ in range(fewest - len(seats))]


def hinted_seats(blocks: Sequence[Sequence[Source]], given_deg: Sequence[float | None]) -> list[Seat]:
    """A seat for each talker whom the user told of."""
    seats = [Seat(given_deg=azimuth) for azimuth in given_deg]
    for piece in (piece for block in blocks for piece in block):
        if piece.hinted is not None:
            seats[piece.hinted].pieces.append(piece)
    return seats


def seat_the_rest(blocks: Sequence[Sequence[Source]], seats: Sequence[Seat]) -> list[Source]:
    """Give every other piece to the talker it points to, or else to the one it echoes. Returns the voices left over."""
    pieces = [piece for block in blocks for piece in block]
    offsets = dict(zip(pieces, _offsets(seats, pieces).T, strict=True))
    homes = {piece: seat for seat in seats for piece in seat.pieces}
    least, strays = _least_standing(blocks), []
    for block in blocks:
        for piece in sorted(block, key=lambda piece: -piece.onsets):
            if piece in homes:
                continue
            home = seats[int(offsets[piece].argmin())] if seats else None
            if home and offsets[piece].min() > (_REACH_DEG if home.given_deg is None else _GIVEN_REACH_DEG):
                echoes = piece.twin is not None and piece.likeness > _ECHO_LIKENESS and _sureness(piece) < least
                home = homes.get(block[piece.twin]) if echoes and piece.twin is not None else None
            if home:
                homes[piece] = home
                home.pieces.append(piece)
            elif _sureness(piece) >= _STRAY_STANDING:
                strays.append(piece)
    return strays


def seat_the_moved(strays: Sequence[Source], seats: Sequence[Seat], guide: Guide) -> list[Source]:
    """Give a stray voice to the talker whose turn it fills, unless they were heard from their own seat just then."""
    left = []
    for stray in strays:
        talker = guide.sole_talker(stray)
        beside = [] if talker is None else [one for one in seats[talker].pieces if one.block is stray.block]
        if talker is None or any(
            one.support @ stray.support > _HEARD_SHARE * stray.support @ stray.support for one in beside
        ):
            left.append(stray)
        else:
            seats[talker].pieces.append(stray)
    return left


def _follow(pieces: Sequence[Source]) -> list[Seat]:
    seats: list[Seat] = []
    for piece in sorted(pieces, key=lambda piece: (piece.block.first, -_sureness(piece))):
        recent = [np.angle(_pointers(seat.pieces[-_RECENT_PIECES:]).sum(), deg=True) for seat in seats]
        offsets = angle_between(recent, piece.azimuth_deg)
        if offsets.min(initial=180) <= _LEAN_DEG:
            seats[int(offsets.argmin())].pieces.append(piece)
        else:
            seats.append(Seat([piece]))
    return seats


def _join_shifted(seats: list[Seat]) -> list[Seat]:
    while len(seats) > 1:
        seats.sort(key=lambda seat: -seat.strength)
        close = []
        for (strong, kept), (weak, other) in combinations(enumerate(seats), 2):
            offset = np.average(kept.offsets_deg(other.pieces), weights=list(map(_weight, other.pieces)))
            if offset <= _LEAN_DEG or (offset <= _SHIFT_DEG and not _heard_at_once(kept, other)):
                close.append((offset, strong, weak))
        if not close:
            break
        _, strong, weak = min(close)
        seats[strong].absorb(seats.pop(weak))
    return seats


def _join_lobes(seats: list[Seat], blocks: Sequence[Sequence[Source]]) -> list[Seat]:
    """`seats` come strongest first."""
    if len(seats) < 2:
        return seats
    pieces = [piece for block in blocks for piece in block]
    offsets = _offsets(seats, pieces)
    nearest = dict(zip(pieces, np.where(offsets.min(axis=0) <= _LEAN_DEG, offsets.argmin(axis=0), -1), strict=True))
    echoes: defaultdict[tuple[int, int], list[float]] = defaultdict(list)
    for block in blocks:
        for piece in block:
            if piece.twin is not None:
                twin = block[piece.twin]
                strong, weak = sorted((nearest[piece], nearest[twin]))
                echoes[strong, weak].append(min(piece.standing, twin.standing) * piece.likeness)
    for weak in reversed(range(1, len(seats))):
        echoed, strong = max((sum(echoes[strong, weak]), strong) for strong in range(weak))
        standing = sum(piece.standing for piece in pieces if nearest[piece] == weak)
        if echoed > standing * (_LOBE_LIKENESS + _LOBE_MARGIN / np.sqrt(len(echoes[strong, weak]) or 1)):
            seats[strong].absorb(seats.pop(weak))
    return seats


def _heard_at_once(first: Seat, second: Seat) -> bool:
    by_block = {piece.block.first: piece for piece in sorted(first.pieces, key=_weight)}
    for piece in second.pieces:
        if other := by_block.get(piece.block.first):
            both = np.minimum(*(moving_sum(one.support, MOMENT_FRAMES) / MOMENT_FRAMES for one in (piece, other)))
            if np.count_nonzero(both > _HEARD_SUPPORT) >= _AT_ONCE_FRAMES:
                return True
    return False


def _offsets(seats: Sequence[Seat], pieces: Sequence[Source]) -> np.ndarray:
    return np.array([seat.offsets_deg(pieces) for seat in seats]).reshape(len(seats), len(pieces))


def _least_standing(blocks: Sequence[Sequence[Source]]) -> float:
    standings = [piece.standing for block in blocks for piece in block]
    return max(_LEAST_STANDING, _LEAST_STANDING_SHARE * float(np.median(standings or [0])))


def _sureness(piece: Source) -> float:
    return float(piece.standing * np.exp(-max(piece.likeness - _HARMLESS_LIKENESS, 0) / _LIKENESS_STEP))


def _weight(piece: Source) -> float:
    return _sureness(piece) + 1e-6


def _pointers(pieces: Sequence[Source]) -> np.ndarray:
    return np.array([_weight(piece) * np.exp(1j * np.radians(piece.azimuth_deg)) for piece in pieces])
