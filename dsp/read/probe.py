"""Opening an audio file by its content, whatever its name says."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsp.errors import InputError
from dsp.names import quoted
from dsp.read.chunks import HEAD_BYTES, dialect_of, read_contents
from dsp.read.file import AudioFile, Blocks, in_turn
from dsp.read.joined import extents, headers
from dsp.read.pcm import open_pcm
from dsp.read.tags import chunk_tags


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
    if not (size := size_of(path, name)):
        raise InputError("empty_file", f"{quoted(name)} is empty; copy or upload it again")
    first = _opened(path, name, range(size))
    # Where the header tells the sound's end, a second file shows at once. Otherwise the search waits for decoding.
    if first.end is not None:
        if not any(headers(path, first.end)):
            return first
        first = replace(first, frames=None, exact=False)
    return replace(first, blocks=lambda losses: in_turn(_joined(path, first), first.channels, losses))


def _opened(path: Path, name: str, extent: range) -> AudioFile:
    with path.open("rb") as file:
        file.seek(extent.start)
        dialect = dialect_of(file.read(HEAD_BYTES))
        contents = read_contents(file, dialect, extent) if dialect else None
    if dialect and contents and (pcm := open_pcm(path, name, dialect, contents)):
        if contents.unclaimed:
            from dsp.read.compressed import refuse_headerless

            refuse_headerless(path, name, contents.unclaimed)
        return pcm
    # Imported only where needed, because most jobs are WAV, and loading FFmpeg would slow them.
    from dsp.read.compressed import open_compressed

    opened = open_compressed(path, name, extent)
    return replace(opened, tags=chunk_tags(contents.chunks, opened.channels)) if contents else opened


def _joined(path: Path, first: AudioFile) -> Iterator[Callable[[list[range]], Blocks]]:
    """The sound of each file in one that may be several, joined end to end with their headers."""
    for extent in extents(path, first.name, partial(_holds_sound, path)):
        part = _opened(path, first.name, extent)
        if (part.rate, part.channels) != (first.rate, first.channels):
            one, other = (f"{file.channels} channels at {file.rate} Hz" for file in (first, part))
            message = f"{quoted(first.name)} is several files joined into one, with {one} and then {other}"
            raise InputError("damaged_file", f"{message}; separate each recording by itself")
        yield part.blocks


def _holds_sound(path: Path, extent: range) -> bool:
    try:
        return any(map(len, _opened(path, path.name, extent).blocks([])))
    except InputError:
        return False
