"""Everything that is not plain PCM, decoded by FFmpeg through PyAV: FLAC, Ogg, WavPack, and the sound of videos."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np

from dsp.errors import InputError
from dsp.names import quoted
from dsp.read.clock import Clock
from dsp.read.file import BLOCK_SAMPLES, AudioFile, Blocks, Tags, damaged, silence
from dsp.read.flac import FlacStamps
from dsp.read.mp4 import has_ambix_box
from dsp.read.speaker_order import recorded_order

# With these demuxers and a file object, no playlist can make FFmpeg open other files or addresses.
_DEMUXERS = "flac,ogg,wv,tta,ape,mp3,aac,amr,wav,w64,aiff,caf,au,nistsphere,mov,matroska,mpegts,avi,asf"
_KNOWN_START = re.compile(rb"fLaC|OggS|wvpk|RIFF|riff|FORM|caff|\x1a\x45\xdf\xa3|....(ftyp|moov|mdat)", re.DOTALL)
# Otherwise a damaged packet would be played as a burst of noise.
_STRICT = {"err_detect": "crccheck+explode"}
# The start of the File Properties object. A cover picture may come before it.
_ASF_FILE_SIZE, _ASF_HEADER_BYTES = re.compile(rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", re.DOTALL), 2**22
# Each try skips some of a ruined stretch: 64 KB in Ogg.
_MOST_TRIES = 1000
# Less sound than this after a file's own is a scrap, and no other file.
_SCRAP_S = 1
# These have no header to be found by, but any part of one opens as a file.
_HEADERLESS = ("mp3", "aac", "mpegts")
# Other bytes pass for a packet now and then, but not for so many in a row.
_PACKETS_TRIED, _PACKETS_IN_A_ROW = 100, 20


class _Slice(io.RawIOBase):
    """Some of a file's bytes as a file. It has no name, so FFmpeg cannot go by the extension."""

    def __init__(self, file: BinaryIO, extent: range) -> None:
        self._file, self._extent, self._position = file, extent, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = 0) -> int:
        """A damaged index leads to impossible places. FFmpeg takes -1 for that; PyAV would print a traceback."""
        position = (0, self._position, len(self._extent))[whence] + offset
        if position < 0:
            return -1
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        wanted = self._extent[self._position :][:size]
        self._file.seek(wanted.start)
        content = self._file.read(len(wanted))
        self._position += len(content)
        return content


def open_compressed(path: Path, name: str, extent: range) -> AudioFile:
    with _sound_stream(path, name, extent) as stream:
        rate, layout = stream.codec_context.rate, stream.codec_context.layout
        if not rate or not layout.nb_channels:
            raise damaged(name, "its audio has no rate or no channels")
        kind = stream.container.format.name
        tags = Tags("ambix" if layout.name.startswith("ambisonic") or ("mp4" in kind and has_ambix_box(path)) else None)
        order, notices = recorded_order(stream, name)
        blocks = partial(_blocks, path, name, rate, layout.nb_channels, order, extent)
        return AudioFile(name, rate, layout.nb_channels, Clock(stream).stated, blocks, tags, notices, exact=False)


@contextmanager
def _sound_stream(path: Path, name: str, extent: range, demuxers: str = _DEMUXERS) -> Iterator[Any]:
    """The stream with the most channels: cameras put a stereo mix beside the ambisonic one."""
    with path.open("rb") as file:
        try:
            container = av.open(_Slice(file, extent), "r", options={"format_whitelist": demuxers})
        except (av.FFmpegError, OSError):
            if _KNOWN_START.match(_Slice(file, extent).read(8)):
                cause = "its header or index is missing or unreadable, as when a recording was never stopped"
                raise damaged(name, cause) from None
            raise InputError(
                "not_audio",
                f"{quoted(name)} is not an audio file with a known header; use WAV, FLAC, Ogg, MP4 or the like. If it "
                "is raw PCM, give it a header, such as with: ffmpeg -f s16le -ar 16000 -ac 4 -i take.raw take.wav",
            ) from None
        with container:
            if not (streams := _decodable(container)):
                raise InputError("not_audio", f"{quoted(name)} holds no audio that can be decoded; export it as WAV")
            yield max(streams, key=lambda stream: stream.codec_context.layout.nb_channels)


def _decodable(container: Any) -> list[Any]:
    return [stream for stream in container.streams.audio if stream.codec_context]


