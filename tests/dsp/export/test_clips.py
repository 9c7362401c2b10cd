from itertools import pairwise

import numpy as np
import pytest

from dsp.export.clips import clip_spans
from dsp.separation import Span
from tests.scenes import mono

RATE = 2000


def spans(segments, samples):
    return clip_spans([Span(*pair) for pair in segments], mono(samples), rate=RATE, seconds=len(samples) / RATE)


def test_utterances_are_padded_and_joined_across_breaths():
    assert spans([(0.1, 2), (2.6, 4), (6, 6.4), (8, 9.9)], np.ones(10 * RATE)) == [(0, 4.25), (5.75, 6.65), (7.75, 10)]


def test_a_long_utterance_is_split_in_its_pauses():
    samples = np.random.default_rng(0).normal(size=70 * RATE)
    for pause_s in (2, 21, 47, 68):
        samples[pause_s * RATE : round((pause_s + 0.3) * RATE)] *= 0.01
    first, second, third = spans([(1, 69)], samples)
    assert (first.start, first.end, second.end, third.end) == (0.75, second.start, third.start, 69.25)
    assert (first.end, second.end) == pytest.approx((21.15, 47.15), abs=0.1)


@pytest.mark.parametrize("seconds", [30.001, 35, 60.2, 200])
def test_speech_without_any_pause_is_still_covered_by_short_clips(seconds):
    clips = spans([(0, seconds)], np.resize([1.0, -1.0], round(seconds * RATE)))
    assert (clips[0].start, clips[-1].end) == (0, seconds)
    assert all(one.end == following.start for one, following in pairwise(clips))
    assert all(5 <= end - start <= 30 for start, end in clips)
