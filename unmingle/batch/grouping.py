"""Which of a folder's files make up one recording. docs/client.md states the rule and its reasons."""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from unmingle.batch.headers import Header, read_header
from unmingle.client.s3 import Location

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
_AMBISONIC_ROLE = re.compile(r"[WXYZ]|FLU|FRD|BLD|BRU|LFU|RFD|LBD|RBU|ACN[0-3]", re.IGNORECASE)
# As the AMI corpus names them: ES2002a.Array1-01, and beside it ES2002a.Headset-0 and ES2002a.Mix-Lapel.
_ARRAY_NAME = re.compile(r"(?P<meeting>.*?)[ ._-]*array\d*", re.IGNORECASE)
_CLOSE_TALK_NAME = re.compile(r"(?P<meeting>.*?)[ ._-]*(mix[ ._-])?(headset|lapel)[ ._-]?\d*", re.IGNORECASE)
# The sizes at which recorders start a new file, and how far short of one they may stop.
_SIZE_LIMITS = (2**29, 640 * 2**20, 2**30, 2 * 10**9, 2**31, 4 * 10**9, 2**32)
_SIZE_SLACK = 4 * 2**20
_CLOCK_SLACK_S = 1  # Some recorders stamp whole seconds.
_HEADERS_AT_ONCE = 16  # In a bucket, each costs a request.
_DAY_S = 86_400
_FEWEST_CHANNELS = 3
_CHANNEL_SLACK_S = 1  # More than the server allows, so that it refuses an uneven set by that name.


@dataclass
class FileGroup:
    files: list[Location]
    stem: str
    """The name that the files share."""
    joined_as: str = ""
    """Why several files are one recording."""
    doubts: list[str] = field(default_factory=list)


@dataclass
class _File:
    path: Location
    header: Header | None

    @property
    def is_mono(self) -> bool:
        return bool(self.header and self.header.channels == 1)

    @property
    def is_full(self) -> bool:
        size = self.path.stat().st_size if self.header else 0
        return any(abs(size - limit) <= _SIZE_SLACK for limit in _SIZE_LIMITS)


def in_natural_order(paths: Sequence[Location]) -> list[Location]:
    """Part 2 before part 10."""

    def key(path: Location) -> tuple[str, list[str], str]:
        pieces = re.split(r"(\d+)", path.stem.casefold())
        return path.suffix.lower(), [piece.zfill(20) if piece.isdigit() else piece for piece in pieces], path.name

    return sorted(paths, key=key)


def group_files(paths: Sequence[Location]) -> tuple[list[FileGroup], list[Location]]:
    """The recordings among one folder's files, and the close-talking microphones that belong to none."""
    with ThreadPoolExecutor(_HEADERS_AT_ONCE) as pool:
        files = list(pool.map(lambda path: _File(path, read_header(path)), in_natural_order(paths)))
    groups = _channel_sets(files)
    meetings = {found["meeting"] for group in groups if (found := _ARRAY_NAME.fullmatch(group.stem))}
    close_talk = [
        file.path
        for file in files
        if (found := _CLOSE_TALK_NAME.fullmatch(file.path.stem)) and found["meeting"] in meetings and file.is_mono
    ]
    used = {*close_talk, *(path for group in groups for path in group.files)}
    last = None
    for file in (file for file in files if file.path not in used):
        if last and (reason := _why_it_continues(last, file)):
            groups[-1].files.append(file.path)
            groups[-1].joined_as = f"parts, {reason}"
            if named := _numbered(groups[-1].files[0], _PART_NAMES):
                groups[-1].stem = named[0]
        else:
            groups.append(FileGroup([file.path], file.path.stem, doubts=_doubts(last, file) if last else []))
        last = file
    return groups, close_talk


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
    if not (one and other and one.frames and other.first_frame) or one.first_frame == other.first_frame:
        return None
    day = _DAY_S * one.rate
    gap = other.first_frame - (one.first_frame or 0) - one.frames
    return ((gap + day // 2) % day - day // 2) / one.rate


def _numbered(path: Location, patterns: Sequence[re.Pattern[str]]) -> tuple[str, int] | None:
    found = next(filter(None, (pattern.fullmatch(path.stem) for pattern in patterns)), None)
    return (found["take"], int(found["number"])) if found else None


def _counts_on(earlier: Location, later: Location, patterns: Sequence[re.Pattern[str]]) -> bool:
    one = _numbered(earlier, patterns)
    return bool(one and _numbered(later, patterns) == (one[0], one[1] + 1))


def _channel_sets(files: Sequence[_File]) -> list[FileGroup]:
    """Mono files whose names differ only in a channel's label. A damaged one stays in, so that it is not missed."""
    sets: dict[tuple, list[_File]] = defaultdict(list)
    for file in files:
        if not (found := _CHANNEL_NAME.fullmatch(file.path.stem)) or (file.header and not file.is_mono):
            continue
        if shared := _what_channels_share(found, file.header):
            sets[found["take"], file.path.suffix.lower(), shared].append(file)
    return [
        FileGroup([file.path for file in members], stem, "channels")
        for (stem, *_), members in sets.items()
        if len(members) >= _FEWEST_CHANNELS and _are_equally_long(members)
    ]


def _what_channels_share(name: re.Match[str], header: Header | None) -> str | int | None:
    if _AMBISONIC_ROLE.fullmatch(name["label"]):
        return "role"
    if name["word"]:
        return name["word"].lower()
    if not name["label"].isdigit():
        return None
    # take_1, take_2 and take_3 may be takes, unless they began at the same moment.
    return "array" if _ARRAY_NAME.fullmatch(name["take"]) else header.first_frame if header else None


def _are_equally_long(files: Sequence[_File]) -> bool:
    seconds = [file.header.frames / file.header.rate for file in files if file.header]
    return bool(seconds) and max(seconds) - min(seconds) <= _CHANNEL_SLACK_S
