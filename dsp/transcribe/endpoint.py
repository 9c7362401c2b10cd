"""A recogniser behind an OpenAI-compatible API. This is the only way in which sound leaves the machine."""

import io
import re
from collections.abc import Sequence
from typing import Any

import httpx
import numpy as np
import soundfile
import tenacity
from pydantic import BaseModel

from dsp.models import Endpoint
from dsp.options.transcript import language_code
from dsp.separation import BASE_RATE
from dsp.transcribe.recogniser import Heard
from dsp.transcript import Word

_TIMEOUT = httpx.Timeout(300, connect=10)
_TRIES, _FIRST_WAIT_S = 5, 1.0
_WITH_TIMES = {"response_format": "verbose_json", "timestamp_granularities[]": ["word", "segment"]}
_PLAIN = {"response_format": "json"}
# How far past one word the next is looked for in the text. Only spaces and marks should lie between.
_SEARCH_LETTERS = 16


class _TimedWord(BaseModel):
    word: str
    start: float
    end: float


class _Answer(BaseModel):
    text: str
    language: str | None = None
    words: list[_TimedWord] | None = None


class Remote:
    lanes, batch = 4, 1

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self.times_words = endpoint, True
        self._format: dict[str, Any] = _WITH_TIMES

    def hear(self, sounds: Sequence[np.ndarray], language: str | None) -> list[Heard]:
        return [self._hear_one(sound, language) for sound in sounds]

    def _hear_one(self, sound: np.ndarray, language: str | None) -> Heard:
        wav = io.BytesIO()
        soundfile.write(wav, sound, BASE_RATE, "PCM_16", format="WAV")
        fields = {"model": self._endpoint.model} | ({"language": language} if language else {})
        response = self._post(wav.getvalue(), fields | (asked := self._format))
        if response.status_code in (400, 422) and asked is _WITH_TIMES:  # Some models give no times.
            self._format = _PLAIN
            response = self._post(wav.getvalue(), fields | _PLAIN)
        # The body stays out of messages, which users see: it may quote the operator's key.
        if not response.is_success:
            raise OSError(f"the transcription endpoint answered {response.status_code} {response.reason_phrase}")
        try:
            answer = _Answer.model_validate_json(response.content)
        except ValueError:
            raise OSError("the transcription endpoint's answer is not a transcription") from None
        language = language or language_code(answer.language or "")
        if answer.words:
            return Heard(_punctuated(answer.words, answer.text), language)
        if answer.text.strip():
            self.times_words = False
        return Heard(_spread(answer.text, len(sound) / BASE_RATE), language)

    def _post(self, wav: bytes, fields: dict[str, Any]) -> httpx.Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((httpx.NetworkError, httpx.RemoteProtocolError))
            | tenacity.retry_if_result(lambda response: response.status_code == 429 or response.is_server_error),
            wait=tenacity.wait_exponential(_FIRST_WAIT_S),
            stop=tenacity.stop_after_attempt(_TRIES),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        url, key, _ = self._endpoint
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        files = {"file": ("speech.wav", wav, "audio/wav")}
        try:
            return retrying(httpx.post, url, data=fields, files=files, headers=headers, timeout=_TIMEOUT)
        except httpx.HTTPError as error:
            raise OSError(f"the transcription endpoint cannot be reached ({type(error).__name__})") from None


def _punctuated(timed: Sequence[_TimedWord], text: str) -> list[Word]:
    """The words as `text` has them: OpenAI's own list has neither spaces nor punctuation."""
    words, text, position = [], " " + text.strip(), 0
    for word in timed:
        bare = word.word.strip()
        found = re.compile(re.escape(bare) + r"[^\w\s]*", re.IGNORECASE).search(text, position)
        if found and found.start() - position <= _SEARCH_LETTERS:
            words.append(Word(start=word.start, end=word.end, text=text[position : found.end()]))
            position = found.end()
        else:
            words.append(Word(start=word.start, end=word.end, text=f" {bare}"))
    return words


def _spread(text: str, seconds: float) -> list[Word]:
    texts = text.split()
    step = seconds / max(len(texts), 1)
    return [Word(start=n * step, end=(n + 1) * step, text=f" {word}") for n, word in enumerate(texts)]
