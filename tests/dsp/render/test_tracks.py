"""The tracker's talkers made into tracks, from made-up observations of steady sources."""

from contextlib import closing

import numpy as np
import pytest

from dsp.arrays import BFormat
from dsp.describe.observations import Observation
from dsp.describe.source_store import SourceStore
from dsp.fades import SOFT_EDGE_S
from dsp.render.tracks import Renderer
from dsp.separate.blocks import FRAMES_PER_S, Block
from dsp.separation import BASE_RATE, Recording, Tracks
from dsp.signals import MemorySignal
from dsp.track.context import speech_in_context
from dsp.track.tracker import Priors, track

SECONDS = 10
BLOCK = Block(0, SECONDS * FRAMES_PER_S, np.ones(SECONDS * FRAMES_PER_S))


def observed(source, start_s, end_s, azimuth, votes):
    """It stands for the whole block, as a source's only observation does."""
    active = np.zeros(len(BLOCK.fade), np.float32)
    active[start_s * FRAMES_PER_S : end_s * FRAMES_PER_S] = votes
    heard = {"support": active, "power": active**2, "dominance": 15 * votes, "speech": 8}
    return Observation(BLOCK, source, range(len(active)), start_s, end_s, azimuth, azimuth, azimuth, None, **heard)


def rendered(*observations, **priors):
    """The first talker's segments and track. Source n holds the constant n + 1."""
    length = SECONDS * BASE_RATE
    with closing(Tracks(length)) as tracks, closing(tracks.spare()) as scratch:
        store = SourceStore(scratch)
        store.put(BLOCK, [np.full(length, one.source + 1.0) for one in observations])
        talkers = track(speech_in_context(observations), {}, Priors(**priors)).talkers
        found = Renderer(Recording(MemorySignal(np.zeros((4, length))), BFormat()), store, tracks, talkers).talker(0)
        return found.segments, tracks[0].read(0, length)[0]


def test_a_track_is_open_for_the_soft_edges_that_edits_and_the_mix_count_on():
    [(start, end)], samples = rendered(observed(0, 2, 5, 40, votes=20))
    sounding_s = np.flatnonzero(samples)[[0, -1]] / BASE_RATE
    assert sounding_s == pytest.approx([start - SOFT_EDGE_S, end + SOFT_EDGE_S], abs=1 / FRAMES_PER_S)


def test_faint_speech_that_a_stated_count_gives_to_a_loud_talker_is_in_their_track():
    segments, samples = rendered(observed(0, 1, 4, 40, votes=20), observed(1, 7, 8, 200, votes=0.3), fewest=1, most=1)
    np.testing.assert_allclose(segments, [(1, 4), (7, 8)], atol=0.2)
    np.testing.assert_allclose(samples[7 * BASE_RATE : 8 * BASE_RATE], 1 + 2, rtol=1e-5)
