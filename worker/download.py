"""Fetching one file by its address, taking it up again where a connection broke."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from time import sleep
from typing import BinaryIO

import httpx

from jobs import grants, urls
from jobs.errors import Refusal
from worker import outgoing
from worker.codings import Decoder, compressions

_PAUSES_SECONDS = (0, 1, 2, 4, 8, 16)  # Between tries that get no further.
_LONGEST_PAUSE_SECONDS = 60
_MOST_REDIRECTS = 10
_ERROR_BYTES = 4096
_SETTLED_SECONDS = 60  # A file's time and its server's may come from two clocks.
_TIMEOUT = httpx.Timeout(60, connect=10)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_REMEDIES = {
    401: "; the URL must open without signing in",
    403: "; if the URL is presigned, it may have expired",
    404: "; there is no such file",
}

Watch = Callable[[int, float | None], None]
"""Told the least size that the file will have, and the share that has come if that is known. It refuses by raising."""


class _Setback(Exception):
    """A failure that another try may get past."""

    def __init__(self, cause: str, pause_seconds: float = 0) -> None:
        super().__init__(cause)
        self.pause_seconds = min(pause_seconds, _LONGEST_PAUSE_SECONDS)


class _OtherRegion(Refusal):
    """S3's answer to a request that was signed for a region that the bucket is not in."""

    def __init__(self, region: str) -> None:
        super().__init__("fetch_failed", f"its bucket is in the region {region}, but the request went to another")
        self.region = region


def download(address: str, file: BinaryIO, watch: Watch, *, allow_private: bool) -> str:
    """Returns the content's SHA-256. Raises `Refusal`, whose message never holds the address."""
    transfer = _Transfer(file, watch)
    if not address.startswith("s3://"):
        return _persist(transfer, lambda: address, allow_private=allow_private)
    # An s3:// address leads to the operator's own endpoint, which may well be private.
    try:
        return _persist(transfer, lambda: _presigned(address), allow_private=True)
    except _OtherRegion as moved:
        region = moved.region
        return _persist(transfer, lambda: _presigned(address, region), allow_private=True)


def _persist(transfer: "_Transfer", url: Callable[[], str], *, allow_private: bool) -> str:
    furthest, pauses = 0, iter(_PAUSES_SECONDS)
    with outgoing.client(allow_private=allow_private) as client:
        while True:
            try:
                return transfer.complete(client, url())
            except _Setback as setback:
                if transfer.received > furthest:
                    furthest, pauses = transfer.received, iter(_PAUSES_SECONDS)
                if (pause := next(pauses, None)) is None:
                    raise Refusal("fetch_failed", f"{setback}, {len(_PAUSES_SECONDS) + 1} times in a row") from None
                sleep(max(pause, setback.pause_seconds))


class _Transfer:
    """`received`, the length and ranges count the bytes as they are sent. The file gets them decoded."""

    def __init__(self, file: BinaryIO, watch: Watch) -> None:
        self._file, self._watch = file, watch
        self._start(httpx.Headers())

    def complete(self, client: httpx.Client, url: str) -> str:
        headers = {"accept-encoding": "identity"}
        if self._validator and self._length and 0 < self.received < self._length:
            headers |= {"range": f"bytes={self.received}-", "if-range": self._validator}
        with _answer(client, url, headers) as response:
            if response.status_code == 200:
                self._start(response.headers)
            elif not self._is_continued_by(response):
                self._start(httpx.Headers())
                raise _Setback("the file changed while it was being fetched")
            self._announce(0)
            for sent in response.iter_raw():
                self.received += len(sent)
                for piece in self._decoder.decoded(sent):
                    self._announce(len(piece))
                    self._file.write(piece)
                    self._digest.update(piece)
        if self._length not in (None, self.received) or self._decoder.is_cut_short:
            raise _Setback("the other server sent only a part of the file")
        return self._digest.hexdigest()

    def _start(self, headers: httpx.Headers) -> None:
        self._file.truncate(self._file.seek(0))
        self.received, self._digest = 0, hashlib.sha256()
        self._decoder = Decoder(headers.get("content-encoding", ""))
        self._validator = _strong_validator(headers)
        length = None if "transfer-encoding" in headers else headers.get("content-length")
        self._length = None if length is None else int(length)

    def _is_continued_by(self, response: httpx.Response) -> bool:
        """The part itself must show that it is the very next of the very same file, since servers ignore If-Range."""
        headers = response.headers
        return (
            response.status_code == 206
            and "if-range" in response.request.headers
            and headers.get("etag", headers.get("last-modified")) == self._validator
            and bool(re.fullmatch(rf"bytes {self.received}-\d+/{self._length}", headers.get("content-range", "")))
            and compressions(headers.get("content-encoding", "")) in ([], self._decoder.codings)  # It may be left out.
        )

    def _announce(self, more_bytes: int) -> None:
        declared = 0 if self._decoder.codings else self._length or 0
        self._watch(
            max(self._file.tell() + more_bytes, declared), self.received / self._length if self._length else None
        )


