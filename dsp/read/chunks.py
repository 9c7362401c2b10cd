"""Finding the chunks and the true extent of the sound in WAV, RF64, W64, AIFF and CAF files.

A recorder that loses power never writes its final sizes, and sizes wrap past 4 GiB. libsndfile
believes them and silently reads such files short, so the sizes are checked against the file here.
"""

import re
from dataclasses import dataclass, field
from typing import BinaryIO, Literal

from dsp.read.joined import starts_with_header

ByteOrder = Literal["little", "big"]

HEAD_BYTES = 28
_MOST_CHUNKS = 1024
_MOST_METADATA_BYTES = 2**20
# Less than this after the sound is padding. A recorder that refreshes its header leaves far more.
_SLACK_BYTES = 512
# Sizes that writers put down while they do not know the length yet: all ones, or about 2 GiB (sox, arecord).
_PLACEHOLDERS = {2**32 - 1, 2**31, 2**31 - 1, 0x7FFFF000, 2**63 - 1, 2**64 - 1}
_DESCRIBING = {b"fmt ", b"ds64", b"bext", b"iXML", b"COMM", b"desc", b"uuid", b"chan"}
_TRAILING = re.compile(rb"LIST|iXML|bext|cue |axml|chna|JUNK|_PMX|id3 |ID3 |PAD |FLLR")
_TAG = re.compile(rb"ID3[\x02-\x04]|APETAGEX")
_PRINTABLE = re.compile(rb"[ -~]{4}")


@dataclass(frozen=True)
class Dialect:
    """How one container spells a chunk."""

    family: Literal["wav", "aiff", "caf"]
    order: ByteOrder
    first_chunk: int = 12
    id_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    size_counts_header: bool = False

    @property
    def header_bytes(self) -> int:
        return self.id_bytes + self.size_bytes


@dataclass
class Contents:
    """The bodies of the chunks that describe the sound, and where the sound chunk's body lies."""

    chunks: dict[bytes, bytes] = field(default_factory=dict)
    sound: range | None = None
    unfinished: bool = False
    missing_bytes: int = 0
    unclaimed: range = range(0)
    """The bytes after those that the header accounts for, unless they are few or start with another header."""


def dialect_of(head: bytes) -> Dialect | None:
    """The container that a file's first `HEAD_BYTES` announce."""
    magic, form = head[:4], head[8:12]
    if magic in (b"RIFF", b"RF64", b"BW64", b"RIFX") and form == b"WAVE":
        return Dialect("wav", "big" if magic == b"RIFX" else "little")
    if magic == b"riff" and head[24:28] == b"wave":
        return Dialect("wav", "little", 40, id_bytes=16, size_bytes=8, alignment=8, size_counts_header=True)
    if magic == b"FORM" and form in (b"AIFF", b"AIFC"):
        return Dialect("aiff", "big")
    if magic == b"caff":
        return Dialect("caf", "big", 8, size_bytes=8, alignment=1)
    return None


def read_contents(file: BinaryIO, dialect: Dialect, extent: range) -> Contents:
    walker, contents, position = _Walker(file, dialect, extent.stop), Contents(), extent.start + dialect.first_chunk
    for _ in range(_MOST_CHUNKS):
        if contents.sound is not None and walker.starts_a_file(position):
            break
        if not (header := walker.header(position)):
            if extent.stop - position >= _SLACK_BYTES:
                contents.unclaimed = range(position, extent.stop)
            break
        name, start, size = header
        if name in (b"data", b"SSND") and contents.sound is None:
            if size == 2**32 - 1 and b"ds64" in contents.chunks:
                size = int.from_bytes(contents.chunks[b"ds64"][8:16], "little")
            stated, (size, contents.unfinished) = size, walker.true_size(start, size)
            contents.missing_bytes = 0 if contents.unfinished else stated - size
            contents.sound = range(start, start + size)
            if 0 < stated < size:
                contents.unclaimed = contents.sound[stated:]
        elif name in _DESCRIBING:
            contents.chunks.setdefault(name, walker.read(start, min(size, _MOST_METADATA_BYTES)))
        position = walker.following(start, size)
    return contents


class _Walker:
    def __init__(self, file: BinaryIO, dialect: Dialect, end: int) -> None:
        self._file, self._dialect, self._end = file, dialect, end

    def read(self, position: int, count: int) -> bytes:
        self._file.seek(position := min(position, self._end))
        return self._file.read(min(count, self._end - position))

    def header(self, position: int) -> tuple[bytes, int, int] | None:
        """The name, body offset and body size of the chunk at `position`, if one could start there."""
        dialect = self._dialect
        raw = self.read(position, dialect.header_bytes)
        if len(raw) < dialect.header_bytes or not _PRINTABLE.match(raw):
            return None
        size = int.from_bytes(raw[dialect.id_bytes :], dialect.order)
        if dialect.size_counts_header and size not in _PLACEHOLDERS:
            size = max(size - len(raw), 0)
        return raw[:4], position + len(raw), size

    def starts_a_file(self, position: int) -> bool:
        return starts_with_header(self.read(position, _SLACK_BYTES))

    def following(self, start: int, size: int) -> int:
        """Where the next chunk starts. Some writers leave out the padding after an odd size."""
        padded = start + size + -size % self._dialect.alignment
        return start + size if self.header(start + size) and self.read(start + size, 1) != b" " else padded

    def true_size(self, start: int, stated: int) -> tuple[int, bool]:
        """The size of the sound chunk at `start`, and whether the stated one was never finished."""
        present = self._end - start
        if stated > present and stated not in _PLACEHOLDERS:
            return present, False
        if stated <= present and self._no_sound_from(self.following(start, stated)):
            return stated, False
        return self._start_of_trailing_chunks(start) - start, True

    def _no_sound_from(self, position: int) -> bool:
        if self._end - position < _SLACK_BYTES:
            return True
        head = self.read(position, HEAD_BYTES)
        return bool(_TRAILING.match(head) or _TAG.match(head)) or self._only_chunks_from(position)

    def _only_chunks_from(self, position: int) -> bool:
        for _ in range(_MOST_CHUNKS):
            if self.starts_a_file(position):
                return True
            if not (header := self.header(position)):
                return False
            position = self.following(*header[1:])
            if position > self._end - _SLACK_BYTES:
                return position < self._end + self._dialect.alignment
        return False

    def _start_of_trailing_chunks(self, start: int) -> int:
        tail = max(start, self._end - _MOST_METADATA_BYTES)
        matches = _TRAILING.finditer(self.read(tail, _MOST_METADATA_BYTES))
        starts = (tail + match.start() for match, _ in zip(matches, range(16), strict=False))
        return next(filter(self._only_chunks_from, starts), self._end)
