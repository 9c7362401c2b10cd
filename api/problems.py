"""Errors as RFC 9457 problem documents, each with a stable `code`."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from dsp.errors import CodedError
from dsp.options.mistakes import in_plain_words
from jobs.database import is_outage
from jobs.errors import Fault, Refusal, storage_fault, storage_full

MEDIA_TYPE = "application/problem+json"

# Any other code is about the content of a request, and gets 422.
_STATUSES = {
    "bad_request": 400,
    "unauthorized": 401,
    "foreign_host": 403,
    "cross_site": 403,
    "not_found": 404,
    "upload_stalled": 408,
    "no_result": 409,
    "name_taken": 409,
    "too_large": 413,
    "unsupported_media_type": 415,
    "too_many_jobs": 429,
    "storage_quota": 429,
    "internal_error": 500,
    "unavailable": 503,
    "storage_error": 503,
    "voice_model_unusable": 503,
    "storage_full": 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "30"},
    503: {"Retry-After": "2"},
}

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and the remedy, for people.")


def response_for(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        code, detail = HTTPStatus(status).name.lower(), error.detail
        if status == 416:  # Python renamed this one in 3.13.
            code = "range_not_satisfiable"
    else:
        cause = _cause(error)
        code, detail = cause.code, cause.message
        status = _STATUSES.get(code, 422)
        headers = _HEADERS.get(status, {})
    # A message may quote the user, whose text need not be encodable.
    detail = detail.encode(errors="replace").decode()
    problem = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return JSONResponse(problem.model_dump(), status, headers, media_type=MEDIA_TYPE)


async def handle(request: Request, error: Exception) -> JSONResponse:
    # FastAPI wraps whatever stops it from reading a body, the gate's checks included.
    cause = error.__cause__
    return response_for(
        cause if isinstance(cause, Exception) and (isinstance(cause, Refusal) or is_outage(cause)) else error
    )


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def _cause(error: Exception) -> CodedError:
    if isinstance(error, CodedError):
        return error
    if isinstance(error, RequestValidationError):
        return Refusal("invalid_request", in_plain_words(error.errors()[:5]))
    if isinstance(error, ClientDisconnect):
        return Refusal("bad_request", "the connection closed before the request was complete")
    if is_outage(error):
        log.warning("the database is out of reach: %s", error)
        if getattr(getattr(error, "orig", None), "sqlite_errorname", None) == "SQLITE_FULL":
            return storage_full()
        return Fault("unavailable", "the database is out of reach; try again shortly")
    if isinstance(error, OSError):
        log.warning("storage failed: %s", error)
        return storage_fault(error)
    log.error("a request met a fault", exc_info=error)
    return Fault("internal_error", "the request met a fault of ours, which the server's log describes")
