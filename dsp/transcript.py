"""The content of `transcript.json`, from which the other transcript files follow. It holds ids, and no names."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, Self

from pydantic import BaseModel, Field

from dsp.result import Segment, Talker

TRANSCRIPT_FILE = "transcript.json"


class Word(Segment):
    text: str = Field(description="With its punctuation, and the space before it in languages that have one.")

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


class Line(Segment):
    talker: str | None = Field(description="The talker's id, or null for speech that fits no talker.")
    text: str
    words: list[Word]

    @classmethod
    def of(cls, talker: str | None, words: list[Word]) -> Self:
        return cls(start=words[0].start, end=words[-1].end, talker=talker, text=_joined(words), words=words)


class Gap(Segment):
    talker: str | None = Field(description="As in a line.")


class Transcript(BaseModel):
    version: Literal[1] = 1
    model: str
    language: str | None = Field(description="Null if it was neither given nor found.")
    lines: list[Line] = Field(description="Sentences in the order they start. Those of different talkers may overlap.")
    missing: list[Gap] = Field(
        [], exclude_if=lambda gaps: not gaps, description="Speech that the recogniser failed on, if there is any."
    )

    def texts(self, talker: str | None, spans: Sequence[Segment]) -> list[str]:
        """What `talker` says in each of the sorted `spans`. A word outside them all goes to the nearest."""
        borders = [(before.end + after.start) / 2 for before, after in pairwise(spans)]
        said: list[list[Word]] = [[] for _ in spans]
        for line in self.lines:
            if spans and line.talker == talker:
                for word in line.words:
                    said[bisect_right(borders, word.middle)].append(word)
        return [_joined(words) for words in said]

    def lines_outside(self, talkers: Sequence[Talker], *, but: Sequence[Gap] = ()) -> list[Line]:
        """The lines without what `talkers` say within their segments, `but` for the words in these sorted gaps."""
        segments = {talker.id: talker.segments for talker in talkers}
        gaps = {talker: [gap for gap in but if gap.talker == talker] for talker in segments}

        def stays(word: Word, talker: str | None) -> bool:
            return talker not in segments or not _within(word, segments[talker]) or _within(word, gaps[talker])

        return [
            Line.of(line.talker, words)
            for line in self.lines
            if (words := [word for word in line.words if stays(word, line.talker)])
        ]


def _within(word: Word, spans: Sequence[Segment]) -> bool:
    begun = bisect_right(spans, word.middle, key=lambda span: span.start)
    return begun > 0 and word.middle <= spans[begun - 1].end


def _joined(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()
