"""The whole method, on scenes with known truth."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from benchmarks.rooms import Room, Seat, diffuse_noise, heard
from dsp.arrays import BFormat, Omnis, angle_between, unit_vectors
from dsp.options import Options
from dsp.separation import BASE_RATE, Recording, Tracks, Turn
from dsp.signals import MemorySignal
from dsp.spatial import separate
from tests.scenes import conversation, overlapped, scripted, sdr_gains_db

BOTH = pytest.mark.parametrize("array", ["b-format", "triangle"])
MEETING = (
    (0, 0.5, 9.5),
    (1, 7.5, 14.0),
    (2, 11.0, 11.5),
    (0, 15.0, 19.0),
    (1, 39.0, 44.0),
    (3, 42.0, 45.0),
    (2, 46.0, 50.0),
)


def run(recording, progress=lambda _: None, **options):
    with closing(Tracks(recording.signal.length)) as tracks:
        found = separate(recording, tracks, Options(**options), progress)
        samples = np.array([tracks[talker.track].read(0, tracks.length)[0] for talker in found.talkers])
    assert np.isfinite(samples).all()
    return found, samples


def with_mixture(scene, mixture):
    return replace(scene.recording, signal=MemorySignal(np.asarray(mixture, np.float32)))


def at(found, azimuths_deg, within_deg=5):
    """The talkers' numbers in the order of `azimuths_deg`, which they must match one to one."""
    offsets = angle_between(np.array(azimuths_deg)[:, None], [talker.azimuth_deg for talker in found.talkers])
    assert sorted(offsets.argmin(axis=1)) == list(range(len(found.talkers)))
    assert offsets.min(axis=1).max() <= within_deg
    return offsets.argmin(axis=1)


def meeting(array):
    return scripted(array, (30, 55, 170, 280), MEETING, seconds=51, gains_db=(0, 0, -10, 0))


def energy(samples, start, end):
    return np.square(samples[round(start * BASE_RATE) : round(end * BASE_RATE)]).sum()


def fan(scene, azimuth_deg):
    rng = np.random.default_rng(1)
    length = scene.mixture.shape[1]
    whirr = diffuse_noise(scene.array, length, rng)[0] + np.sin(2 * np.pi * 120 * np.arange(length) / BASE_RATE)
    return 0.2 * scene.mixture[0].std() * heard(whirr, Room().response(scene.array, Seat(azimuth_deg), rng))[:, :length]


@BOTH
@pytest.mark.parametrize("azimuths", [(200,), (10, 35), (20, 100, 170, 240, 310)])
def test_it_counts_places_and_separates_people_who_talk_at_once(array, azimuths):
    scene = overlapped(array, azimuths, seconds=8.0, t60_s=0.35)
    found, tracks = run(scene.recording)
    at(found, azimuths)
    assert sdr_gains_db(scene, tracks).mean() > (5 if len(azimuths) == 1 else 10)


def test_eight_talkers_in_turn():
    azimuths = tuple(range(10, 360, 45))
    at(run(conversation("triangle", azimuths, seconds=20.0).recording)[0], azimuths)


@BOTH
def test_a_meeting_keeps_each_talker_on_one_track_with_their_turns(array):
    scene = meeting(array)
    found, tracks = run(scene.recording)
    assert not found.unassigned
    for talker, number in enumerate(at(found, scene.azimuths_deg)):
        turns = [turn[1:] for turn in MEETING if turn[0] == talker]
        np.testing.assert_allclose(found.talkers[number].segments, turns, atol=0.5)
        for start, end in turns:
            assert 0.4 < energy(tracks[number], start, end) / energy(scene.voices[talker], start, end) < 2
        assert energy(tracks[number], 20, 38) == 0


