"""Requests to addresses that users give. Errors are put in our own words, since a URL may hold a secret."""

import os
import ssl
import time
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from importlib.metadata import version

import httpx
import requests
from requests_hardened.ip_filter import InvalidIPAddress, filter_host

_TIMEOUT = httpx.Timeout(15, connect=5)


class PrivateAddress(httpx.TransportError):
    """The host is, or leads to, an address that only the server could reach."""


class _PublicOnly(httpx.HTTPTransport):
    """Connects to the very address it has checked, so a name cannot change its answer in between."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode()
        try:
            address = filter_host(host, request.url.port or 0, allow_loopback=False)
        except InvalidIPAddress:
            raise PrivateAddress("the address is private") from None
        except (requests.RequestException, UnicodeError):
            raise httpx.ConnectError("the name was not found") from None
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": host},
        )
        return super().handle_request(pinned)


def client(*, allow_private: bool) -> httpx.Client:
    """It takes no proxy from the environment, which would pass by the check, and no passwords from .netrc."""
    transport = httpx.HTTPTransport if allow_private else _PublicOnly
    return httpx.Client(
        # A kept connection would serve another name at the same address without showing a certificate for it.
        transport=transport(verify=_trusted(), limits=httpx.Limits(max_keepalive_connections=0)),
        headers={"user-agent": f"unmingle/{version('unmingle')}"},
        timeout=_TIMEOUT,
        trust_env=False,
    )


def retry_after(response: httpx.Response) -> float:
    """The seconds that the answer asks us to wait, or 0."""
    asked = response.headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    return max((timestamp(asked) or 0) - time.time(), 0)


def timestamp(http_date: str) -> int | None:
    date = parsedate_tz(http_date)
    return mktime_tz(date) if date and http_date.isascii() and date[0] <= 9999 else None


def cause(error: Exception) -> str:
    if isinstance(error, PrivateAddress):
        return "the address is private or loopback, which this server does not allow"
    if isinstance(error, httpx.TimeoutException):
        return "the other server did not answer in time"
    if isinstance(error, httpx.ConnectError) and "[SSL" in str(error):
        return "no secure connection could be made; check the other server's certificate"
    return "the other server could not be reached, or broke off"


@cache
def _trusted() -> ssl.SSLContext:
    """The system's authorities, which `SSL_CERT_FILE` replaces, and those of the variable that requests reads."""
    context = ssl.create_default_context()
    if bundle := os.environ.get("REQUESTS_CA_BUNDLE"):
        context.load_verify_locations(bundle)
    return context
