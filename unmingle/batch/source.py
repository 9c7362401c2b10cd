"""What a result was made from, so that a later run can tell whether its recording has changed."""

import hashlib
import time
import zlib
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Self

from unmingle.client import UnmingleError
from unmingle.client.records import Record
from unmingle.client.s3 import Location, S3Path
from unmingle.client.serialization import Document
from unmingle.client.upload import Transferred

_BLOCK_BYTES = 2**20
_SAMPLE_BYTES = 2**16
# FAT keeps times to 2 s, so a file this fresh could change again and keep its time.
_SETTLED_NS = 3 * 10**9


class SourceFile(Document):
    uri: str
    stamp: tuple[int, int, int] | None = None
    """Size, and times of modification and change. While they stay, the file need not be read again."""
    sample_crc: int | None = None
    """Of the file's middle. A recorder without a clock gives two equally long recordings the same stamp."""
    sha256: str | None = None
    etag: str | None = None
    """For an object in S3, which then need not be read twice."""

    @property
    def digest(self) -> str | None:
        return self.sha256 or self.etag


class Source(Record):
    file_name = ".unmingle-source.json"

    files: list[SourceFile] = field(default_factory=list)
    """The recording's files, and then the references and the guide."""
    recording_files: int | None = None

    def has_sound_of(self, earlier: Self) -> bool:
        count = earlier.recording_files
        if count is None:  # The first release did not say where the recording ends, so any unknown file may be a part.
            extras = {file.digest for file in self.files[self.recording_files :]}
            count = sum(file.digest not in extras and not file.uri.lower().endswith(".rttm") for file in earlier.files)
        ours, theirs = self.files[: self.recording_files], earlier.files[:count]
        return [file.digest for file in ours] == [file.digest for file in theirs]


def describe(
    recording: Sequence[Location], extras: Sequence[Location], earlier: Source, progress: Transferred
) -> Source:
    paths = [*recording, *extras]
    for path in paths:
        if not path.is_file():
            raise UnmingleError("unreadable_file", f"{path} is missing, or is not a file")
    files = [
        SourceFile(uri=str(path), etag=path.stat().etag)
        if isinstance(path, S3Path)
        else _describe_file(path, earlier, progress)
        for path in paths
    ]
    return Source(files=files, recording_files=len(recording))


def _describe_file(path: Path, earlier: Source, progress: Transferred) -> SourceFile:
    status, uri = path.stat(), path.resolve().as_uri()
    stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    settled = time.time_ns() - max(stamp[1:]) > _SETTLED_NS
    with path.open("rb") as file:
        file.seek(status.st_size // 2)
        sample = zlib.crc32(file.read(_SAMPLE_BYTES))
    known = (one for one in earlier.files if (one.uri, one.stamp) == (uri, stamp) and one.sample_crc in (sample, None))
    sha256 = next((one.sha256 for one in known), None) or _digest(path, status.st_size, progress)
    return SourceFile(uri=uri, stamp=stamp if settled else None, sample_crc=sample, sha256=sha256)


def _digest(path: Path, size: int, progress: Transferred) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
            progress(file.tell(), size)
    return digest.hexdigest()
