"""FLAC, Ogg and the other encodings that libsndfile decodes."""

from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from dsp.names import quoted
from dsp.read.file import BLOCK_SAMPLES, AudioFile, Blocks, Tags, damaged
from dsp.result import Notice

_UNKNOWN_LENGTH = 2**62
_OPUS_AMBISONICS = 2
# libsndfile returns channels as they are stored. Encoders that follow the codec's speaker order have
# moved them; these put them back. Four channels are stored in their own order.
_FROM_VORBIS_ORDER = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 5, 3, 4],
    7: [0, 2, 1, 6, 5, 3, 4],
    8: [0, 2, 1, 7, 5, 6, 3, 4],
}
_MOVING_WRITERS, _KEEPING_WRITERS = (b"Lavf", b"Lavc", b"opusenc"), (b"libsndfile", b"Processed by SoX")


class _ForwardOnly(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which is slow and fails on a FLAC of unknown length.
        return False


def open_compressed(path: Path, name: str, head: bytes) -> AudioFile:
    """Raises `soundfile.LibsndfileError` for what libsndfile cannot open. `head` is the file's start."""
    # By descriptor, or soundfile and libsndfile would go by the extension.
    with path.open("rb", buffering=0) as raw, _ForwardOnly(raw.fileno(), closefd=False) as file:
        rate, channels, frames, container = file.samplerate, file.channels, file.frames, file.format
    order, tags, notices = None, Tags(), []
    if container == "OGG":
        mapping = head.partition(b"OpusHead")[2][10:11]
        if mapping == bytes([_OPUS_AMBISONICS]):
            tags = Tags("ambix")
        elif mapping not in (b"", b"\0", b"\1", b"\xff"):
            raise damaged(name, f"its Opus channel mapping family {mapping[0]} cannot be decoded")
        elif mapping != b"\xff" and channels in _FROM_VORBIS_ORDER:
            if any(writer in head for writer in _MOVING_WRITERS):
                order = _FROM_VORBIS_ORDER[channels]
            elif not any(writer in head for writer in _KEEPING_WRITERS):
                other = ",".join(str(channel + 1) for channel in _FROM_VORBIS_ORDER[channels])
                message = (
                    f"some Ogg encoders reorder {channels} channels, and {quoted(name)} does not name its encoder; "
                    f"if the directions are mirrored, set channels to {other}"
                )
                notices.append(Notice(code="channel_order_assumed", message=message))
    length = frames if frames < _UNKNOWN_LENGTH else None
    return AudioFile(
        name, rate, channels, length, partial(_blocks, path, order), tags, tuple(notices), exact=container != "MP3"
    )


def _blocks(path: Path, order: list[int] | None) -> Blocks:
    with path.open("rb", buffering=0) as raw, _ForwardOnly(raw.fileno(), closefd=False) as file:
        intact = True
        while intact:
            block = np.full((BLOCK_SAMPLES // file.channels, file.channels), np.nan, np.float32)
            try:
                count = file.buffer_read_into(block.data, "float32")
                intact = count > 0
            except soundfile.LibsndfileError:
                # The error hides how much was decoded before the damage; what is still NaN was not.
                count, intact = np.count_nonzero(~np.isnan(block[:, -1])), False
            yield block[:count, order] if order else block[:count]
