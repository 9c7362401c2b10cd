"""The sound of MP4, QuickTime, WebM and Matroska files, through the optional PyAV."""

import importlib.util
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dsp.errors import InputError
from dsp.names import quoted
from dsp.read.file import BLOCK_SAMPLES, AudioFile, Blocks, Tags, damaged

# SA3D: version 0, periphonic, any order, ACN, SN3D, any channel count, and the first four channels in their own order.
_AMBIX_BOX = re.compile(rb"SA3D\0[\0\x80].{4}\0\0.{4}\0{7}\x01\0{3}\x02\0{3}\x03", re.DOTALL)
# An MP4's index stands at its start or its end, and takes a few megabytes for each hour.
_INDEX_BYTES = 2**23


class _QuietFile(io.FileIO):
    def seek(self, offset: int, whence: int = 0) -> int:
        """A damaged index leads to impossible places. FFmpeg takes -1 for that; PyAV would print a traceback."""
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


def is_video(head: bytes) -> bool:
    return head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") or head[:4] == b"\x1a\x45\xdf\xa3"


def open_video(path: Path, name: str) -> AudioFile:
    if not importlib.util.find_spec("av"):
        raise InputError(
            "missing_extra",
            f"{quoted(name)} needs the video extra: install unmingle[video], or export the audio as WAV or FLAC",
        )
    with _sound_stream(path, name) as stream:
        rate, layout, container = stream.rate, stream.layout, stream.container
        if not rate or not layout.nb_channels:
            raise damaged(name, "its audio has no rate or no channels")
        if stream.duration:
            frames = round(stream.duration * stream.time_base * rate)
        else:
            frames = round(container.duration * rate / 1e6) if container.duration else None
        ambisonic = layout.name.startswith("ambisonic") or _has_spatial_audio_box(path)
        tags = Tags("ambix" if ambisonic else None)
        return AudioFile(name, rate, layout.nb_channels, frames, partial(_blocks, path, name), tags, exact=False)


def _has_spatial_audio_box(path: Path) -> bool:
    """FFmpeg reads the box too, but its AAC decoder then overwrites the layout."""
    with path.open("rb") as file:
        start = file.read(_INDEX_BYTES)
        file.seek(max(file.tell(), path.stat().st_size - _INDEX_BYTES))
        return bool(_AMBIX_BOX.search(start) or _AMBIX_BOX.search(file.read()))


@contextmanager
def _sound_stream(path: Path, name: str) -> Iterator[Any]:
    """The stream with the most channels: cameras put a stereo mix beside the ambisonic one."""
    import av

    # A file object and a list of demuxers keep a playlist from making FFmpeg open other files or addresses.
    with _QuietFile(path) as file:
        try:
            container = av.open(file, options={"format_whitelist": "mov,matroska,caf"})
        except (av.FFmpegError, OSError):
            raise damaged(name, "its index is missing or unreadable, as when a recording was never stopped") from None
        with container:
            streams = [stream for stream in container.streams.audio if stream.codec_context]
            if not streams:
                raise InputError("not_audio", f"{quoted(name)} holds no audio that can be decoded; export it as WAV")
            yield max(streams, key=lambda stream: stream.layout.nb_channels)


def _blocks(path: Path, name: str) -> Blocks:
    import av

    with _sound_stream(path, name) as stream:
        rate, channels = stream.rate, stream.layout.nb_channels
        # Interleaved, because PyAV cannot hand over more than eight separate planes safely.
        interleaver = av.AudioResampler("flt", frame_size=BLOCK_SAMPLES // channels)
        for frame in _frames(stream):
            if frame and (frame.rate, frame.layout.nb_channels) != (rate, channels):
                raise damaged(name, "its rate or channel count changes part-way")
            try:
                pieces = interleaver.resample(frame)
            except (av.FFmpegError, ValueError):
                raise damaged(name, "its audio changes form part-way") from None
            for piece in pieces:
                yield np.array(piece.to_ndarray()).reshape(-1, channels)


def _frames(stream: Any) -> Iterator[Any]:
    """The frames up to the end or the first damage, then `None`, which flushes."""
    import av

    with suppress(av.FFmpegError, OSError):
        yield from stream.container.decode(stream)
    yield None
