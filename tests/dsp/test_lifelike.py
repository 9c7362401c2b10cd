"""The whole method, on rooms in which people move and other things make a sound."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.rooms import Room, Seat
from benchmarks.scenes import ARRAYS, Utterance, render
from dsp.arrays import angle_between
from dsp.separation import Turn
from tests.dsp.test_spatial import BOTH, energy, run
from tests.scenes import tune, typing, voice


def staged(array, seats, utterances, seconds):
    rng = np.random.default_rng(0)
    return render(ARRAYS[array], Room(0.3), seats, utterances, seconds=seconds, snr_db=25, rng=rng)


def said(talker, start, end, **where):
    return Utterance(talker, start, voice(talker, end - start, start_s=start), **where)


def assert_a_track_each(scene, tracks, talkers):
    """Each track holds one talker's turns, and little where only others speak."""
    assert len(tracks) == talkers
    heard = np.array([[sum(energy(track, *turn) for turn in turns) for track in tracks] for turns in scene.turns])
    owners = heard[:talkers].argmax(axis=1)
    assert sorted(owners) == list(range(talkers))
    for dry, turns, track in zip(scene.voices, scene.turns, tracks[owners], strict=False):
        assert all(energy(track, *turn) > 0.3 * energy(dry, *turn) for turn in turns)
        assert sum(energy(track, start - 0.1, end + 0.3) for start, end in turns) > 0.98 * energy(track, 0, 99)
    return owners


@BOTH
def test_a_walker_is_one_talker_whose_segments_follow_them(array):
    scene = staged(array, [Seat(20), Seat(250)], [said(0, 0.5, 12, walk_deg=150), said(1, 10, 15)], 16)
    found, tracks = run(scene.recording)
    walker = found.talkers[assert_a_track_each(scene, tracks, 2)[0]]
    expected = np.interp(np.mean(walker.segments, axis=1), (0.5, 12), (20, 170))
    assert len(walker.segments) >= 4 and angle_between(walker.path_deg, expected).max() < 15


@pytest.mark.parametrize("told", ["nothing", "count", "guide"])
def test_a_tune_and_typing_are_sounds_that_stay_out_of_the_tracks(told):
    noises = [Utterance(2, 2, tune(6), -3), Utterance(3, 11, typing(4), -6)]
    scene = staged("b-format", [*map(Seat, (40, 160, 260, 330))], [said(0, 0.3, 4), said(1, 8.5, 12), *noises], 16)
    guide = (Turn("a", 0.3, 7), Turn("b", 8.5, 15)) if told == "guide" else ()
    found, tracks = run(replace(scene.recording, guide=guide), talkers=2 if told == "count" else None)
    assert_a_track_each(scene, tracks, 2)
    for moment, azimuth in ((6, 260), (13.5, 330)):
        assert [one.azimuth_deg for one in found.sounds if one.start < moment < one.end] == [
            pytest.approx(azimuth, 0.03)
        ]


@BOTH
def test_a_caller_from_a_loudspeaker_under_the_array_has_a_track_and_no_azimuth(array):
    seats = [Seat(0, -90, 0.15), Seat(120)]
    scene = staged(array, seats, [said(0, 0.3, 4), said(1, 3, 8), said(0, 9, 14), said(1, 13, 17)], 18)
    found, tracks = run(scene.recording)
    assert found.talkers[assert_a_track_each(scene, tracks, 2)[0]].azimuth_deg is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "later"),
    [((40, 160, 280), (160, 40, 280)), ((90, 90, 200), (90, 90, 330))],
    ids=["swap", "one direction"],
)
def test_the_voice_model_knows_people_wherever_they_sit(with_voice_model, first, later):
    places = [*enumerate(first), *enumerate(later)]
    turns = [said(who, 6 * at + 0.3, 6 * at + 5.5, seat=Seat(azimuth)) for at, (who, azimuth) in enumerate(places)]
    scene = staged("triangle", [*map(Seat, first)], turns, 37)
    found, tracks = run(scene.recording)
    for talker, owner in enumerate(assert_a_track_each(scene, tracks, 3)):
        assert angle_between(np.array(found.talkers[owner].path_deg)[[0, -1]], (first[talker], later[talker])).max() < 6
