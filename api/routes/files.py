"""Downloads."""

from itertools import chain
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from api import problems
from api.context import OwnJob, Service
from api.download_names import recording_name, saved_as
from api.downloads import JobFiles, byte_range, is_unchanged

router = APIRouter(prefix="/v1/jobs/{id}", tags=["files"], responses=problems.documented(404, 409))

_MEDIA_TYPES = {
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    ".mp3": "audio/mpeg",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".rttm": "text/plain",
    ".txt": "text/plain",
    ".srt": "application/x-subrip",
    ".vtt": "text/vtt",
}
_ANY_FILE: dict[str, dict] = {"*/*": {}}


@router.head("/files/{name}", include_in_schema=False)
@router.get(
    "/files/{name}",
    response_class=StreamingResponse,
    responses={
        200: {"content": _ANY_FILE},
        206: {"description": "The range asked for", "content": _ANY_FILE},
        304: {"description": "Not Modified"},
        **problems.documented(416),
    },
)
def get_file(request: Request, backend: Service, job: OwnJob, name: str) -> Response:
    """One result file. `Range` works."""
    files = JobFiles(backend, job)
    file = files.find(name)
    etag = files.etag(file)
    if is_unchanged(",".join(request.headers.getlist("if-none-match")), etag):
        return Response(status_code=304, headers={"ETag": etag})
    part = None
    if request.headers.get("if-range", etag) == etag:
        part = byte_range(request.headers.get("range", ""), file.size)
    start, end = part or (0, file.size)
    headers = {"ETag": etag, "Accept-Ranges": "bytes", "Content-Length": str(end - start)}
    headers |= saved_as(files.download_names[name])
    if part:
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{file.size}"
    return StreamingResponse(
        () if request.method == "HEAD" else files.read(file, start, end),
        206 if part else 200,
        headers,
        _MEDIA_TYPES.get(PurePath(file.name).suffix, "application/octet-stream"),
    )


@router.get("/archive", response_class=StreamingResponse, responses={200: {"content": {"application/zip": {}}}})
def get_archive(
    backend: Service,
    job: OwnJob,
    named: Annotated[bool, Query(description="Name the tracks inside after the recording and the talker.")] = False,
) -> Response:
    """All result files as one zip."""
    pieces = JobFiles(backend, job).zipped(named=named)
    first = next(pieces)  # While an error can still be told by its status.
    return StreamingResponse(chain([first], pieces), 200, saved_as(f"{recording_name(job)}.zip"), "application/zip")
