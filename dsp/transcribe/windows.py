"""Packing a talker's utterances into Whisper's windows, and placing the words back in the recording's time.

Whisper's encoder costs the same for one second as for thirty, and it invents text on silence.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dsp.export.clips import LONGEST_CLIP_S, clip_spans
from dsp.result import Segment
from dsp.separation import Span
from dsp.stored import StoredSignal
from dsp.transcript import Word

# Tracks keep the recording's level, and a far talker's is low.
_PEAK = 0.5


class Utterance(NamedTuple):
    clip: Span
    speech: tuple[Span, ...]
    """The talker's segments within the clip."""

    @property
    def speaking_s(self) -> float:
        return sum(end - start for start, end in self.speech)


@dataclass(frozen=True)
class Window:
    """Utterances of one track, which are heard back to back."""

    talker: str | None
    track: StoredSignal
    utterances: tuple[Utterance, ...] = ()

    @property
    def seconds(self) -> float:
        return sum(clip.end - clip.start for clip, _ in self.utterances)

    def holding(self, *utterances: Utterance) -> Self:
        return replace(self, utterances=utterances)

    def sound(self) -> np.ndarray:
        samples = np.concatenate([self.track.speech(clip) for clip, _ in self.utterances])
        return samples * (_PEAK / (np.abs(samples).max(initial=0) or 1))

    def placed(self, words: Sequence[Word]) -> dict[Utterance, list[Word]]:
        """Each utterance's share of the `words` heard in `sound`, in the recording's time and within its segments."""
        places, position = [], 0.0
        for utterance in self.utterances:
            places += [(utterance, segment, utterance.clip.start - position) for segment in utterance.speech]
            position += utterance.clip.end - utterance.clip.start
        starts, ends = np.array([(segment.start - shift, segment.end - shift) for _, segment, shift in places]).T
        placed: dict[Utterance, list[Word]] = {utterance: [] for utterance in self.utterances}
        for word in words:
            # Word times swallow the pauses beside them, so the share of speech decides, and not the middle.
            utterance, segment, shift = places[np.argmax(np.minimum(ends, word.end) - np.maximum(starts, word.start))]
            start, end = np.clip([word.start + shift, word.end + shift], *segment).round(3).tolist()
            placed[utterance].append(Word(start=start, end=end, text=word.text))
        return placed


def packed(
    talker: str | None, track: StoredSignal, segments: Sequence[Segment], known: Sequence[Word]
) -> Iterator[Window]:
    """Windows of at most 30 s that hold all of the sorted `segments`, in order, but not `known` words beside them."""
    window = Window(talker, track)
    starts, ends = np.array([(word.start, word.end) for word in known]).reshape(-1, 2).T
    for clip, speech in _utterances(track, [Span(segment.start, segment.end) for segment in segments]):
        # The padding stops at them, or they would be written twice.
        start = ends[ends <= speech[0].start].max(initial=clip.start)
        end = starts[starts >= speech[-1].end].min(initial=clip.end)
        utterance = Utterance(Span(float(start), float(end)), speech)
        longer = window.holding(*window.utterances, utterance)
        if window.utterances and longer.seconds > LONGEST_CLIP_S:
            yield window
            longer = window.holding(utterance)
        window = longer
    if window.utterances:
        yield window


def _utterances(track: StoredSignal, segments: Sequence[Span]) -> Iterator[Utterance]:
    for clip in clip_spans(segments, track, rate=track.rate, seconds=track.length / track.rate):
        first = bisect_right(segments, clip.start, key=lambda segment: segment.end)
        last = bisect_left(segments, clip.end, key=lambda segment: segment.start)
        if first < last:
            yield Utterance(
                clip, tuple(Span(max(start, clip.start), min(end, clip.end)) for start, end in segments[first:last])
            )