@pytest.mark.parametrize("gain_db", [-24, -27])
def test_noise_does_not_stretch_a_faint_talkers_turn(gain_db):
    turns = ((0, 0.2, 3), (1, 3, 5.5), (2, 7, 8))
    scene = scripted("b-format", (40, 160, 280), turns, seconds=9.0, gains_db=(0, 0, gain_db), snr_db=20)
    found, _ = run(scene.recording)
    faint = found.talkers[at(found, scene.azimuths_deg, within_deg=10)[2]]
    np.testing.assert_allclose(faint.segments, [(7, 8)], atol=0.5)


def test_there_is_no_seam_between_blocks():
    scene = scripted("b-format", (70,), ((0, 0.0, 18.0),), seconds=18, t60_s=0, snr_db=40)
    track, voice = run(scene.recording)[1][0], scene.voices[0]
    assert energy(track - voice, 8.8, 9.2) < 0.02 * energy(voice, 8.8, 9.2)


def test_a_slow_drift_is_one_talker():
    steps = [scripted("triangle", (azimuth, 200), MEETING[:2], seconds=14) for azimuth in range(40, 71, 6)]
    found, _ = run(with_mixture(steps[0], np.hstack([step.mixture for step in steps])))
    at(found, (55, 200))


def test_elevation_is_found_only_where_it_was_recorded():
    scene = overlapped(elevation_deg=25.0)
    assert [talker.elevation_deg for talker in run(scene.recording)[0].talkers] == pytest.approx([25, 25], abs=5)
    found, _ = run(with_mixture(scene, scene.mixture * [[1], [1], [0], [1]]))
    at(found, scene.azimuths_deg)
    assert [talker.elevation_deg for talker in found.talkers] == [None, None]


@BOTH
def test_silence_noise_and_a_fan_are_nobody(array):
    scene = overlapped(array, seconds=8.0)
    noise = 0.01 * diffuse_noise(scene.array, scene.mixture.shape[1], np.random.default_rng(0))
    for mixture in (0 * noise, noise, fan(scene, 270) + 0.1 * noise):
        found, _ = run(with_mixture(scene, mixture))
        assert not found.talkers and not found.unassigned
    at(run(with_mixture(scene, scene.mixture + fan(scene, 270)))[0], scene.azimuths_deg)


@pytest.mark.parametrize(
    ("array", "within_deg"),
    [
        (Omnis.triangle(12), 5),
        (Omnis(0.04 * unit_vectors(np.arange(6) * 60)), 5),
        (Omnis(np.outer([-0.06, -0.02, 0.02, 0.06], [1, 0, 0])), 10),
    ],
    ids=["wide triangle", "ring", "line"],
)
def test_other_arrays(array, within_deg):
    scene = conversation(array, (40, 95, 140))
    found, tracks = run(scene.recording)
    at(found, scene.azimuths_deg, within_deg)
    assert sdr_gains_db(scene, tracks).min() > 10


def test_a_wide_array_whose_size_is_stated_roughly_keeps_each_voice_in_its_track_at_all_frequencies():
    scene = overlapped(Omnis.triangle(20), (60, 240, 330), seconds=8.0, t60_s=0.15)
    found, tracks = run(replace(scene.recording, array=Omnis.triangle(18)))
    spectra = [signal.stft(one, nperseg=512)[2] for one in (scene.voices, tracks[at(found, scene.azimuths_deg, 10)])]
    shared = np.abs(np.einsum("vft,nft->vnf", spectra[0].conj(), spectra[1]))[..., 8:200]
    assert (shared.argmax(axis=1) == np.arange(3)[:, None]).mean() > 0.95


@BOTH
def test_level_offset_and_uneven_gains_change_little(array):
    scene = conversation(array)
    clean = sdr_gains_db(scene, run(scene.recording)[1])
    gains = np.array([[1], [0.75], [1.2], [0.9]])[: len(scene.mixture)]
    found, tracks = run(with_mixture(scene, 1e-6 * (gains * scene.mixture + 0.05)))
    at(found, scene.azimuths_deg, 8)
    assert sdr_gains_db(scene, 1e6 * tracks).mean() > clean.mean() - 1.5


