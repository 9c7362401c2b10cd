"""Mono WAV and FLAC files of a known length, written a block at a time."""

import struct
from pathlib import Path

import numpy as np
import soundfile

_LARGEST_RIFF_BYTES = 2**32 - 1
_PCM, _FLOAT = 1, 3


class WavWriter:
    """`bits` is 16 or 24, or 32 for floats. RF64 is used past 4 GiB.

    Tracks are mostly silence, which this skips: libsndfile encodes every zero, and takes seconds for each hour.
    """

    def __init__(self, path: Path, *, rate: int, length: int, bits: int) -> None:
        self._width = bits // 8
        header, size = _wav_header(rate, length, self._width), length * self._width
        self._file = path.open("wb")
        self._file.write(header)
        self._file.truncate(len(header) + size + size % 2)

    def write(self, samples: np.ndarray) -> None:
        if self._width == 4:
            self._file.write(samples.astype("<f4").data)
            return
        words = np.rint(samples * np.float32(2 ** (8 * self._width - 1))).astype("<i4")
        packed = np.empty((len(words), self._width), np.uint8)
        for byte in range(self._width):
            packed[:, byte] = words.view(np.uint8)[byte::4]
        self._file.write(packed.data)

    def skip(self, count: int) -> None:
        self._file.seek(count * self._width, 1)

    def close(self) -> None:
        self._file.close()


class FlacWriter:
    def __init__(self, path: Path, *, rate: int) -> None:
        self._raw = path.open("wb", buffering=0)
        self._file = soundfile.SoundFile(self._raw.fileno(), "w", rate, 1, "PCM_24", format="FLAC", closefd=False)

    def write(self, samples: np.ndarray) -> None:
        try:
            self._file.write(samples)
        except soundfile.LibsndfileError as error:
            raise OSError(f"cannot write {self._raw.name}: {error.error_string}") from None

    def skip(self, count: int) -> None:
        self.write(np.zeros(count, np.int16))

    def close(self) -> None:
        with self._raw:
            self._file.close()


def open_writer(path: Path, *, rate: int, length: int, bits: int) -> WavWriter | FlacWriter:
    return (
        FlacWriter(path, rate=rate) if path.suffix == ".flac" else WavWriter(path, rate=rate, length=length, bits=bits)
    )


def _wav_header(rate: int, length: int, width: int) -> bytes:
    size = length * width
    form = struct.pack(
        "<4sIHHIIHH", b"fmt ", 16, _FLOAT if width == 4 else _PCM, 1, rate, rate * width, width, 8 * width
    )
    riff_size = 4 + len(form) + 8 + size + size % 2
    if riff_size < _LARGEST_RIFF_BYTES:
        return struct.pack("<4sI4s", b"RIFF", riff_size, b"WAVE") + form + struct.pack("<4sI", b"data", size)
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, riff_size + 36, size, length, 0)
    unknown = struct.pack("<I", _LARGEST_RIFF_BYTES)
    return b"RF64" + unknown + b"WAVE" + sizes + form + b"data" + unknown
