"""From the pieces that a recogniser times to words, and from words to sentences."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dsp.transcript import Word

# Written without spaces, so that a word is a letter or a few.
_UNSPACED_LANGUAGES = {"zh", "yue", "ja", "th", "lo", "my"}
_SENTENCE_ENDS, _CLOSING_MARKS = ".?!…。？！؟।", "\"'”’»」)"
_TITLES = {"mr.", "mrs.", "ms.", "dr.", "prof.", "st."}
# French sets a space before these, and Hindi and Arabic often do before theirs.
_SPACED_MARKS = re.compile(rf"(?:\s+[{_SENTENCE_ENDS}:;»][^\w\s]*(?!\S))+")


def words_of(pieces: Iterable[Mapping[str, Any]], language: str | None) -> list[Word]:
    """Aligners part words at punctuation too, or into tokens. A mark joins its word, without its pause."""
    words: list[Word] = []
    for piece in pieces:
        text, sounded = piece["word"], any(map(str.isalnum, piece["word"]))
        if words and not text.startswith(" ") and not (sounded and language in _UNSPACED_LANGUAGES):
            words[-1].text += text
            words[-1].end = float(piece["end"]) if sounded else words[-1].end
        else:
            words.append(Word(start=piece["start"], end=piece["end"], text=text))
    return words


def with_spaced_marks(words: Iterable[Word]) -> list[Word]:
    """The mark in "Ça va ?" joins its word too. By its own time it might be taken for the next utterance's."""
    joined: list[Word] = []
    space = ""
    for word in words:
        text = space + word.text
        if joined and (marks := _SPACED_MARKS.match(text)):
            joined[-1].text += marks[0]
            text = text[marks.end() :]
        space = "" if text.strip() else text[:1]  # By itself it is no word.
        if text.strip():
            joined.append(Word(start=word.start, end=word.end, text=text))
    return joined


def sentences(words: list[Word]) -> Iterator[list[Word]]:
    first = 0
    for count, word in enumerate(words, 1):
        text = "".join(word.text.split()).rstrip(_CLOSING_MARKS).lower()
        last = count == len(words)
        abbreviated = text in _TITLES or (text.endswith(".") and not last and words[count].text.strip()[:1].islower())
        if last or (text.endswith(tuple(_SENTENCE_ENDS)) and not abbreviated):
            yield words[first:count]
            first = count
