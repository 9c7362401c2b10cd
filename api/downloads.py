"""A finished job's files, whole, by range, or as a zip. All are streamed."""

import hashlib
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from sqlalchemy import Row
from starlette.exceptions import HTTPException

from api.download_names import download_names
from dsp.result import Result
from jobs import results
from jobs.backend import Backend
from jobs.errors import Refusal
from jobs.results import ResultFile


class JobFiles:
    def __init__(self, backend: Backend, job: Row) -> None:
        results.require(job)
        self._backend = backend
        self._job = job
        self._files = {file.name: file for file in results.files(backend.engine, job.id)}
        self.download_names = download_names(job, self._files, results.names_by_track(backend.engine, job.id))

    @cached_property
    def result(self) -> Result:
        return results.get(self._backend.engine, self._job.id)

    def listed(self) -> list[ResultFile]:
        return [self.find(name) for name in self._files]

    def find(self, name: str) -> ResultFile:
        if not (file := self._files.get(name)):
            raise Refusal("not_found", "this job has no such file; its `files` lists them")
        return replace(file, size=len(self._rendered[name])) if file.rendered else file

    def etag(self, file: ResultFile) -> str:
        """It changes with the download's name too, or a browser would save its cached copy under the old one."""
        content = self._rendered[file.name] if file.rendered else self._job.id.encode()
        return f'"{hashlib.sha256(content + self.download_names[file.name].encode()).hexdigest()[:32]}"'

    def read(self, file: ResultFile, start: int, end: int) -> Iterator[bytes]:
        if file.rendered:
            return iter([self._rendered[file.name][start:end]])
        return results.read(self._backend, self._job, file.name, start, end)

    def zipped(self, *, named: bool) -> Iterator[bytes]:
        """`named` gives the tracks their download names, in the text files that refer to them too."""
        tracks, texts = {}, {}
        if named:
            tracks = {talker.track: self.download_names[talker.track] for talker in self.result.talkers}
            talkers = [talker.model_copy(update={"track": tracks[talker.track]}) for talker in self.result.talkers]
            texts = results.rendered_files(
                self._backend, self._job, self.result.model_copy(update={"talkers": talkers})
            )
        written = _Written()
        with zipfile.ZipFile(written, "w") as archive:
            for file in self.listed():
                entry = zipfile.ZipInfo(tracks.get(file.name, file.name), self._job.finished_at.timetuple()[:6])
                entry.file_size = file.size  # Tells zipfile when it needs the 64-bit form.
                entry.external_attr = 0o100644 << 16
                with archive.open(entry, "w") as target:
                    for piece in [texts[file.name]] if file.name in texts else self.read(file, 0, file.size):
                        target.write(piece)
                        yield written.take()
        yield written.take()

    @cached_property
    def _rendered(self) -> dict[str, bytes]:
        return results.rendered_files(self._backend, self._job, self.result)


class _Written:
    """A file that cannot seek, which makes zipfile write a stream."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._pieces.append(data)
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)

    def flush(self) -> None: ...

    def close(self) -> None: ...


def is_unchanged(if_none_match: str, etag: str) -> bool:
    """RFC 9110 compares weakly here, so a tag that a compressing proxy has marked W/ still counts."""
    return if_none_match.strip() == "*" or etag in re.findall(r'"[^"]*"', if_none_match)


def byte_range(header: str, size: int) -> tuple[int, int] | None:
    """Start and exclusive end. None means the whole file, which RFC 9110 allows for malformed and multiple ranges."""
    match = re.fullmatch(r"bytes=([0-9]{0,30})-([0-9]{0,30})", header.strip().lower())
    if not match or not any(match.groups()):
        return None
    first, last = (int(number) if number else None for number in match.groups())
    if first is None:
        start, end = max(size - (last or 0), 0), size
    elif last is not None and last < first:
        return None
    else:
        start, end = first, size if last is None else min(last + 1, size)
    if start >= size:
        raise HTTPException(416, f"the file has {size} bytes", {"Content-Range": f"bytes */{size}"})
    return start, end
