"""Opening an audio file by its content, whatever its name says."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsp.errors import InputError
from dsp.names import quoted
from dsp.read.chunks import HEAD_BYTES, Contents, Dialect, dialect_of, read_contents
from dsp.read.file import AudioFile, damaged, in_turn
from dsp.read.pcm import open_pcm
from dsp.read.tags import chunk_tags

_MOST_JOINED = 1000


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
        dialect = dialect_of(file.read(HEAD_BYTES))
        joined = [read_contents(file, dialect)] if dialect else []
        while dialect and (offset := joined[-1].next_file):
            if len(joined) == _MOST_JOINED:
                raise damaged(name, f"it is more than {_MOST_JOINED} files joined into one")
            joined.append(read_contents(file, dialect, offset))
    if dialect and (pcm := _open_joined(path, name, dialect, joined)):
        return pcm
    # Imported here because most jobs are WAV, and loading FFmpeg would slow them.
    from dsp.read.compressed import open_compressed

    opened = open_compressed(path, name)
    return replace(opened, tags=chunk_tags(joined[0].chunks, opened.channels)) if joined else opened


def _open_joined(path: Path, name: str, dialect: Dialect, joined: Sequence[Contents]) -> AudioFile | None:
    """One PCM file, or several that were joined end to end with their headers. `None` for a compressed one."""
    parts = [part for contents in joined if (part := open_pcm(path, name, dialect, contents))]
    if len(joined) == 1:
        return parts[0] if parts else None
    if len(parts) < len(joined) or len({(part.rate, part.channels) for part in parts}) > 1:
        raise damaged(
            name, "it is several files joined into one, and they are compressed or differ in rate or channels"
        )
    frames = sum(part.frames or 0 for part in parts)
    return replace(
        parts[0],
        frames=frames,
        blocks=partial(in_turn, [part.blocks for part in parts], parts[0].channels),
        notices=parts[-1].notices,
        cut=parts[-1].cut,
    )
