"""Streaming result files to disk, and taking one up again where a connection broke."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx

from unmingle.client.connection import Connection
from unmingle.client.documents import File
from unmingle.client.errors import UnmingleError, Unreachable
from unmingle.client.upload import Transferred


def fetch_files(
    connection: Connection, job_url: str, files: Sequence[File], folder: Path, *, progress: Transferred | None
) -> None:
    done, total = 0, sum(file.size for file in files)

    def report(received: int) -> None:
        if progress:
            progress(done + received, total)

    for file in files:
        _fetch(connection, f"{job_url}/files/{file.name}", file.size, folder / file.name, report)
        done += file.size


def _fetch(connection: Connection, url: str, size: int, target: Path, progress: Callable[[int], object]) -> None:
    """`progress` gets this file's bytes so far."""
    etag = None

    def once() -> None:
        nonlocal etag
        headers = {"Accept-Encoding": "identity"}  # Ranges count the bytes as they are stored.
        if etag and 0 < file.tell() < size:
            headers |= {"Range": f"bytes={file.tell()}-", "If-Range": etag}
        with connection.stream("GET", url, headers=headers) as response:
            resumed, etag = etag, _strong_etag(response)
            if response.status_code != 206:
                file.truncate(file.seek(0))
            elif not (etag and etag == resumed and _starts_at(response, file.tell(), size)):  # Proxies ignore If-Range.
                etag = None
                raise Unreachable("unreachable", f"{target.name} changed while it was being downloaded")
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > size:
                    return
                progress(file.tell())

    with target.open("wb") as file:
        connection.retrying(once)
        if file.tell() != size:
            message = f"{target.name} did not come with the {size} bytes that the job lists; download it again"
            raise UnmingleError("bad_answer", message)
        file.flush()
        os.fsync(file.fileno())  # The caller may delete the job next.


def _strong_etag(response: httpx.Response) -> str | None:
    """None if the answer cannot be resumed. Ranges of one that a proxy has compressed do not count the file's bytes."""
    etag = response.headers.get("etag", "")
    is_plain = response.headers.get("content-encoding", "identity") == "identity"
    return etag if is_plain and etag.startswith('"') else None


def _starts_at(response: httpx.Response, position: int, size: int) -> bool:
    return bool(re.fullmatch(rf"bytes {position}-\d+/{size}", response.headers.get("content-range", "")))
