"""Who is asking, and whether they may. Decided from the headers, before any of the body is read."""

import re

from sqlalchemy import Engine
from starlette.requests import HTTPConnection

from jobs import accounts
from jobs.addresses import is_loopback
from jobs.errors import Refusal

COOKIE = "unmingle_session"

_GUARDED = re.compile(r"/+(v1/(?!(methods|devices)$)|metrics)")
_PROXY_HEADER = re.compile(r"forwarded|via|x-forwarded-.*|x-real-ip|.*-(client|connecting)-ip")


def is_guarded(path: str) -> bool:
    """All else is the same on every installation, or says only whether the service is up."""
    return bool(_GUARDED.match(path))


def identify(engine: Engine, request: HTTPConnection, *, may_be_open: bool) -> accounts.Caller:
    if key := sent_key(request):
        if caller := accounts.caller_with_key(engine, key):
            return caller
    elif (token := request.cookies.get(COOKIE)) and (caller := accounts.caller_with_session(engine, token)):
        _require_same_site(request)
        return caller
    if may_be_open and not accounts.has_keys(engine):
        require_local(request)
        _require_same_site(request)
        return accounts.Caller(accounts.LOCAL)
    if key:
        raise Refusal("unauthorized", "this API key is unknown or revoked; send it as Authorization: Bearer KEY")
    raise Refusal("unauthorized", "an API key is needed; send it as Authorization: Bearer KEY")


def sent_key(request: HTTPConnection) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def is_local(request: HTTPConnection) -> bool:
    """A foreign Host is how DNS rebinding looks. A proxy shows by a header of its own or, like nginx, by HTTP/1.0."""
    host = re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]")
    proxied = request.scope["http_version"] == "1.0" or any(map(_PROXY_HEADER.fullmatch, request.headers))
    return is_loopback(host) and not proxied


def require_local(request: HTTPConnection) -> None:
    if not is_local(request):
        raise Refusal(
            "foreign_host",
            "without API keys this service answers only at localhost, and not through a proxy or in HTTP/1.0; "
            "make a key with: unmingle keys create NAME",
        )


def _require_same_site(request: HTTPConnection) -> None:
    """Browsers send cookies, and reach localhost, on behalf of any page. Other clients send neither header."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("origin")
        ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not ours:
        raise Refusal("cross_site", "requests from other sites' pages are refused")
