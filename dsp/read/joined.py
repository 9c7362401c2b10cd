"""Finding the files in one that was joined with `cat`, for formats in which FFmpeg loses sound at or after a seam."""

import re
from collections.abc import Iterator
from pathlib import Path

# By FFmpeg's name for the format. Sound holds such bytes by chance once in 2⁶³ places at most.
_STARTS = {
    # The marker, then the header of a STREAMINFO block.
    "flac": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    # The marker, no encryption, the channels and the bits.
    "tta": re.compile(rb"TTA1\x01\0[\x01-\x10]\0[\x08\x10\x18]\0"),
}
_SEARCH_BYTES, _LONGEST_START_BYTES = 2**20, 10


def extents(path: Path, kind: str) -> Iterator[range]:
    """The bytes of each file. One of any other `kind` counts as a single file."""
    start, size = None, path.stat().st_size
    with path.open("rb") as file:
        for offset in range(0, size if kind in _STARTS else 0, _SEARCH_BYTES):
            file.seek(offset)
            for found in _STARTS[kind].finditer(file.read(_SEARCH_BYTES + _LONGEST_START_BYTES)):
                if found.start() >= _SEARCH_BYTES:
                    break
                if start is not None:
                    yield range(start, offset + found.start())
                start = offset + found.start()
    yield range(start or 0, size)