def test_a_voice_whose_direction_turns_with_frequency_is_one_talker():
    scenes = [overlapped("b-format", (azimuth, 200), seconds=8.0) for azimuth in (40, 80)]
    low, high = (np.fft.rfft(scene.mixture) for scene in scenes)
    treble = np.clip(np.fft.rfftfreq(scenes[0].mixture.shape[1], 1 / BASE_RATE) / 500 - 3, 0, 1)
    found, _ = run(with_mixture(scenes[0], np.fft.irfft(low + treble * (high - low))))
    at(found, (60, 200), 22)


def test_a_church():
    scene = scripted("b-format", (40, 160), ((0, 0.2, 6.0), (1, 3.0, 9.0)), seconds=10, t60_s=1.3)
    found, tracks = run(scene.recording)
    at(found, scene.azimuths_deg, 8)
    assert sdr_gains_db(scene, tracks).min() > 8


@pytest.mark.parametrize("seconds", [8.0, 18.0])
@pytest.mark.parametrize(
    ("options", "count"), [({"talkers": 2}, 2), ({"talkers": 5}, 5), ({"min_talkers": 4}, 4), ({"max_talkers": 1}, 1)]
)
def test_a_stated_count_is_honoured(seconds, options, count):
    assert len(run(conversation("triangle", seconds=seconds).recording, **options)[0].talkers) == count


@pytest.mark.parametrize("seconds", [6.0, 15.0])
def test_a_stated_count_parts_very_close_talkers_at_any_length(seconds):
    scene = overlapped("b-format", (40, 50), seconds=seconds)
    assert sdr_gains_db(scene, run(scene.recording, talkers=2)[1]).min() > 8


def test_speech_from_no_stated_direction_is_reported():
    scene = conversation()
    found, tracks = run(scene.recording, azimuths=(45, 155))
    assert [talker.azimuth_deg for talker in found.talkers] == [45, 155]
    np.testing.assert_allclose(found.unassigned, scene.turns[2], atol=0.5)
    assert sdr_gains_db(scene, tracks)[:2].min() > 12


@BOTH
def test_a_loose_guide_that_misses_a_turn_names_the_tracks_and_loses_nothing(array):
    scene, names = meeting(array), ["anna", "ben", "cleo", "dev"]
    guide = tuple(Turn(names[talker], start - 0.4, end + 0.4) for talker, start, end in MEETING if start != 15)
    found, tracks = run(replace(scene.recording, guide=guide))
    assert [found.talkers[number].name for number in at(found, scene.azimuths_deg)] == names
    np.testing.assert_allclose(found.talkers[0].segments, [(0.5, 9.5), (15, 19)], atol=0.5)
    assert energy(tracks[0], 15, 19) > 0.4 * energy(scene.voices[0], 15, 19)


def test_a_guide_tells_apart_two_people_in_one_direction():
    scene = scripted("b-format", (90, 90), ((0, 0.3, 3.5), (1, 4.5, 8.0)), seconds=8)
    _, tracks = run(replace(scene.recording, guide=(Turn("near", 0.3, 3.5), Turn("far", 4.5, 8.0))))
    assert energy(tracks[0], 0, 4) > 100 * energy(tracks[1], 0, 4)
    assert energy(tracks[1], 4, 8) > 100 * energy(tracks[0], 4, 8)


def test_the_band_above_8_khz_is_separated_too():
    rate, scene = 48_000, conversation("b-format", (40, 160), seconds=6.0, rate=48_000, t60_s=0)
    # The voices have nothing up there, so each is mirrored into 8 to 16 kHz.
    treble = scene.voices * np.cos(2 * np.pi * 16_000 * np.arange(scene.voices.shape[1]) / rate)
    steering = BFormat().steering(np.zeros(1), unit_vectors(scene.azimuths_deg))[:, 0].real
    found, tracks = run(with_mixture(scene, scene.mixture + steering.T @ treble))
    upper = np.fft.rfftfreq(tracks.shape[1], 1 / rate) > 8500
    errors, wanted = (np.abs(np.fft.rfft(one)[:, upper]) for one in (tracks[at(found, (40, 160))] - treble, treble))
    assert (np.square(errors).sum(axis=1) < 0.1 * np.square(wanted).sum(axis=1)).all()


