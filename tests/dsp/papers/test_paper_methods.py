"""The contract of `dsp.separation`, held against each of the papers' methods."""

import importlib
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

from benchmarks.rooms import diffuse_noise
from dsp.arrays import angle_between
from dsp.catalog import METHODS
from dsp.errors import InputError
from dsp.options import Options
from dsp.pipeline import separate
from dsp.separation import Recording, Tracks
from dsp.signals import MemorySignal
from tests.recordings import encoded, saved
from tests.scenes import conversation, overlapped, scripted, sdr_gains_db

PAPERS = [name for name in METHODS if name != "spatial"]
BLOCKWISE = [name for name in PAPERS if METHODS[name].max_seconds is None]
every_method = pytest.mark.parametrize("method", PAPERS)


def kind(method):
    return METHODS[method].arrays[0]


def run(method, recording, progress=lambda _: None, **options):
    """The talkers by azimuth, and their tracks."""
    module = importlib.import_module(f"dsp.papers.{method}")
    with closing(Tracks(recording.signal.length)) as tracks:
        found = module.separate(recording, tracks, Options(method=method, **options), progress).talkers
        talkers = sorted(found, key=lambda talker: talker.azimuth_deg)
        return talkers, np.array([tracks[talker.track].read(0, tracks.length)[0] for talker in talkers])


def holding(scene, samples):
    return replace(scene.recording, signal=MemorySignal(samples))


def assert_at(talkers, azimuths, within=5):
    assert len(talkers) == len(azimuths)
    assert angle_between([talker.azimuth_deg for talker in talkers], azimuths).max() <= within


def difference_db(first, second):
    return 10 * np.log10(np.sum((first - second) ** 2) / np.sum(first**2) + 1e-20)


@every_method
def test_finds_and_separates_two_talkers(method):
    scene = overlapped(kind(method), (40, 160))
    talkers, tracks = run(method, scene.recording)
    assert_at(talkers, (40, 160))
    for talker, track in enumerate(tracks):
        assert sdr_gains_db(scene, [track])[talker] > 5
        assert 0.7 < track.std() / scene.images[talker].std() < 1.2


@pytest.mark.parametrize("method", [name for name in PAPERS if name != "wang"])
def test_separates_more_talkers_than_channels(method):
    scene = overlapped(kind(method), (20, 75, 130, 260))
    talkers, tracks = run(method, scene.recording)
    assert_at(talkers, scene.azimuths_deg)
    assert sdr_gains_db(scene, tracks).mean() > 4


@pytest.mark.parametrize("method", ["sawada", "wang"])
@pytest.mark.parametrize("inputs", ["with-pressure", "capsules"])
def test_three_inputs_separate_three_talkers(method, inputs):
    scene = overlapped("b-format", (40, 160, 280), t60_s=0)
    assert sdr_gains_db(scene, run(method, scene.recording, inputs=inputs)[1]).min() > 8


def test_wang_refuses_more_talkers_than_it_can_demix_once_it_has_counted_them():
    with pytest.raises(InputError, match=r"at most 2 talkers .* not 3; use spatial or chen"):
        run("wang", overlapped("b-format", (40, 160, 280)).recording)


@every_method
def test_repeats_exactly(method):
    scene = overlapped(kind(method), seconds=2.0)
    talkers, tracks = run(method, scene.recording)
    again = run(method, scene.recording)
    assert again[0] == talkers and tracks.any()
    assert np.array_equal(again[1], tracks)


@every_method
def test_a_files_level_and_offset_change_nothing(method, tmp_path):
    scene = overlapped(kind(method), seconds=2.0)
    options = Options(method=method, format="ambix" if kind(method) == "b-format" else "triangle")

    def tracks_of(samples, gain=1):
        result = separate(saved(tmp_path, encoded(gain * samples, subtype="FLOAT")), tmp_path / "out", options)
        tracks = [soundfile.read(tmp_path / "out" / talker.track)[0] for talker in result.talkers]
        return np.array(tracks) / gain / 10 ** (result.output.gain_db / 20)

    plain, offsets = tracks_of(scene.mixture), np.linspace(-0.1, 0.2, len(scene.mixture))[:, None]
    for gain in (2.0**-40, 2.0**15):
        assert difference_db(plain, tracks_of(scene.mixture + offsets, gain)) < -25
    assert not len(tracks_of(np.zeros((len(offsets), 32000)) + offsets))


@every_method
@pytest.mark.parametrize("told", [{}, {"talkers": 2}])
def test_nobody_talks_in_silence_or_noise(method, told):
    scene = overlapped(kind(method))
    room = diffuse_noise(scene.array, 6 * scene.rate, np.random.default_rng(0))
    fan = np.tile(room[:1], (len(room), 1))
    padded = np.pad(room, ((0, 0), (2 * scene.rate, 2 * scene.rate)))
    for samples in (0 * room, room, fan + 0.01 * room, padded, room[:, :100]):
        assert run(method, holding(scene, samples), **told)[0] == []


