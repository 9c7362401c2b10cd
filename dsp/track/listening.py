"""Which observations are worth an embedding, which costs as much as separating them."""

from collections.abc import Mapping

import numpy as np

from dsp.describe.observations import Observation
from dsp.separate.directions import apart_deg
from dsp.track.tracker import AUDIBLE_CLARITY, Tracking, clear_speech

_SHORTEST_S, _FULL_S = 0.3, 1.4
# So many are spread over any recording, and at least every seventh of a long one.
_USUAL_COUNT, _WIDEST_STEP = 70, 7
_FEWEST_EACH = 5
_SAME_SEAT_DEG = 8
# One person's embeddings seldom have a cosine under this.
_UNLIKE, _UNLIKE_SHARE = 0.25, 0.2


def first_hearing(speech: Mapping[Observation, float]) -> list[Observation]:
    """A sample that shows where direction alone would go wrong."""
    full = [one for one in clear_speech(speech) if one.seconds >= _FULL_S]
    return full[:: min(len(full) // _USUAL_COUNT + 1, _WIDEST_STEP)]


def second_hearing(tracking: Tracking, voices: Mapping[Observation, np.ndarray]) -> list[Observation]:
    """All from seats that talkers share and of talkers who sound like two, and some of those whom the sample missed."""
    talkers = [(talker.core.members, talker.heard) for talker in tracking.talkers if talker.core]
    wanted: list[Observation] = []
    for core, heard in talkers:
        sampled = np.array([voices[one] for one in core if one in voices])
        if len(sampled) < _FEWEST_EACH and len(talkers) > 1:
            wanted += sorted(core, key=lambda one: -one.seconds)[:_FEWEST_EACH]
        like_two = len(sampled) >= _FEWEST_EACH and np.mean(sampled @ sampled.T < _UNLIKE) > _UNLIKE_SHARE
        others_deg = np.unique(np.round([one.azimuth_deg for its, _ in talkers if its is not core for one in its]))
        wanted += [
            one
            for one in heard
            if one.clarity >= AUDIBLE_CLARITY
            and (like_two or (apart_deg(one.azimuth_deg, others_deg) <= _SAME_SEAT_DEG).any())
        ]
    return [one for one in dict.fromkeys(wanted) if one not in voices and one.seconds >= _SHORTEST_S]
