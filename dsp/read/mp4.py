"""What FFmpeg misses in MP4 and MOV files, read from their boxes (ISO 14496-12)."""

import re
from pathlib import Path

# SA3D: version 0, periphonic, any order, ACN, SN3D, any channel count, and the first four channels in their own order.
_AMBIX_BOX = re.compile(rb"SA3D\0[\0\x80].{4}\0\0.{4}\0{7}\x01\0{3}\x02\0{3}\x03", re.DOTALL)
# An MP4's index stands at its start or its end, and takes a few megabytes for each hour.
_INDEX_BYTES = 2**23


def has_ambix_box(path: Path) -> bool:
    """FFmpeg reads the box too, but its AAC decoder then overwrites the layout."""
    with path.open("rb") as file:
        start = file.read(_INDEX_BYTES)
        file.seek(max(file.tell(), path.stat().st_size - _INDEX_BYTES))
        return bool(_AMBIX_BOX.search(start) or _AMBIX_BOX.search(file.read()))