def test_the_number_of_threads_changes_no_sample(monkeypatch):
    outputs = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        outputs.append(run(conversation(seconds=18.0).recording))
    assert outputs[0][0] == outputs[1][0]
    np.testing.assert_array_equal(outputs[0][1], outputs[1][1])


def test_progress_rises_and_cancels():
    shares = []

    def cancel_halfway(share):
        shares.append(share)
        if share > 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(meeting("triangle").recording, cancel_halfway)
    assert shares == sorted(shares) and 0 < shares[-2] < shares[-1] < 0.7


@pytest.mark.parametrize("samples", [8000, 8321])
def test_half_a_second_with_copied_channels_is_no_singular_matrix(samples):
    voice = overlapped().mixture[0, 8000 : 8000 + samples]
    found, _ = run(Recording(MemorySignal(np.tile(voice, (3, 1))), Omnis.triangle(4)), talkers=3)
    assert len(found.talkers) == 3


@pytest.mark.parametrize("heights", [(0, 0, 0, 0), (0.03, -0.03, 0.03, -0.03)], ids=["bar", "upright panel"])
def test_a_row_across_the_front_reports_the_front_and_takes_azimuths_from_either_side(heights):
    scene = conversation(Omnis(np.column_stack([np.zeros(4), [-0.06, -0.02, 0.02, 0.06], heights])), (20, 310))
    at(run(scene.recording)[0], (20, 310), 8)
    for azimuths in ((20, 310), (160, 230)):
        found, tracks = run(scene.recording, azimuths=azimuths)
        assert tuple(talker.azimuth_deg for talker in found.talkers) == azimuths
        assert sdr_gains_db(scene, tracks).min() > 10


@BOTH
def test_a_spurious_label_or_one_talker_too_many_costs_the_real_ones_little(array):
    scene = conversation(array)
    clean = sdr_gains_db(scene, run(scene.recording)[1])
    guide = (*(Turn(str(talker), *turns[0]) for talker, turns in enumerate(scene.turns)), Turn("cough", 1.0, 1.6))
    assert (sdr_gains_db(scene, run(replace(scene.recording, guide=guide))[1]) > clean - 3).all()
    found, tracks = run(scene.recording, talkers=4)
    assert (sdr_gains_db(scene, tracks) > clean - 3).all()
    assert all((talker.azimuth_deg is None) == (not talker.segments) for talker in found.talkers)


def test_a_guided_talker_who_changes_seats_keeps_one_track_and_their_main_direction():
    scene = scripted("b-format", (40, 160, 280), ((0, 0.3, 4), (1, 4.5, 7), (2, 7.5, 9.5)), seconds=10)
    found, tracks = run(replace(scene.recording, guide=(Turn("a", 0.3, 4), Turn("b", 4.5, 7), Turn("a", 7.5, 9.5))))
    at(found, (40, 160))
    assert not found.unassigned
    assert energy(tracks[0], 7.5, 9.5) > 0.4 * energy(scene.voices[2], 7.5, 9.5)


def test_a_weak_talker_under_five_others_is_not_gated_away():
    scene = overlapped("triangle", (30, 90, 150, 210, 270, 330), seconds=9.0, gains_db=(0, 0, -6, 0, 0, 0))
    found, _ = run(scene.recording)
    weak = found.talkers[at(found, scene.azimuths_deg, 10)[2]]
    assert sum(end - start for start, end in weak.segments) > 7.5
