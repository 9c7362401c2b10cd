"""A recogniser behind an OpenAI-compatible API. This is the only way in which sound leaves the machine."""

import io
import math
import time
from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz
from itertools import product
from typing import Any, NamedTuple

import httpx
import numpy as np
import soundfile
import tenacity

from dsp.models import Endpoint
from dsp.separation import BASE_RATE
from dsp.transcribe.answer import Answer
from dsp.transcribe.recogniser import Heard

_ANSWER_WITHIN_S, _CONNECT_WITHIN_S = 300.0, 10.0
_LARGEST_ANSWER_BYTES = 2**22
_TRIES, _FIRST_WAIT_S = 5, 1.0
# Rate limits are set by the minute. A longer wait means that a day's quota is spent.
_LONGEST_WAIT_S = 120.0
_REFUSED = (400, 422)
_WITH_TIMES = {"response_format": "verbose_json", "timestamp_granularities[]": ["word", "segment"]}
_PLAIN = {"response_format": "json"}
# Otherwise it takes all for English, ends a segment every 60 bytes even within a letter, and writes [BLANK_AUDIO].
_FOR_WHISPER_CPP = {"language": "auto", "max_len": "10000", "suppress_nst": "true"}


class _Reply(NamedTuple):
    status: int
    server: str
    body: bytes


class Remote:
    lanes, batch = 4, 1

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self.times_words = endpoint, True
        self._formats: list[dict[str, Any]] = [_WITH_TIMES, _PLAIN]
        self._defaults: dict[str, str] = {}
        self._refused_languages: set[str | None] = set()
        self._answered_at = self._resting_until = -math.inf

    def hear(self, sounds: Sequence[np.ndarray], language: str | None) -> list[Heard]:
        return [self._hear_one(sound, language) for sound in sounds]

    def _hear_one(self, sound: np.ndarray, language: str | None) -> Heard:
        wav = io.BytesIO()
        soundfile.write(wav, sound, BASE_RATE, "PCM_16", format="WAV")
        defaults = self._defaults
        reply = self._accepted(wav.getvalue(), defaults, language)
        answer = Answer.of(reply.body)
        # A proxy replaces the server's name, but not the field that only its tokens have.
        if not defaults and (reply.server == "whisper.cpp" or any(one.t_dtw is not None for one in answer.tokens)):
            self._defaults = _FOR_WHISPER_CPP
            return self._hear_one(sound, language)
        if answer.lacks_times:
            self.times_words = False
        return answer.heard(len(sound) / BASE_RATE, language)

    def _accepted(self, wav: bytes, defaults: dict[str, str], language: str | None) -> _Reply:
        """Some models give no times, and OpenAI's detects languages that it refuses to be told."""
        languages = [language, None] if language and language not in self._refused_languages else [None]
        for told, form in product(languages, self._formats):
            fields = {"model": self._endpoint.model} | defaults | ({"language": told} if told else {}) | form
            if (reply := self._post_patiently(wav, fields)).status not in _REFUSED:
                break
        # The server's own words stay out of messages, which users see: they may quote the operator's key.
        if not httpx.codes.is_success(reply.status):
            phrase = httpx.codes.get_reason_phrase(reply.status)
            raise OSError(f"the transcription endpoint answered {reply.status} {phrase}")
        self._answered_at = time.monotonic()
        if form is _PLAIN:
            self._formats = [_PLAIN]
        if told != language:
            self._refused_languages.add(language)
        return reply

    def _post_patiently(self, wav: bytes, fields: dict[str, Any]) -> _Reply:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((httpx.NetworkError, httpx.RemoteProtocolError))
            | tenacity.retry_if_result(lambda reply: reply.status == 429 or httpx.codes.is_server_error(reply.status)),
            wait=tenacity.wait_exponential(_FIRST_WAIT_S, max=8 * _FIRST_WAIT_S),
            stop=lambda state: state.attempt_number >= _TRIES and not self._is_waiting_its_turn(state),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            return retrying(self._post, wav, fields)
        except httpx.ReadTimeout:
            raise OSError(f"the transcription endpoint did not answer within {_ANSWER_WITHIN_S:g} s") from None
        except httpx.HTTPError as error:
            raise OSError(f"the transcription endpoint cannot be reached ({type(error).__name__})") from None

    def _is_waiting_its_turn(self, state: tenacity.RetryCallState) -> bool:
        """Under a rate limit, a lane may lose to the others many times over."""
        limited = state.outcome is not None and not state.outcome.failed and state.outcome.result().status == 429
        return limited and time.monotonic() - self._answered_at < _LONGEST_WAIT_S

    def _post(self, wav: bytes, fields: dict[str, Any]) -> _Reply:
        self._rest()
        url, key, _ = self._endpoint
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        files = {"file": ("speech.wav", wav, "audio/wav")}
        timeout, due = httpx.Timeout(_ANSWER_WITHIN_S, connect=_CONNECT_WITHIN_S), time.monotonic() + _ANSWER_WITHIN_S
        with httpx.stream("POST", url, data=fields, files=files, headers=headers, timeout=timeout) as response:
            if not response.is_success:
                self._resting_until = max(self._resting_until, time.monotonic() + _retry_after_s(response))
            body = _body(response, due) if response.is_success else b""
        return _Reply(response.status_code, response.headers.get("server", ""), body)

    def _rest(self) -> None:
        """What one lane was told by `Retry-After` holds for all."""
        while (seconds := self._resting_until - time.monotonic()) > 0:
            if seconds > _LONGEST_WAIT_S:
                raise OSError(f"the transcription endpoint asks for a pause of {seconds / 60:.0f} min")
            time.sleep(seconds)


def _retry_after_s(response: httpx.Response) -> float:
    value = response.headers.get("retry-after", "")
    try:
        return mktime_tz(date) - time.time() if (date := parsedate_tz(value)) else float(value)
    except (ValueError, OverflowError):
        return 0


def _body(response: httpx.Response, due: float) -> bytes:
    """httpx's own time-out starts anew with every byte."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > _LARGEST_ANSWER_BYTES:
            raise OSError("the transcription endpoint's answer is too large for a transcription")
        if time.monotonic() > due:
            raise httpx.ReadTimeout("the answer trickles")
    return bytes(body)
