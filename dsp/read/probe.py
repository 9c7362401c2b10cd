"""Opening an audio file by its content, whatever its name says."""

from dataclasses import replace
from pathlib import Path

import soundfile

from dsp.errors import InputError
from dsp.names import quoted
from dsp.read.chunks import dialect_of, read_contents
from dsp.read.compressed import open_compressed
from dsp.read.file import AudioFile, damaged
from dsp.read.pcm import open_pcm
from dsp.read.tags import chunk_tags
from dsp.read.video import is_video, open_video

_HEAD_BYTES = 2**14


def size_of(path: Path, name: str) -> int:
    """The bytes in a file that the user named."""
    try:
        if path.is_file():
            path.open("rb").close()
            return path.stat().st_size
        cause = "is not a file; name the files themselves" if path.exists() else "does not exist; check the path"
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    raise InputError("unreadable_file", f"{quoted(name)} {cause}")


def probe(path: Path, name: str) -> AudioFile:
    """Read a file's header. `name` is what its user calls it."""
    if not size_of(path, name):
        raise InputError("empty_file", f"{quoted(name)} is empty; copy or upload it again")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        dialect = dialect_of(head)
        contents = dialect and read_contents(file, dialect)
    if dialect and contents and (pcm := open_pcm(path, name, dialect, contents)):
        return pcm
    # FFmpeg stores ALAC in that codec's channel order, which libsndfile does not undo.
    if is_video(head) or (contents and b"Lavf" in contents.chunks.get(b"info", b"")):
        return open_video(path, name)
    try:
        opened = open_compressed(path, name, head)
    except soundfile.LibsndfileError as error:
        if dialect or head[:4] in (b"fLaC", b"OggS"):
            raise damaged(name, f"its encoding is unknown or broken ({error.error_string.rstrip('.')})") from None
        raise InputError(
            "not_audio",
            f"{quoted(name)} is not an audio file of a known kind; "
            "use WAV, RF64, W64, CAF, AIFF, FLAC, Ogg, MP4 or WebM",
        ) from None
    return replace(opened, tags=chunk_tags(contents.chunks, opened.channels)) if contents else opened