def _strong_validator(headers: httpx.Headers) -> str | None:
    """What no other version of the file can share, and so may go in If-Range (RFC 9110, 8.8.2.2 and 13.1.5)."""
    if (etag := headers.get("etag")) is not None:
        return etag if etag.isascii() and not etag.startswith("W/") else None
    modified, sent = (outgoing.timestamp(headers.get(name, "")) for name in ("last-modified", "date"))
    return headers["last-modified"] if modified and sent and sent - modified >= _SETTLED_SECONDS else None


@contextmanager
def _answer(client: httpx.Client, url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
    try:
        with closing(
            _followed(client, client.build_request("GET", url, headers=headers, timeout=_TIMEOUT))
        ) as response:
            _check_status(response)
            yield response
    except outgoing.PrivateAddress:
        raise urls.private_address() from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, OverflowError) as error:
        raise _Setback(outgoing.cause(error)) from None


def _followed(client: httpx.Client, request: httpx.Request) -> httpx.Response:
    """Left to itself, httpx would read each redirect's body into memory, however large."""
    for _ in range(_MOST_REDIRECTS + 1):
        response = client.send(request, stream=True)
        if response.next_request is None:
            return response
        response.close()
        _check_region(response)  # A signature holds for one host, so the redirect would lead to a refusal.
        if response.next_request.url.scheme not in ("https", request.url.scheme):
            raise Refusal("url_refused", "the URL redirects to an address that is not https://")
        request = response.next_request
    raise Refusal("fetch_failed", f"the URL redirects more than {_MOST_REDIRECTS} times")


def _check_status(response: httpx.Response) -> None:
    status = response.status_code
    if status in (200, 206) or (status == 416 and "range" in response.request.headers):
        return
    if status in _PASSING_STATUSES:
        raise _Setback(f"the other server answered {status}", outgoing.retry_after(response))
    body = next(response.iter_raw(_ERROR_BYTES), b"").decode(errors="replace")
    _check_region(response, body)
    s3_code = re.search(r"<Code>([A-Za-z]{1,60})</Code>", body)
    reason = f" ({s3_code[1]})" if s3_code else ""
    raise Refusal("fetch_failed", f"the other server answered {status}{reason}{_REMEDIES.get(status, '')}")


def _check_region(response: httpx.Response, body: str = "") -> None:
    in_body = re.search(r"<Region>(.*?)</Region>", body)
    region = response.headers.get("x-amz-bucket-region", in_body[1] if in_body else "")
    signed_for = response.request.url.params.get("X-Amz-Credential")
    # It becomes part of a host's name.
    if signed_for and re.fullmatch(r"[a-z0-9-]{1,40}", region) and f"/{region}/" not in signed_for:
        raise _OtherRegion(region)


def _presigned(address: str, region: str | None = None) -> str:
    import obstore

    from jobs.storage.s3 import as_os_errors, open_bucket

    bucket, key = grants.bucket_and_key(address)
    try:
        with as_os_errors():
            return obstore.sign(open_bucket(f"s3://{bucket}", region=region), "GET", key, timedelta(hours=1))
    except OSError:
        raise Refusal(
            "fetch_failed", "the service has no credentials for S3; the operator sets them in AWS_*"
        ) from None