@every_method
def test_a_talker_alone_keeps_the_whole_recording(method):
    scene = overlapped(kind(method), (355,))
    talkers, tracks = run(method, scene.recording)
    assert_at(talkers, [355])
    assert difference_db(scene.mixture[0], tracks[0]) < -30


@every_method
@pytest.mark.parametrize(
    ("told", "count"), [({"talkers": 1}, 1), ({"max_talkers": 1}, 1), ({"max_talkers": 5}, 2), ({"min_talkers": 3}, 3)]
)
def test_keeps_to_the_stated_count(method, told, count):
    more = {"inputs": "with-pressure"} if method == "wang" else {}
    scene = overlapped(kind(method), seconds=2.0)
    talkers, tracks = run(method, scene.recording, **told, **more)
    assert len({talker.azimuth_deg for talker in talkers}) == count
    assert difference_db(scene.mixture[0], tracks.sum(axis=0)) < -3


@pytest.mark.parametrize("method", BLOCKWISE)
def test_uses_the_given_azimuths_and_leaves_an_empty_seat_silent(method):
    scene = conversation(kind(method), (40, 160))
    talkers, tracks = run(method, scene.recording, azimuths=(163, 290, 38.5), block_seconds=3)
    assert [talker.azimuth_deg for talker in talkers] == [38.5, 163, 290]
    assert sdr_gains_db(scene, tracks[:2]).min() > 5
    assert talkers[2].segments == ()
    assert not tracks[2].any()


@pytest.mark.parametrize("method", ["chen", "zhang"])
def test_talkers_keep_their_tracks_and_turns_across_blocks(method):
    turns = ((0, 0.5, 4.0), (1, 3.0, 7.0), (0, 13.0, 16.5), (2, 15.5, 18.0), (1, 19.0, 22.0))
    scene = scripted(kind(method), (40, 160, 280), turns, seconds=23.0)
    talkers, tracks = run(method, scene.recording, block_seconds=4)
    assert_at(talkers, scene.azimuths_deg)
    for index, talker in enumerate(talkers):
        np.testing.assert_allclose(talker.segments, scene.turns[index], atol=0.5)
        assert sdr_gains_db(scene, [tracks[index]])[index] > 6
    assert not tracks[2, : 11 * scene.rate].any()


@every_method
def test_a_higher_rate_gives_the_same_tracks(method):
    scene = overlapped(kind(method), seconds=2.0)
    raised = soxr.resample(scene.mixture.T, scene.rate, 48_000).T
    talkers, tracks = run(method, Recording(MemorySignal(raised), scene.array, 48_000))
    assert_at(talkers, scene.azimuths_deg)
    lowered = soxr.resample(tracks.T, 48_000, scene.rate).T
    assert sdr_gains_db(scene, lowered).mean() > sdr_gains_db(scene, run(method, scene.recording)[1]).mean() - 1 > 3


@every_method
def test_digital_silence_inside_stays_silent(method):
    scene = overlapped(kind(method))
    samples = scene.mixture.copy()
    samples[:, 24_000:40_000] = 0
    talkers, tracks = run(method, holding(scene, samples))
    assert_at(talkers, scene.azimuths_deg)
    assert difference_db(samples[0], tracks.sum(axis=0)) < -3
    assert np.abs(tracks[:, 26_000:38_000]).max() < 1e-3


@every_method
def test_progress_rises_to_the_end(method):
    told = []
    run(method, overlapped(kind(method), seconds=2.0).recording, told.append)
    assert told == sorted(told)
    assert 0 <= told[0] < 0.5
    assert told[-1] == pytest.approx(1)


CHANGES = {
    "frame_samples": 512,
    "peak_threshold": 1,
    "direction_cells": 18,
    "block_seconds": 1,
    "reliability_deg": 15,
    "beamwidth_deg": 90,
    "iterations": 1,
    "base_models": 3,
    "gmm_components": 1,
    "inputs": "capsules",
}


@every_method
def test_every_parameter_has_an_effect(method):
    recording = overlapped(kind(method), (42.5, 107), seconds=2.0).recording
    parameters = METHODS[method].parameters
    rule = {"reliability": True} if "reliability" in parameters else {}
    talkers, tracks = run(method, recording, **rule)
    for name in parameters:
        others, changed = run(method, recording, **(rule | {name: CHANGES.get(name, False)}))
        assert others != talkers or not np.array_equal(changed, tracks), name
