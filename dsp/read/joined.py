"""Finding the files in one that was joined with `cat`. FFmpeg stops at a seam, or decodes on by the first header."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from dsp.read.file import damaged

# Each container's first four bytes, and what must follow them: enough that sound hardly ever holds it by chance.
# MP3, AAC and MPEG-TS have no such header, and FFmpeg reads across their seams.
_HEADERS = {
    b"RIFF": rb"....(WAVE[ -~]{4}|AVI LIST)",
    **dict.fromkeys((b"RIFX", b"RF64", b"BW64"), rb"....WAVE[ -~]{4}"),
    b"riff": rb"\x2e\x91\xcf\x11\xa5\xd6",  # W64
    b"FORM": rb"....AIF[FC][ -~]{4}",
    b"caff": rb"\0\x01\0\0desc",
    b".snd": rb"\0\0.{6}\0\0\0[\x01-\x1b]\0...\0\0\0",  # Sun AU: offset, size, encoding, rate, channels
    b"NIST": rb"_1A\n",
    b"#!AM": rb"R(-WB)?\n",
    b"fLaC": rb"[\0\x80]\0\0\x22",  # a STREAMINFO block
    b"TTA1": rb"\x01\0[\x01-\x10]\0[\x08\x10\x18]\0",  # no encryption, the channels, the bits
    b"MAC ": rb".\x0f..\x34\0\0\0",  # Monkey's Audio 3.98 and later
    # A block at sample 0 that holds sound, and is flagged as that of the first channels.
    b"wvpk": rb"....[\x02-\x10]\x04\0.{5}\0{4}(?!\0{4}).{5}[%b]" % re.escape(bytes(n for n in range(256) if n & 8)),
    b"OggS": rb"\0\x02\0{8}",  # a stream's first page
    b"\x1a\x45\xdf\xa3": rb".{1,40}\x42\x82.{1,8}(matroska|webm)",
    b"\x30\x26\xb2\x75": rb"\x8e\x66\xcf\x11\xa6\xd9",  # ASF
    b"ftyp": rb"(?<=\0\0\0.ftyp)(?!hei|avi|mif)[ -~]{4}",  # MP4 and MOV, but no cover picture
}
_HEADER = re.compile(b"|".join(re.escape(magic) + rest for magic, rest in _HEADERS.items()), re.DOTALL)
_MAGICS = np.frombuffer(b"".join(_HEADERS), "<u4")
# Wherever a magic number lies, its first or its middle two bytes are at an even offset.
_IN_A_MAGIC = np.isin(np.arange(2**16), [_MAGICS & 0xFFFF, _MAGICS >> 8 & 0xFFFF])
_SEARCH_BYTES, _LONGEST_HEADER_BYTES = 2**18, 64
# In MP4, the size of the box comes before its name.
_BOX_SIZE_BYTES = 4
_MOST_HEADERS = 5000


def starts_with_header(content: bytes) -> bool:
    return bool(_HEADER.match(content) or _HEADER.match(content, _BOX_SIZE_BYTES))


def extents(path: Path, name: str, holds_sound: Callable[[range], bool]) -> Iterator[range]:
    """The bytes of each file.

    A header before any sound is no new file. Ogg has one for each stream, and containers keep those of others:
    FLAC's in Matroska, or WAV's in WavPack.
    """
    first, own = 0, None
    for count, (start, magic) in enumerate(headers(path)):
        if count == _MOST_HEADERS:
            raise damaged(name, "it is thousands of files joined into one")
        if (magic == own and magic != b"OggS") or (start > first and holds_sound(range(first, start))):
            yield range(first, start)
            first, own = start, magic
        own = own or magic
    yield range(first, path.stat().st_size)


def headers(path: Path, after: int = 0) -> Iterator[tuple[int, bytes]]:
    """The offset and the magic number of each header. The pattern alone would search ten times slower."""
    with path.open("rb") as file:
        for offset in range(after, path.stat().st_size, _SEARCH_BYTES):
            lead = min(offset, _BOX_SIZE_BYTES)
            file.seek(offset - lead)
            content = file.read(lead + _SEARCH_BYTES + _LONGEST_HEADER_BYTES).ljust(4)
            pairs = np.flatnonzero(_IN_A_MAGIC.take(np.frombuffer(content, "<u2", len(content) // 2)))
            places = np.column_stack([2 * pairs - 1, 2 * pairs]).ravel()
            places = places[(lead <= places) & (places < min(lead + _SEARCH_BYTES, len(content) - 3))]
            words = np.ndarray(len(content) - 3, "<u4", content, strides=(1,))[places]
            for place in places[np.isin(words, _MAGICS)].tolist():
                if _HEADER.match(content, place):
                    magic = content[place : place + 4]
                    yield offset - lead + place - _BOX_SIZE_BYTES * (magic == b"ftyp"), magic
