"""The little that grouping needs to know of an audio file, read in pure Python. The server judges the rest."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal

from tinytag import TinyTag, TinyTagException

from unmingle.client.s3 import Location

_MOST_CHUNKS = 1024
_BEXT_CLOCK = slice(338, 346)
_CAF_EDIT_COUNT_BYTES = 4
_UNKNOWN_SIZES = (0, 2**32 - 1)  # Left by a recorder that lost power, and by RF64.


@dataclass(frozen=True)
class Header:
    rate: int
    channels: int
    frames: int
    first_frame: int | None = None
    """The recorder's clock at the file's start: a Broadcast WAV's time stamp."""


@dataclass(frozen=True)
class _ChunkLayout:
    order: Literal["little", "big"] = "little"
    first_chunk: int = 12
    id_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counted_header_bytes: int = 0


# tinytag knows neither time stamps nor these containers' long forms.
_LAYOUTS = {
    **dict.fromkeys((b"RIFF", b"RF64", b"BW64"), _ChunkLayout()),
    b"riff": _ChunkLayout(first_chunk=40, id_bytes=16, size_bytes=8, alignment=8, counted_header_bytes=24),
    b"caff": _ChunkLayout("big", first_chunk=8, size_bytes=8, alignment=1),
}


def read_header(path: Location) -> Header | None:
    """None for a damaged file, or one of another kind."""
    try:
        with path.open("rb") as file:
            layout = _LAYOUTS.get(file.read(4))
            header = _from_chunks(file, layout, file.seek(0, os.SEEK_END)) if layout else _from_tags(file)
    except (OSError, TinyTagException, KeyError, ValueError, ArithmeticError, struct.error):
        return None
    return header if header.rate and header.channels else None


def _from_tags(file: BinaryIO) -> Header:
    file.seek(0)
    found = TinyTag.get(file_obj=file, tags=False)
    rate = found.samplerate or 0
    return Header(rate, found.channels or 0, round((found.duration or 0) * rate))


def _from_chunks(file: BinaryIO, layout: _ChunkLayout, file_bytes: int) -> Header:
    bodies, sizes = dict[bytes, bytes](), dict[bytes, int]()
    for name, size in _chunks(file, layout, file_bytes):
        sizes.setdefault(name, size)
        if name in (b"fmt ", b"desc", b"bext"):
            bodies[name] = file.read(min(size, _BEXT_CLOCK.stop))
    if b"desc" in bodies:
        rate, _, _, packet_bytes, packet_frames, channels = struct.unpack_from(">d5I", bodies[b"desc"])
        return Header(round(rate), channels, (sizes[b"data"] - _CAF_EDIT_COUNT_BYTES) // packet_bytes * packet_frames)
    _, channels, rate, _, frame_bytes = struct.unpack_from("<HHIIH", bodies[b"fmt "])
    clock = int.from_bytes(bodies.get(b"bext", b"")[_BEXT_CLOCK], "little")
    return Header(rate, channels, sizes[b"data"] // frame_bytes, clock or None)


def _chunks(file: BinaryIO, layout: _ChunkLayout, file_bytes: int) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size, with `file` at its body."""
    position, header_bytes = layout.first_chunk, layout.id_bytes + layout.size_bytes
    for _ in range(_MOST_CHUNKS):
        if (rest := file_bytes - position - header_bytes) < 0:
            return
        file.seek(position)
        header = file.read(header_bytes)
        size = max(int.from_bytes(header[layout.id_bytes :], layout.order) - layout.counted_header_bytes, 0)
        size = rest if header.startswith(b"data") and size in _UNKNOWN_SIZES else min(size, rest)
        yield header[:4], size
        position += header_bytes + size + -size % layout.alignment
