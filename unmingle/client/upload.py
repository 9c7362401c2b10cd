"""Files, URLs and fields as the body of a request. Files stream, and can be sent again."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from unmingle.client.errors import UnmingleError
from unmingle.client.s3 import S3Path, location
from unmingle.client.serialization import as_json, json_values

Transferred = Callable[[int, int], object]
"""Gets the bytes so far and in all. The count falls back when a transfer starts over. Raise in it to stop."""

Input = str | os.PathLike[str] | S3Path | IO[bytes]
"""A path, a URL for the service to fetch, or a binary file object."""
Inputs = Input | Iterable[Input]

_URL = re.compile(r"(https?|s3)://", re.IGNORECASE)
_URL_FIELDS = {"file": "url", "reference": "reference_url", "rttm": "rttm_url"}


def is_url(given: Input) -> bool:
    return isinstance(given, str) and bool(_URL.match(given))


def listed(given: Any) -> list[Input]:
    if isinstance(given, str | bytes | os.PathLike | S3Path) or hasattr(given, "read"):
        return [given]
    return [] if given is None else list(given)


@contextmanager
def request_body(
    inputs: Mapping[str, Inputs | None], fields: Mapping[str, Any], progress: Transferred | None = None
) -> Iterator[dict[str, Any]]:
    """Arguments for httpx: a form if any of `inputs`, which are by role, must be uploaded, and otherwise JSON."""
    urls: dict[str, list[str]] = {}
    uploads: list[tuple[str, _Upload]] = []
    with ExitStack() as opened:
        for role, one in ((role, one) for role, given in inputs.items() for one in listed(given)):
            if is_url(one):
                urls.setdefault(_URL_FIELDS[role], []).append(str(one))
            else:
                uploads.append((role, _Upload(one, opened)))
        before, total = 0, sum(upload.size for _, upload in uploads)
        for _, upload in uploads:
            if progress:
                upload.report = lambda sent, before=before: progress(before + sent, total)
            before += upload.size
        if uploads:
            files = [(role, (upload.name, upload)) for role, upload in uploads]
            yield {"data": {name: _form_value(name, value) for name, value in fields.items()} | urls, "files": files}
        else:
            addresses = {name: found if found[1:] else found[0] for name, found in urls.items()}
            yield {"json": json_values({**fields, **addresses})}


def _form_value(name: str, value: Any) -> str | list[str]:
    """The server reads numbers, switches, lists and metadata from their JSON, and an empty field as null."""
    if value is None or isinstance(value, str):
        return value or ""
    return list(value) if name == "drop_references" else as_json(value)  # File names come in a field each.


class _Upload:
    """A whole file as httpx wants it, which rewinds it for every try. Reading stops once a file on disk has changed."""

    def __init__(self, given: Input, opened: ExitStack) -> None:
        self.report: Callable[..., object] = lambda sent: None
        self._on_disk = isinstance(given, str | os.PathLike)
        if isinstance(given, str | os.PathLike | S3Path):
            path = location(given)
            path.stat()  # A missing file is an OSError.
            if not path.is_file():
                raise UnmingleError("not_a_file", f"{path} is not a file; name the files themselves")
            self._file: IO[bytes] = opened.enter_context(path.open("rb"))
            name = path.name
        else:
            self._file = _seekable(given, opened)
            name = Path(given.name).name if isinstance(getattr(given, "name", None), str) else "recording"
        self.name = name.encode(errors="replace").decode()
        self.seek, self.tell = self._file.seek, self._file.tell
        self._opened_as = self._state()
        self.seek(0, os.SEEK_END)
        self.size = self.tell()

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        if self._state() != self._opened_as:
            message = f"{self.name} changed while it was being sent; send it again when it is complete"
            raise UnmingleError("file_changed", message)
        self.report(self.tell())
        return data

    def _state(self) -> tuple[int, int] | None:
        status = os.fstat(self._file.fileno()) if self._on_disk else None
        return status and (status.st_size, status.st_mtime_ns)


def _seekable(file: IO[bytes], opened: ExitStack) -> IO[bytes]:
    """A pipe or a network stream is copied to a temporary file, since it could not be sent twice."""
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        message = f"a {type(file).__name__} cannot be sent; give a path, a URL, or a file object in binary mode"
        raise UnmingleError("invalid_argument", message)
    if hasattr(file, "seekable") and file.seekable():
        return file
    copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return copy
