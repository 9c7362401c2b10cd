"""What FFmpeg's FLAC parser gets wrong in damaged or joined files, read from the format itself (RFC 9639)."""

import re
from collections.abc import Iterator
from pathlib import Path

# The marker, then the header of a STREAMINFO block. Sound holds these 8 bytes by chance once in 2⁶³ places.
_START, _START_BYTES = re.compile(rb"fLaC[\0\x80]\0\0\x22"), 8
_SEARCH_BYTES = 2**20


def flac_extents(path: Path) -> Iterator[range]:
    """The bytes of each FLAC file in one that may be several, joined end to end."""
    start, size = None, path.stat().st_size
    with path.open("rb") as file:
        for offset in range(0, size, _SEARCH_BYTES):
            file.seek(offset)
            for found in _START.finditer(file.read(_SEARCH_BYTES + _START_BYTES - 1)):
                if start is not None:
                    yield range(start, offset + found.start())
                start = offset + found.start()
    yield range(start or 0, size)


class FlacStamps:
    """Near damage the parser's time stamps are wrong or absent, but each frame's header holds its own."""

    def __init__(self) -> None:
        self._frame_samples = 0

    def first_sample(self, header: bytes, samples: int) -> int:
        # The number is coded as in UTF-8.
        length = 8 - (header[4] ^ 0xFF).bit_length()
        number = header[4] & 0x7F >> length
        for byte in header[5 : 4 + length]:
            number = number << 6 | byte & 0x3F
        # It counts samples, or frames that are equally long but for the last.
        self._frame_samples = max(self._frame_samples, samples)
        return number if header[1] & 1 else number * self._frame_samples
