"""Requests to one server: its key, its errors as ours, and trying again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception

from unmingle.client.errors import Refused, UnmingleError, Unreachable
from unmingle.client.serialization import Document

T = TypeVar("T")
Answer = TypeVar("Answer", bound=Document)

_PASSING_STATUSES = {408, 429, 502, 503, 504}
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 30
# A server that has never answered is more likely mistyped than restarting.
_RETRIES_WITHOUT_CONTACT = 2


class _Problem(Document):
    code: str
    detail: str


class Connection:
    def __init__(self, server: str, key: str | None, *, retries: int, timeout_s: float) -> None:
        url = _address(server)
        self._shown = str(url.copy_with(userinfo=b"")).rstrip("/")
        self._retries = retries
        self._has_answered = False
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {header_text(key.strip(), 'the key')}"} if key and key.strip() else {},
            timeout=httpx.Timeout(timeout_s, connect=min(timeout_s, 10)),
            limits=httpx.Limits(max_connections=None),
        )

    def close(self) -> None:
        self._http.close()

    def ask(self, kind: type[Answer], method: str, path: str, **request: Any) -> Answer:
        """The answer as a `kind`. The request must be safe to repeat."""

        def once() -> bytes:
            with self.stream(method, path, **request) as response:
                return response.read()

        body = self.retrying(once)
        try:
            return kind.model_validate_json(body)
        except ValueError as error:
            raise UnmingleError("bad_answer", f"{self._shown} does not answer as unmingle does ({error})") from None

    def delete(self, path: str) -> None:
        tries = 0

        def once() -> None:
            nonlocal tries
            tries += 1
            with self.stream("DELETE", path):
                pass

        try:
            self.retrying(once)
        except Refused as refusal:
            if refusal.code != "not_found" or tries == 1:  # Otherwise it worked, and only the answer was lost.
                raise

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        """One try. Redirects are not followed: they would send the recording elsewhere."""
        try:
            with self._http.stream(method, path, **request) as response:
                self._has_answered = True
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            advice = "" if self._has_answered else "; check the address, and that the service is running"
            raise Unreachable("unreachable", f"no answer from {self._shown}: {cause}{advice}") from error

    def retrying(self, once: Callable[[], T]) -> T:
        tries = Retrying(retry=retry_if_exception(_may_pass), stop=self._has_tried_enough, wait=_pause, reraise=True)
        return tries(once)

    def _has_tried_enough(self, state: RetryCallState) -> bool:
        retries = self._retries if self._has_answered else min(self._retries, _RETRIES_WITHOUT_CONTACT)
        return state.attempt_number > retries

    def _refusal(self, response: httpx.Response) -> Refused:
        try:
            problem = _Problem.model_validate_json(response.read())
        except ValueError:  # From a proxy, or from some other service.
            moved = f", and points to {response.headers['location']}" if response.has_redirect_location else ""
            detail = f"{self._shown} answered {response.status_code} {response.reason_phrase}{moved}"
            problem = _Problem(code="http_error", detail=detail)
        retry_after = response.headers.get("retry-after", "")
        retry_after_s = int(retry_after) if retry_after.isdecimal() else 0
        return Refused(problem.code, problem.detail, response.status_code, retry_after_s)


def header_text(text: str, what: str) -> str:
    """Checked here, since the HTTP library's own complaint would quote the secret."""
    if not (text and text.isascii() and text.isprintable() and text == text.strip()):
        raise UnmingleError("invalid_argument", f"{what} must be printable ASCII, with no space at either end")
    return text


def _address(server: str) -> httpx.URL:
    try:
        url = httpx.URL(server.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.query:
        raise UnmingleError("invalid_argument", "the server must be a URL such as http://localhost:8000")
    return url


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, Refused):
        return error.status in _PASSING_STATUSES and error.code != "storage_quota"
    return isinstance(error, Unreachable)


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked_s = error.retry_after_s if isinstance(error, Refused) else 0
    return min(max(asked_s, _FIRST_PAUSE_S * 2 ** min(state.attempt_number - 1, 16)), _LONGEST_PAUSE_S)
