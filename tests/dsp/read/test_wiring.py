"""Channels that are empty, broken, out of step or in the wrong order."""

import re

import numpy as np
import pytest
import soxr

from benchmarks.rooms import Room, Seat
from benchmarks.scenes import Utterance, render
from dsp.arrays import Omnis
from dsp.devices import DEVICES
from dsp.errors import InputError
from tests.recordings import canonical, codes, encoded, error_db
from tests.scenes import conversation, voice

AMBIX = conversation("b-format", (70, 200, 300), seconds=6.0).mixture
TRIANGLE = conversation("triangle", seconds=6.0).mixture
SQUARE, RING = (
    conversation(Omnis(np.array(DEVICES[name].mic_positions)), (20, 160, 255), seconds=6.0).mixture
    for name in ("respeaker-usb-4", "matrix-creator")
)
NOISE = np.random.default_rng(0).normal(0, TRIANGLE.std(), (5, TRIANGLE.shape[1]))
EMPTY = 1e-3 * NOISE


def changed(samples, channel, new):
    return np.r_[samples[:channel], [new], samples[channel + 1 :]]


def late(samples, channel, by=0, ppm=0):
    fine = soxr.resample(samples[channel], 1, 16)
    places = 16 * (np.arange(samples.shape[1]) * (1 - ppm / 1e6) - by)
    return changed(samples, channel, np.interp(places, np.arange(len(fine)), fine, left=0))


def monos(samples):
    return {f"take_{number}.wav": encoded(channel) for number, channel in enumerate(samples, 1)}


def floats(samples):
    return encoded(samples, subtype="FLOAT")


UNPLUGGED = {
    "a triangle and a silent fourth": (np.r_[TRIANGLE, 0 * EMPTY[:1]], {}, [1, 2, 3], ["dead_channel"]),
    "a triangle and a hissing first": (np.r_[0.3 * NOISE[:1], TRIANGLE], {}, [2, 3, 4], ["dead_channel"]),
    "a stated triangle": (np.r_[TRIANGLE[:1], EMPTY[:1], TRIANGLE[1:]], {"format": "triangle"}, [1, 3, 4], []),
    "a triangle on eight inputs": (np.r_[EMPTY, TRIANGLE], {}, [6, 7, 8], []),
    "AmbiX on six inputs": (np.r_[EMPTY[:2], AMBIX], {}, [3, 4, 5, 6], []),
    "AmbiX without Z on eight": (np.r_[AMBIX * [[1], [1], [0], [1]], EMPTY[:4]], {"format": "ambix"}, [1, 2, 3, 4], []),
    "an array on six": (
        np.r_[SQUARE, EMPTY[:2]],
        {"mic_positions": DEVICES["respeaker-usb-4"].mic_positions},
        [1, 2, 3, 4],
        [],
    ),
}


@pytest.mark.parametrize("case", UNPLUGGED)
def test_unplugged_inputs_are_left_out(tmp_path, case):
    samples, options, used, warnings = UNPLUGGED[case]
    loaded, _ = canonical(tmp_path, encoded(samples), **options)
    assert (loaded.input.channels_used, codes(loaded.notices)) == (used, warnings)
    assert (loaded.input.format == "triangle") == (len(used) == 3)


TURNS_TO_NOISE = np.r_[SQUARE[0, :50_000], 30 * NOISE[0, 50_000:]]
LEFT_OUT = {
    "silent": (floats(changed(SQUARE, 0, EMPTY[0])), "channel 1 is silent"),
    "hissing": (floats(changed(SQUARE, 0, NOISE[0])), "channel 1 holds only noise"),
    "turning to loud noise": (floats(changed(SQUARE, 0, TURNS_TO_NOISE)), "channel 1 holds only noise"),
    "late": (monos(late(SQUARE, 0, 800)), "channel 1 ('take_1.wav') is out of step, about 50."),
}


@pytest.mark.parametrize("case", LEFT_OUT)
def test_one_bad_microphone_among_enough_others_is_left_out(tmp_path, case):
    files, words = LEFT_OUT[case]
    loaded, samples = canonical(tmp_path, files, device="respeaker-usb-4")
    [notice] = loaded.notices
    assert words in notice.message
    assert loaded.input.channels_used == [2, 3, 4]
    assert error_db(samples, SQUARE[1:]) < -30
    np.testing.assert_allclose(loaded.layout.array.positions_m, DEVICES["respeaker-usb-4"].mic_positions[1:])


@pytest.mark.parametrize("options", [{}, {"format": "ambix"}])
def test_the_channel_of_b_format_that_turned_to_noise_is_the_one_named(tmp_path, options):
    with pytest.raises(InputError, match=r"^channel 4 holds only noise"):
        canonical(tmp_path, floats(changed(AMBIX, 3, 30 * NOISE[0])), **options)


OUT_OF_STEP = {
    "256 samples": (
        monos(late(TRIANGLE, 1, 256)),
        r"channel 2 \('take_2.wav'\) is out of step, about 1[56]\.\d ms late",
    ),
    "the first, early": (monos(late(TRIANGLE, 0, -3000)), r"channel 1 .* out of step, about 187\.\d ms early"),
    "10 samples": (monos(late(TRIANGLE, 2, 10)), "channel 3 .* out of step"),
    "two seconds": (monos(late(TRIANGLE, 2, 32000)), "channel 3 .* far out of step"),
    "another clock": (monos(late(TRIANGLE, 1, ppm=300)), "channel 2 .* another clock"),
    "merged into one file": (encoded(late(TRIANGLE, 1, 256)), "channel 2 is out of step"),
}


