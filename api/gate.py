"""What every request passes through: access, limits on its body, security headers, and the last word on errors."""

import asyncio
import logging
import re
from dataclasses import replace

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api import access, problems
from jobs import accounts
from jobs.backend import Backend
from jobs.errors import Refusal

_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self' blob:; "
    "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
# Swagger UI starts from an inline script and sets inline styles.
_DOCS_POLICY = "default-src 'self' 'unsafe-inline' data: blob:; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
_UPLOADS = re.compile(r"/v1/(jobs|jobs/\w+/rerun|people)")
_SMALL_BODY_BYTES = 2**18  # Any body but an upload. Also the room for an upload's fields and boundaries.

log = logging.getLogger(__name__)


class Gate:
    def __init__(self, app: ASGIApp, backend: Backend, may_be_open: bool) -> None:
        self._app = app
        self._backend = backend
        self._may_be_open = may_be_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        status = None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Content-Security-Policy"] = _DOCS_POLICY if scope["path"] == "/docs" else _CONTENT_POLICY
            await send(message)

        try:
            await self._admit(request)
            await self._app(scope, self._limited(request, receive), send_with_headers)
        except Exception as error:
            if status is not None:
                raise  # Too late for a problem document. The connection breaks, so no download looks complete.
            await problems.response_for(error)(scope, receive, send_with_headers)
        if status and status >= 400 and access.is_guarded(scope["path"]):
            log.info("%s %.100s answered %s", scope["method"], ascii(scope["path"][1:]), status)

    async def _admit(self, request: HTTPConnection) -> None:
        engine = self._backend.engine
        request.state.backend = self._backend
        if access.is_guarded(request.scope["path"]):
            caller = await run_in_threadpool(access.identify, engine, request, may_be_open=self._may_be_open)
            request.state.owner = caller.name
            request.state.backend = replace(self._backend, engine=accounts.acting_for(engine, caller))
        elif (
            self._may_be_open
            and request.scope["path"] not in ("/healthz", "/readyz")  # Many health checkers speak HTTP/1.0.
            and not access.is_local(request)
            and not await run_in_threadpool(accounts.has_keys, engine)
        ):
            access.require_local(request)

    def _limited(self, request: HTTPConnection, receive: Receive) -> Receive:
        settings = self._backend.settings
        received, complete = 0, False

        async def receive_within_limits() -> Message:
            nonlocal received, complete
            try:
                async with asyncio.timeout(None if complete else settings.upload_stall_seconds):
                    message = await receive()
            except TimeoutError:
                seconds = settings.upload_stall_seconds
                raise Refusal("upload_stalled", f"nothing arrived for {seconds:g} s; send it again") from None
            received += len(message.get("body", b""))
            complete = not message.get("more_body")
            _check_size(request, received)
            if complete and received and message["type"] == "http.request":  # It may have been long in coming.
                await run_in_threadpool(accounts.confirm_caller, request.state.backend.engine)
            return message

        return receive_within_limits


async def check_declared_size(request: Request) -> None:
    """A dependency of every route, so that a request that has none is told that instead."""
    _check_size(request, int(request.headers.get("content-length", 0)))


def _check_size(request: HTTPConnection, size: int) -> None:
    upload = request.scope["method"] == "POST" and bool(_UPLOADS.fullmatch(request.scope["path"]))
    most = request.state.backend.settings.max_bytes if upload else _SMALL_BODY_BYTES
    if size > most + _SMALL_BODY_BYTES * upload:
        raise Refusal("too_large", f"the request is larger than the limit of {most:,} bytes")
