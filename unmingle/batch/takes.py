"""Which of a folder's files make up one recording. docs/client.md states the rule and its reasons."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dsp.errors import InputError
from dsp.read.file import AudioFile
from dsp.read.probe import probe
from dsp.read.tags import roles_of

# Names that can only mean a part. A bare number cannot: it is how recorders count takes.
_PART_NAMES = (
    re.compile(r"(?P<take>.*?)[ ._(-]*(?<![^\W_])part[ ._-]?(?P<number>\d+)\)?", re.IGNORECASE),
    re.compile(r"(?P<take>ZOOM\d{4}(_[A-Z0-9]+)?)-(?P<number>\d{4})", re.IGNORECASE),
)
_COUNTED_NAME = re.compile(r"(?P<take>.+)[-_](?P<number>00\d\d)")
_CHANNEL_NAME = re.compile(
    r"(?P<take>.*?)[ ._-]*(?<![^\W_])(?P<label>(?P<word>tr|track|ch|channel|mic)?[ _-]?\d{1,2}|acn\d|[a-z]{1,3})",
    re.IGNORECASE,
)
# The sizes at which recorders start a new file, and how far short of one they may stop.
_SIZE_LIMITS = (2**29, 640 * 2**20, 2**30, 2 * 10**9, 2**31, 4 * 10**9, 2**32)
_SIZE_SLACK = 4 * 2**20
_CLOCK_SLACK_S = 1  # Some recorders stamp whole seconds.
_DAY_S = 86_400
_FEWEST_CHANNELS = 3


@dataclass
class Take:
    files: list[Path]
    stem: str
    """The name that the files share."""
    joined_as: str = ""
    """Why several files are one recording."""
    doubts: list[str] = field(default_factory=list)


@dataclass
class _File:
    path: Path

    @cached_property
    def header(self) -> AudioFile | None:
        try:
            return probe(self.path, self.path.name)
        except (InputError, OSError):  # The server will say what is wrong with it.
            return None

    @property
    def is_mono(self) -> bool:
        return bool(self.header and self.header.channels == 1)

    @property
    def is_full(self) -> bool:
        size = self.path.stat().st_size if self.header else 0
        return any(abs(size - limit) <= _SIZE_SLACK for limit in _SIZE_LIMITS)


def in_natural_order(paths: Sequence[Path]) -> list[Path]:
    """Part 2 before part 10."""

    def key(path: Path) -> tuple[str, list[str], str]:
        pieces = re.split(r"(\d+)", path.stem.casefold())
        return path.suffix.lower(), [piece.zfill(20) if piece.isdigit() else piece for piece in pieces], path.name

    return sorted(paths, key=key)


def takes_among(paths: Sequence[Path]) -> list[Take]:
    """`paths` are in one folder."""
    files = [_File(path) for path in in_natural_order(paths)]
    takes = _channel_sets(files)
    used = {path for take in takes for path in take.files}
    last = None
    for file in (file for file in files if file.path not in used):
        if last and (reason := _why_it_continues(last, file)):
            takes[-1].files.append(file.path)
            takes[-1].joined_as = f"parts, {reason}"
            if named := _numbered(takes[-1].files[0], _PART_NAMES):
                takes[-1].stem = named[0]
        else:
            takes.append(Take([file.path], file.path.stem, doubts=_doubts(last, file) if last else []))
        last = file
    return takes


def _why_it_continues(earlier: _File, later: _File) -> str | None:
    if not _could_join(earlier, later):
        return None
    gap_s = _clock_gap_s(earlier, later)
    if gap_s is not None and abs(gap_s) > _CLOCK_SLACK_S:
        return None
    if _counts_on(earlier.path, later.path, _PART_NAMES):
        return "by their names"
    # Clocks alone prove nothing: record-run timecode stands still between takes.
    if earlier.is_full and _are_alike(earlier, later):
        suffixed = _numbered(later.path, [_COUNTED_NAME]) in ((earlier.path.stem, 1), (earlier.path.stem, 2))
        if gap_s is not None or suffixed or _counts_on(earlier.path, later.path, [_COUNTED_NAME]):
            return "split at a size limit"
    return None


def _doubts(earlier: _File, later: _File) -> list[str]:
    """Signs of one take that were not enough to join two files."""
    if not _could_join(earlier, later):
        return []
    one, other = (_numbered(file.path, _PART_NAMES) for file in (earlier, later))
    if one and other and one[0] == other[0]:
        sign = "time passed between them" if other[1] == one[1] + 1 else "their numbers are not consecutive"
    elif _clock_gap_s(earlier, later) == 0:
        sign = "their clocks meet, but the first is not at a size limit"
    elif earlier.is_full and _are_alike(earlier, later):
        sign = "the first is at a size limit, but no clock or name links them"
    else:
        return []
    return [f"{earlier.path.name} and {later.path.name} are kept apart: {sign}"]


def _could_join(earlier: _File, later: _File) -> bool:
    # The server would take mono files for channels.
    return earlier.path.suffix.lower() == later.path.suffix.lower() and not (earlier.is_mono or later.is_mono)


def _are_alike(earlier: _File, later: _File) -> bool:
    one, other = earlier.header, later.header
    return bool(one and other and (one.rate, one.channels) == (other.rate, other.channels))


def _clock_gap_s(earlier: _File, later: _File) -> float | None:
    """From the end of one to the start of the next. None without two different time stamps."""
    one, other = earlier.header, later.header
    if not (one and other and one.frames and other.tags.first_frame) or one.tags.first_frame == other.tags.first_frame:
        return None
    day = _DAY_S * one.rate
    gap = other.tags.first_frame - (one.tags.first_frame or 0) - one.frames
    return ((gap + day // 2) % day - day // 2) / one.rate


def _numbered(path: Path, patterns: Sequence[re.Pattern[str]]) -> tuple[str, int] | None:
    found = next(filter(None, (pattern.fullmatch(path.stem) for pattern in patterns)), None)
    return (found["take"], int(found["number"])) if found else None


def _counts_on(earlier: Path, later: Path, patterns: Sequence[re.Pattern[str]]) -> bool:
    one = _numbered(earlier, patterns)
    return bool(one and _numbered(later, patterns) == (one[0], one[1] + 1))


def _channel_sets(files: Sequence[_File]) -> list[Take]:
    """Equally long mono files whose names differ only in a channel's label."""
    sets: dict[tuple, list[_File]] = defaultdict(list)
    for file in files:
        if not (found := _CHANNEL_NAME.fullmatch(file.path.stem)) or not file.header or not file.is_mono:
            continue
        header, label = file.header, found["label"]
        kind = "role" if roles_of([(0, label)]) else (found["word"] or "").lower()
        # take_1, take_2 and take_3 may be takes, unless they began at the same moment.
        if kind or (label.isdigit() and header.tags.first_frame):
            shared = (file.path.suffix.lower(), kind, header.rate, header.frames, header.tags.first_frame)
            sets[found["take"], *shared].append(file)
    return [
        Take([file.path for file in members], stem, "channels")
        for (stem, *_), members in sets.items()
        if len(members) >= _FEWEST_CHANNELS
    ]
