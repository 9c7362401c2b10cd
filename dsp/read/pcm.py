"""Uncompressed samples in WAV, RF64, W64, AIFF and CAF files."""

import math
import struct
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from dsp.names import quoted
from dsp.read.chunks import ByteOrder, Contents, Dialect
from dsp.read.file import BLOCK_SAMPLES, AudioFile, Blocks, damaged
from dsp.read.tags import chunk_tags
from dsp.result import Notice

_WAV_INTEGER, _WAV_FLOAT, _WAV_EXTENSIBLE = 1, 3, 0xFFFE
_WIDEST_BYTES = 8
_LITTLE_ENDIAN_AIFF = (b"sowt", b"42n1", b"23ni")


@dataclass(frozen=True)
class _Encoding:
    rate: float
    channels: int
    width: int
    """Bytes that one sample takes."""
    order: ByteOrder
    floating: bool = False
    unsigned: bool = False
    low_justified: bool = False
    """24 bits in the low three of four bytes, as `arecord -f S24_LE` writes them against the WAV rules."""
    lead_bytes: int = 0
    """Bytes of the sound chunk before the first sample."""


def open_pcm(path: Path, name: str, dialect: Dialect, contents: Contents) -> AudioFile | None:
    """The file, or `None` if its samples are compressed."""
    if contents.sound is None:
        raise damaged(name, "its header leads to no sound data")
    describe = {"wav": _wav_encoding, "aiff": _aiff_encoding, "caf": _caf_encoding}[dialect.family]
    try:
        encoding = describe(path, dialect, contents, contents.sound)
    except (KeyError, struct.error, ArithmeticError):
        raise damaged(name, "its header does not say how the samples are stored") from None
    if encoding is None:
        return None
    widths = (4, 8) if encoding.floating else range(1, _WIDEST_BYTES + 1)
    if encoding.channels < 1 or encoding.width not in widths or not 1 <= encoding.rate < 2**31:
        raise damaged(name, "its header gives an impossible channel count, sample size or rate")

    sound, rate = contents.sound[encoding.lead_bytes :], round(encoding.rate)
    frames = len(sound) // (encoding.channels * encoding.width)
    missing = (len(sound) + contents.missing_bytes) // (encoding.channels * encoding.width) - frames
    message = f"the header of {quoted(name)} was never finished, so its length was taken from its size"
    notices = (Notice(code="unfinished_header", message=message),) if contents.unfinished else ()
    blocks = partial(_blocks, path, encoding, sound.start, frames, missing)
    tags = chunk_tags(contents.chunks, encoding.channels)
    end = None if contents.unfinished or contents.missing_bytes else sound.stop
    return AudioFile(name, rate, encoding.channels, frames, blocks, tags, notices, cut=missing > 0, end=end)


def _wav_encoding(path: Path, dialect: Dialect, contents: Contents, sound: range) -> _Encoding | None:
    body, endian = contents.chunks[b"fmt "], "<" if dialect.order == "little" else ">"
    code, channels, rate, _, frame_bytes, bits = struct.unpack_from(endian + "HHIIHH", body)
    width = -(-bits // 8)
    if code == _WAV_EXTENSIBLE:
        bits, _, code = struct.unpack_from(endian + "HII", body, 18)
    if code not in (_WAV_INTEGER, _WAV_FLOAT):
        return None
    if frame_bytes % channels == 0:
        width = max(width, frame_bytes // channels)
    encoding = _Encoding(rate, channels, width, dialect.order, floating=code == _WAV_FLOAT, unsigned=width == 1)
    if (bits, width, code, dialect.order) == (24, 4, _WAV_INTEGER, "little"):
        return replace(encoding, low_justified=_fills_low_bytes(path, sound))
    return encoding


def _fills_low_bytes(path: Path, sound: range) -> bool:
    words = len(sound) // 4
    places = [sound.start + 4 * (words * eighth // 8) for eighth in range(8)]
    pieces = [np.fromfile(path, "<u4", min(4096, (sound.stop - place) // 4), offset=place) for place in places]
    probe = np.concatenate(pieces)
    return bool((probe & 0xFF).any() and np.isin(probe >> 24, (0, 0xFF)).all())


def _aiff_encoding(path: Path, dialect: Dialect, contents: Contents, sound: range) -> _Encoding | None:
    body = contents.chunks[b"COMM"]
    channels, _, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", body)
    codec = body[18:22].lower() or b"none"
    if codec not in (b"none", b"twos", b"in24", b"in32", b"fl32", b"fl64", *_LITTLE_ENDIAN_AIFF):
        return None
    rate = math.ldexp(mantissa, exponent - 16383 - 63)  # an 80-bit float
    gap = int(np.fromfile(path, ">u4", 1, offset=sound.start).sum())
    order: ByteOrder = "little" if codec in _LITTLE_ENDIAN_AIFF else "big"
    return _Encoding(rate, channels, -(-bits // 8), order, floating=codec.startswith(b"fl"), lead_bytes=8 + gap)


def _caf_encoding(path: Path, dialect: Dialect, contents: Contents, sound: range) -> _Encoding | None:
    rate, codec, flags, frame_bytes, _, channels, _ = struct.unpack_from(">d4s5I", contents.chunks[b"desc"])
    if codec != b"lpcm":
        return None
    order: ByteOrder = "little" if flags & 2 else "big"
    return _Encoding(rate, channels, frame_bytes // channels, order, floating=bool(flags & 1), lead_bytes=4)


def _blocks(path: Path, encoding: _Encoding, start: int, frames: int, missing: int, losses: list[range]) -> Blocks:
    step, frame_bytes = max(BLOCK_SAMPLES // encoding.channels, 1), encoding.channels * encoding.width
    buffer = np.zeros(step * frame_bytes + 2 * _WIDEST_BYTES, np.uint8)
    with path.open("rb") as file:
        file.seek(start)
        for first in range(0, frames, step):
            count = file.readinto(buffer[_WIDEST_BYTES:][: min(step, frames - first) * frame_bytes].data) // frame_bytes
            yield _decoded(buffer, count * encoding.channels, encoding).reshape(count, encoding.channels)
    if missing:
        losses.append(range(frames, frames + missing))


def _decoded(buffer: np.ndarray, count: int, encoding: _Encoding) -> np.ndarray:
    """`count` samples from a buffer with `_WIDEST_BYTES` to spare at each end."""
    width, endian = encoding.width, "<" if encoding.order == "little" else ">"
    if encoding.floating:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.frombuffer(buffer, f"{endian}f{width}", count, _WIDEST_BYTES).astype(np.float32)
    if encoding.unsigned:
        return buffer[_WIDEST_BYTES:][:count] / np.float32(128) - 1
    # Every sample is read as the four bytes that end in its most significant one, which is several times
    # faster than unpacking bytes. The mask drops what belongs to its neighbour.
    used = 3 if encoding.low_justified else width
    offset = _WIDEST_BYTES + (used - 4 if encoding.order == "little" else 0)
    words = np.ndarray(count, f"{endian}i4", buffer, offset, (width,)).astype(np.int32)
    words &= -1 << 8 * max(4 - used, 0)
    return np.multiply(words, np.float32(2**-31), dtype=np.float32)