def _blocks(
    path: Path, name: str, rate: int, channels: int, order: list[int] | None, extent: range, losses: list[range]
) -> Blocks:
    with _sound_stream(path, name, extent) as stream:
        clock, codec = Clock(stream, follows=extent.start > 0), stream.codec_context
        codec.options = dict(_STRICT)
        if codec.name == "alac":
            codec.options["flags2"] = "skip_manual"  # Its last packet is short already, and would be trimmed again.

        def run_of(frame: Any) -> tuple[range, str, str]:
            if (frame.rate, frame.layout.nb_channels) != (rate, channels):
                raise damaged(name, "its rate or channel count changes part-way")
            return clock.last_gap_before(frame), frame.format.name, frame.layout.name

        filled = range(0)
        for (gap, *_), frames in groupby(_frames(stream, clock), run_of):
            if gap != filled:
                yield from silence(len(filled := gap), channels)
            for block in _interleaved(frames, channels, name):
                yield block.take(order, axis=1) if order else block
        rest, kinds = extent[clock.last_byte + 1 :], _foreign_kinds(stream.container)
        is_transport = stream.container.format.name == "mpegts"
        beside = _carried_in(path, name, extent[: clock.last_byte]) - {stream.id} if is_transport else ()
        # Its start may still hold the first file's index, or its list of streams.
        for part in (rest, rest[len(rest) // 2 :]):
            refuse_headerless(path, name, part, kinds, beside)
        if stream.container.format.name == "asf":
            clock.broke_off |= len(extent) < _stated_asf_size(path, extent)
        losses += clock.losses()


def _stated_asf_size(path: Path, extent: range) -> int:
    """Only this shows that its end is missing. It is 0 in a live stream."""
    with path.open("rb") as file:
        found = _ASF_FILE_SIZE.search(_Slice(file, extent).read(_ASF_HEADER_BYTES))
    return int.from_bytes(found[1], "little") if found else 0


def _foreign_kinds(container: Any) -> list[str]:
    """Most containers store MP3 frames just as a file of their own does."""
    has_mp3 = any(one.codec_context.name.startswith("mp") for one in _decodable(container))
    return [kind for kind in _HEADERLESS if not (kind == "mp3" and has_mp3 and container.format.name != "mpegts")]


def _carried(container: Any) -> set[int]:
    """The ids of the audio streams in an MPEG-TS. One that is only listed has no channels."""
    return {one.id for one in _decodable(container) if one.codec_context.layout.nb_channels}


def _carried_in(path: Path, name: str, part: range) -> set[int]:
    with suppress(InputError, av.FFmpegError, OSError), _sound_stream(path, name, part, "mpegts") as stream:
        return _carried(stream.container)
    return set()


def refuse_headerless(
    path: Path, name: str, rest: range, kinds: Sequence[str] = _HEADERLESS, beside: Collection[int] = ()
) -> None:
    """If the bytes after a file's sound hold more, in one of these `kinds` of file. Streams `beside` it may go on."""
    goes_on = False
    with suppress(InputError, av.FFmpegError, OSError), _sound_stream(path, name, rest, ",".join(kinds)) as stream:
        if any((one.duration or 0) * one.time_base > _SCRAP_S for one in stream.container.streams.audio):
            is_transport = stream.container.format.name == "mpegts"
            goes_on = not _carried(stream.container).issubset(beside) if is_transport else _decodes_steadily(stream)
    if goes_on:
        raise damaged(name, "its audio stream or codec changes part-way, as when unlike files are joined")


def _decodes_steadily(stream: Any) -> bool:
    """Only packets that differ count: PCM that repeats itself may be one good packet over and over."""
    stream.codec_context.options = dict(_STRICT)
    run = set[bytes]()
    for packet in islice(stream.container.demux(stream), _PACKETS_TRIED):
        try:
            packet.decode()
            run.add(bytes(packet))
        except av.FFmpegError:
            run.clear()
        if len(run) >= _PACKETS_IN_A_ROW:
            return True
    return False


def _frames(stream: Any, clock: Clock) -> Iterator[Any]:
    """Every frame that can be decoded, on both sides of any damage."""
    failures, flac = 0, FlacStamps() if stream.container.format.name == "flac" else None
    while failures < _MOST_TRIES:
        try:
            for packet in stream.container.demux(stream):
                failures = 0
                with suppress(av.FFmpegError):
                    frames = packet.decode()
                    if flac and frames:
                        frames[0].pts = flac.first_sample(bytes(memoryview(packet)[:11]), frames[0].samples)
                    if frames and packet.pos:
                        clock.last_byte = packet.pos
                    yield from frames
            return
        except (av.FFmpegError, OSError):
            failures += 1
    clock.broke_off = True


def _interleaved(frames: Iterator[Any], channels: int, name: str) -> Blocks:
    """PyAV cannot hand over more than eight separate planes safely."""
    interleaver = av.AudioResampler("flt", frame_size=max(BLOCK_SAMPLES // channels, 1))
    for frame in chain(frames, [None]):
        try:
            pieces = interleaver.resample(frame)
        except (av.FFmpegError, ValueError):
            raise damaged(name, "its samples cannot be converted") from None
        for piece in pieces:
            yield np.array(piece.to_ndarray()).reshape(-1, channels)
