"""Reading an endpoint's answer, of which nothing is taken on trust."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from dsp.export.clips import LONGEST_CLIP_S
from dsp.options.transcript import language_code
from dsp.transcribe.recogniser import Heard
from dsp.transcribe.words import words_of
from dsp.transcript import Word

# Ten times what anybody says in a window. More would only fill the memory.
_MOST_WORDS, _MOST_LETTERS = 1500, 6000
# Aligners let neighbours overlap a little. Times that are further out of order, or out of the window, are no times.
_SLACK_S = 1.0
# How far past one word the next is looked for in the text. Only spaces and marks should lie between.
_SEARCH_LETTERS = 16
_BROKEN = "\N{REPLACEMENT CHARACTER}"


def _without_surrogates(value: Any) -> Any:
    """JSON can hold half of a pair, but no file can."""
    return re.sub(r"[\ud800-\udfff]", _BROKEN, value) if isinstance(value, str) else value


def _or_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


_Text = Annotated[str, BeforeValidator(_without_surrogates)]
_IF_VALID = WrapValidator(_or_none)


class _Piece(BaseModel):
    word: _Text
    start: float
    end: float
    t_dtw: Any = None


class _Segment(BaseModel):
    text: _Text
    words: list[_Piece] = []


class Answer(BaseModel):
    """Only the text is needed. Any other field that is malformed counts as absent."""

    text: _Text
    language: Annotated[_Text | None, _IF_VALID] = None
    words: Annotated[list[_Piece] | None, _IF_VALID] = None
    segments: Annotated[list[_Segment] | None, _IF_VALID] = None

    @classmethod
    def of(cls, body: bytes) -> Self:
        try:
            return cls.model_validate(json.loads(body.decode("utf-8-sig", "replace")))
        except (ValueError, RecursionError):
            raise OSError("the transcription endpoint's answer is not a transcription") from None

    @property
    def tokens(self) -> list[_Piece]:
        """whisper.cpp lists no words, but tokens within its segments."""
        return [token for segment in self.segments or [] for token in segment.words]

    @property
    def lacks_times(self) -> bool:
        return bool(self.text.strip()) and not (self.words or self.tokens)

    def heard(self, seconds: float, language: str | None) -> Heard:
        """`seconds` is the sound's length, and `language` the one that was asked for."""
        language = language or language_code(self.language or "")
        # whisper.cpp's own text has a line break after each segment, even within a word.
        text = "".join(one.text for one in self.segments or []) if self.tokens and not self.words else self.text
        pieces = self.words or self.tokens
        letters = max(len(text), sum(len(piece.word) for piece in pieces))
        if letters > _MOST_LETTERS or max(len(pieces), len(text.split())) > _MOST_WORDS:
            raise OSError(f"the transcription endpoint's answer has more words than {seconds:.0f} s can hold")
        if not (pieces and (timed := _in_order(pieces))):
            return Heard(_spread(text, seconds), language, timed=not text.strip())
        return Heard(_punctuated(timed, text) if self.words else words_of(_spelt(timed, text), language), language)


def _in_order(pieces: Sequence[_Piece]) -> list[_Piece] | None:
    """With times that never run backwards, or None if they make no sense."""
    starts = list(accumulate((piece.start for piece in pieces), max))
    ends = list(accumulate((max(piece.end, start) for piece, start in zip(pieces, starts, strict=True)), max))
    for piece, start, end in zip(pieces, starts, ends, strict=True):
        orderly = start - piece.start <= _SLACK_S and end - piece.end <= _SLACK_S
        if not (orderly and start >= -_SLACK_S and end <= LONGEST_CLIP_S + _SLACK_S):  # NaN fails each of these.
            return None
    if ends[-1] <= 0:
        return None
    return [_Piece(word=one.word, start=start, end=end) for one, start, end in zip(pieces, starts, ends, strict=True)]


def _punctuated(timed: Sequence[_Piece], text: str) -> list[Word]:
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
    if not re.search(r"\w", text[position:]):
        words[-1].text += text[position:]
    return words


def _spelt(tokens: Sequence[_Piece], text: str) -> Iterator[dict[str, Any]]:
    """All of `text`, in pieces with the tokens' times. A token that holds only some bytes of a letter has lost them."""
    position, since = 0, tokens[0].start
    for token in tokens:
        intact = token.word.strip(_BROKEN)
        if not intact or (found := text.find(intact, position)) < 0:
            continue
        if text[position:found].strip():
            yield {"word": text[position:found], "start": min(since, token.start), "end": token.start}
            position = found
        yield {"word": text[position : found + len(intact)], "start": token.start, "end": token.end}
        position, since = found + len(intact), token.end
    if text[position:].strip():
        yield {"word": text[position:], "start": since, "end": tokens[-1].end}


def _spread(text: str, seconds: float) -> list[Word]:
    texts = text.split()
    step = seconds / max(len(texts), 1)
    return [Word(start=n * step, end=(n + 1) * step, text=f" {word}") for n, word in enumerate(texts)]