@pytest.mark.parametrize("options", [{}, {"side_cm": 4}])
@pytest.mark.parametrize("case", OUT_OF_STEP)
def test_a_triangle_that_is_out_of_step_is_refused_by_that_name(tmp_path, case, options):
    files, words = OUT_OF_STEP[case]
    with pytest.raises(InputError, match=words):
        canonical(tmp_path, files, **options)


@pytest.mark.parametrize("channel", [0, 1])
def test_mono_files_of_b_format_must_be_in_step_too(tmp_path, channel):
    assert canonical(tmp_path, monos(AMBIX), format="ambix")[0].notices == ()
    with pytest.raises(InputError, match=f"channel {channel + 1} .* out of step, about 16.0 ms late"):
        canonical(tmp_path, monos(late(AMBIX, channel, 256)), format="ambix")


@pytest.mark.parametrize(
    ("samples", "channel", "ppm", "options"),
    [
        (TRIANGLE, 0, 80, {}),
        (TRIANGLE, 1, -80, {"side_cm": 4}),
        (TRIANGLE, 2, 250, {"side_cm": 4}),
        (AMBIX, 0, -80, {"format": "ambix"}),
        (AMBIX, 0, 80, {}),
        (AMBIX, 1, 80, {"format": "ambix"}),
    ],
)
def test_a_mono_file_that_slowly_drifts_is_refused_with_its_clock(tmp_path, samples, channel, ppm, options):
    pace = "faster" if ppm > 0 else "slower"
    with pytest.raises(InputError, match=f"^channel {channel + 1} .* another clock .* ppm {pace}") as refusal:
        canonical(tmp_path, monos(late(samples, channel, ppm=ppm)), **options)
    assert int(re.search(r"(\d+) ppm", str(refusal.value))[1]) == pytest.approx(abs(ppm), rel=0.5)


def test_a_drift_is_followed_across_a_recording_of_which_only_some_seconds_are_heard(tmp_path):
    with pytest.raises(InputError, match=r"^channel 2 .* another clock .* (19|20|21) ppm"):
        canonical(tmp_path, monos(late(np.tile(AMBIX, 8), 1, ppm=20)), format="ambix")


@pytest.mark.parametrize(("side_cm", "options"), [(4, {}), (4, {"side_cm": 4}), (20, {"side_cm": 20})])
def test_a_talker_who_walks_past_is_no_drift(tmp_path, side_cm, options):
    walk = [Utterance(0, 0, voice(0, 8), walk_deg=180)]
    scene = render(
        Omnis.triangle(side_cm), Room(), [Seat(-30)], walk, seconds=8, snr_db=30, rng=np.random.default_rng(0)
    )
    assert canonical(tmp_path, monos(scene.mixture), **options)[0].notices == ()


def test_an_axis_that_hears_a_reflection_best_is_not_late(tmp_path):
    said = voice(0, 6)
    echo = 0.9 * np.roll(said, 12)
    ambix = np.array([[1, 0.3, 0.2, 0.93]]).T * said + np.array([[1, 0.3, -0.8, 0.52]]).T * echo
    assert canonical(tmp_path, monos(ambix / 4), format="ambix")[0].input.channels_used == [1, 2, 3, 4]


def test_swapped_channels_are_put_in_the_order_that_fits(tmp_path):
    loaded, samples = canonical(tmp_path, encoded(RING[[0, 1, 5, 3, 4, 2, 6, 7]]), device="matrix-creator")
    assert codes(loaded.notices) == ["channels_reordered"]
    assert "1,2,6,4,5,3,7,8" in loaded.notices[0].message
    assert error_db(samples, RING) < -30


def test_a_processed_channel_among_the_microphones_is_named_with_the_devices_that_have_one(tmp_path):
    content = encoded(np.r_[[2 * SQUARE.mean(axis=0)], SQUARE, 0 * EMPTY[:1]] / 2)
    positions = DEVICES["respeaker-usb-4"].mic_positions
    [notice] = canonical(tmp_path, content, channels="1-4", mic_positions=positions)[0].notices
    assert notice.message.startswith("channel 1 sounds like a processed mix")
    assert "respeaker-usb-4" in notice.message

    loaded, samples = canonical(tmp_path, content, device="respeaker-usb-4")
    assert (loaded.input.channels_used, loaded.notices, loaded.far_end) == ([2, 3, 4, 5], (), None)
    assert error_db(samples, SQUARE / 2) < -30


def test_positions_that_are_far_too_close_get_a_warning(tmp_path):
    positions = np.array(DEVICES["matrix-creator"].mic_positions) / 2
    [notice] = canonical(tmp_path, encoded(RING), mic_positions=positions.tolist())[0].notices
    assert "times as wide" in notice.message


@pytest.mark.parametrize(
    ("options", "words"), [({}, "set device.*ami"), ({"device": "kinect"}, "takes 4.*matrix-creator")]
)
def test_a_refusal_suggests_the_devices_that_fit(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        canonical(tmp_path, encoded(RING), **options)
