"""Bodies that routes read by themselves, since FastAPI would first spool all of an upload to a temporary file."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from api import forms
from api.uploads import Upload
from dsp.limits import Limits
from jobs.backend import Backend
from jobs.errors import Refusal
from jobs.scratch import ScratchFolder

_MOST_TEXT_BYTES = 2**18


def described(*, required: bool, **schemas: str) -> dict[str, Any]:
    """For OpenAPI: the names of the `json` and `form` bodies' schemas."""
    media_types = {"form": "multipart/form-data", "json": "application/json"}
    content = {
        media_types[kind]: {"schema": {"$ref": f"#/components/schemas/{name}"}} for kind, name in schemas.items()
    }
    return {"requestBody": {"required": required, "content": content}}


@asynccontextmanager
async def received(
    request: Request, backend: Backend, fields: Collection[str], *, hashed: bool = False, limits: Limits | None = None
) -> AsyncIterator[tuple[dict[str, Any], Upload]]:
    """The values of a form or of JSON, and any files that came with them, which last until the block ends."""
    scratch = await run_in_threadpool(ScratchFolder, backend.storage.scratch)
    try:
        upload = Upload(scratch.path, limits or backend.settings.limits, fields, hashed=hashed)
        yield (await upload.receive(request) if is_multipart(request) else await values_of(request)), upload
    finally:
        await run_in_threadpool(scratch.close)


def is_multipart(request: Request) -> bool:
    return _media_type(request) == "multipart/form-data"


async def values_of(request: Request) -> dict[str, Any]:
    """Of a body without files."""
    body, kind = b"", _media_type(request)
    async for chunk in request.stream():
        body += chunk
        # curl calls whatever it is given a form: JSON, and a bare recording too.
        if b"\0" in chunk:
            raise _unsupported()
        if len(body) > _MOST_TEXT_BYTES:
            raise Refusal("too_large", f"a body without files is limited to {_MOST_TEXT_BYTES:,} bytes")
    if not body or body.lstrip().startswith(b"{") or kind == "application/json":
        return forms.parsed_json(body or b"{}")
    if kind == "application/x-www-form-urlencoded":
        return forms.merged(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    raise _unsupported()


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _unsupported() -> Refusal:
    return Refusal(
        "unsupported_media_type", "send files as multipart/form-data, as curl -F file=@meeting.wav does, or else JSON"
    )
