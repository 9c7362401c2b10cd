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

_PAUSES_SECONDS = (0, 1, 2, 4, 8, 16)  # Between tries that get no further.
_LONGEST_PAUSE_SECONDS = 60
_MOST_REDIRECTS = 10
_TIMEOUT = httpx.Timeout(60, connect=10)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_REMEDIES = {
    401: "; the URL must open without signing in",
    403: "; if the URL is presigned, it may have expired",
    404: "; there is no such file",
}

Watch = Callable[[int, int | None], None]
"""Told the bytes so far, and how many there are to come in all if that is known. It refuses them by raising."""


class _Setback(Exception):
    """A failure that another try may get past."""

    def __init__(self, cause: str, pause_seconds: float = 0) -> None:
        super().__init__(cause)
        self.pause_seconds = min(pause_seconds, _LONGEST_PAUSE_SECONDS)


def download(address: str, file: BinaryIO, watch: Watch, *, allow_private: bool) -> str:
    """Returns the content's SHA-256. Raises `Refusal`, whose message never holds the address."""
    in_s3 = address.startswith("s3://")
    transfer, furthest, pauses = _Transfer(file, watch), 0, iter(_PAUSES_SECONDS)
    # An s3:// address leads to the operator's own endpoint, which may well be private.
    with outgoing.client(allow_private=allow_private or in_s3) as client:
        while True:
            try:
                return transfer.complete(client, _presigned(address) if in_s3 else address)
            except _Setback as setback:
                if file.tell() > furthest:
                    furthest, pauses = file.tell(), iter(_PAUSES_SECONDS)
                if (pause := next(pauses, None)) is None:
                    raise Refusal("fetch_failed", f"{setback}, {len(_PAUSES_SECONDS) + 1} times in a row") from None
                sleep(max(pause, setback.pause_seconds))


class _Transfer:
    def __init__(self, file: BinaryIO, watch: Watch) -> None:
        self._file, self._watch = file, watch
        self._digest = hashlib.sha256()
        self._version: tuple[str | None, str | None] = (None, None)
        self._size: int | None = None

    def complete(self, client: httpx.Client, url: str) -> str:
        headers = {"accept-encoding": "identity"}  # Ranges and limits count the bytes as they are sent.
        if self._size and 0 < self._file.tell() < self._size:
            headers["range"] = f"bytes={self._file.tell()}-"
        with _answer(client, url, headers) as response:
            self._line_up(response)
            self._watch(self._file.tell(), self._size)
            for piece in response.iter_raw():
                self._watch(self._file.tell() + len(piece), self._size)
                self._file.write(piece)
                self._digest.update(piece)
        if self._size not in (None, self._file.tell()):
            raise _Setback("the other server sent only a part of the file")
        return self._digest.hexdigest()

    def _line_up(self, response: httpx.Response) -> None:
        """Go on only with the very next bytes of the very same file. Anything else starts afresh."""
        version = response.headers.get("etag"), response.headers.get("last-modified")
        follows = re.fullmatch(
            rf"bytes {self._file.tell()}-\d+/{self._size}", response.headers.get("content-range", "")
        )
        # A part need not repeat the whole's date.
        if response.status_code == 206 and follows and version in (self._version, (self._version[0] or "", None)):
            return
        self._file.truncate(self._file.seek(0))
        self._digest = hashlib.sha256()
        if response.status_code != 200:
            raise _Setback("the file changed while it was being fetched")
        length = None if "transfer-encoding" in response.headers else response.headers.get("content-length")
        self._version, self._size = version, None if length is None else int(length)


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
    s3_code = re.search(rb"<Code>([A-Za-z]{1,60})</Code>", next(response.iter_raw(), b""))
    reason = f" ({s3_code[1].decode()})" if s3_code else ""
    raise Refusal("fetch_failed", f"the other server answered {status}{reason}{_REMEDIES.get(status, '')}")


def _presigned(address: str) -> str:
    import obstore

    from jobs.storage.s3 import as_os_errors, open_bucket

    bucket, key = grants.bucket_and_key(address)
    try:
        with as_os_errors():
            return obstore.sign(open_bucket(f"s3://{bucket}"), "GET", key, timedelta(hours=1))
    except OSError:
        raise Refusal(
            "fetch_failed", "the service has no credentials for S3; the operator sets them in AWS_*"
        ) from None
