"""WAV, FLAC and MP3 files of a known length, written a block at a time."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from dsp.result import Result, TimeStamp

MP3_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
_LARGEST_RIFF_BYTES = 2**32 - 1
_PCM, _FLOAT = 1, 3
_ENCODINGS: dict[str, dict[str, Any]] = {
    ".flac": {"format": "FLAC", "subtype": "PCM_24"},
    ".mp3": {"format": "MP3", "bitrate_mode": "VARIABLE", "compression_level": 0.4},
}


class WavWriter:
    """`bits` is 16 or 24, or 32 for floats. RF64 is used past 4 GiB.

    Tracks are mostly silence, which this skips: libsndfile encodes every zero, and takes seconds for each hour.
    """

    def __init__(self, path: Path, *, rate: int, length: int, bits: int, channels: int, stamp: TimeStamp | None):
        self._width, self._frame_bytes = bits // 8, bits // 8 * channels
        chunks = _format_chunk(rate, channels, self._width) + (_broadcast_chunk(stamp) if stamp else b"")
        size = length * self._frame_bytes
        header = _wav_header(chunks, length, size)
        self._file = path.open("wb")
        self._file.write(header)
        self._file.truncate(len(header) + size + size % 2)

    def write(self, samples: np.ndarray) -> None:
        """`samples` are shaped (samples,) or (channels, samples)."""
        samples = samples.T.ravel()
        if self._width == 4:
            self._file.write(samples.astype("<f4").data)
            return
        words = np.rint(samples * np.float32(2 ** (8 * self._width - 1))).astype("<i4")
        packed = np.empty((len(words), self._width), np.uint8)
        for byte in range(self._width):
            packed[:, byte] = words.view(np.uint8)[byte::4]
        self._file.write(packed.data)

    def skip(self, count: int) -> None:
        self._file.seek(count * self._frame_bytes, 1)

    def close(self) -> None:
        self._file.close()


class EncodingWriter:
    """FLAC or MP3, by the path's suffix."""

    def __init__(self, path: Path, *, rate: int, channels: int) -> None:
        self._raw = path.open("wb", buffering=0)
        self._file = soundfile.SoundFile(
            self._raw.fileno(), "w", rate, channels, closefd=False, **_ENCODINGS[path.suffix]
        )

    def write(self, samples: np.ndarray) -> None:
        try:
            self._file.write(samples.T)
        except soundfile.LibsndfileError as error:
            raise OSError(f"cannot write {self._raw.name}: {error.error_string}") from None

    def skip(self, count: int) -> None:
        self.write(np.zeros((self._file.channels, count), np.int16))

    def close(self) -> None:
        with self._raw:
            self._file.close()


def open_writer(
    path: Path, *, rate: int, length: int, bits: int, channels: int = 1, stamp: TimeStamp | None = None
) -> WavWriter | EncodingWriter:
    """`bits` and `stamp`, whose samples count at `rate`, apply to WAV."""
    if path.suffix == ".wav":
        return WavWriter(path, rate=rate, length=length, bits=bits, channels=channels, stamp=stamp)
    return EncodingWriter(path, rate=rate, channels=channels)


def stamp_at(result: Result, first_sample: int = 0) -> TimeStamp | None:
    """The time stamp of a file at the tracks' rate that begins at their `first_sample`."""
    if not (stamp := result.input.time_stamp):
        return None
    return stamp.model_copy(update={"samples": result.at_output_rate(stamp.samples) + first_sample})


def _format_chunk(rate: int, channels: int, width: int) -> bytes:
    kind, frame_bytes = _FLOAT if width == 4 else _PCM, channels * width
    return struct.pack("<4sIHHIIHH", b"fmt ", 16, kind, channels, rate, rate * frame_bytes, frame_bytes, 8 * width)


def _broadcast_chunk(stamp: TimeStamp) -> bytes:
    """EBU Tech 3285, version 1: description, originator, its reference, date, time, samples, version, UMID, spare."""
    body = struct.pack(
        "<256x32s32x10s8sQH254x", b"unmingle", stamp.date.encode(), stamp.time.encode(), stamp.samples % 2**64, 1
    )
    return struct.pack("<4sI", b"bext", len(body)) + body


def _wav_header(chunks: bytes, length: int, size: int) -> bytes:
    riff_size = 4 + len(chunks) + 8 + size + size % 2
    if riff_size < _LARGEST_RIFF_BYTES:
        return struct.pack("<4sI4s", b"RIFF", riff_size, b"WAVE") + chunks + struct.pack("<4sI", b"data", size)
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, riff_size + 36, size, length, 0)
    unknown = struct.pack("<I", _LARGEST_RIFF_BYTES)
    return b"RF64" + unknown + b"WAVE" + sizes + chunks + b"data" + unknown
