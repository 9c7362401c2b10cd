import numpy as np
import pytest

from dsp.arrays import Omnis, unit_vectors
from dsp.errors import InputError
from tests.recordings import CORNERS, canonical, codes, converted, encoded, error_db
from tests.scenes import conversation, overlapped, voice

ROOMS = {
    "an office": {"azimuths": (70, 200)},
    "a hall": {"azimuths": (120, 240, 330), "t60_s": 1.0},
    "a noisy room": {"azimuths": (45, 280), "snr_db": 10, "t60_s": 0.4},
    "raised talkers": {"azimuths": (60, 160, 270), "elevation_deg": 20},
    "the open air": {"azimuths": (100, 230), "t60_s": 0, "snr_db": None},
}


@pytest.mark.parametrize("room", ROOMS)
@pytest.mark.parametrize("layout", ["ambix", "fuma", "n3d", "a-format"])
def test_the_sound_tells_the_convention(tmp_path, room, layout):
    content = encoded(converted(overlapped("b-format", **ROOMS[room]).mixture, layout) / 2)
    found = canonical(tmp_path, content)[0].input
    assert (found.format, found.format_from) == (layout, "sound")
    assert canonical(tmp_path, content, format=layout)[0].notices == ()


def test_hum_a_fan_and_long_silence_do_not_sway_it(tmp_path):
    speech = converted(overlapped("b-format", (70, 200)).mixture, "fuma")
    samples = np.pad(speech, ((0, 0), (30 * 16000, 10 * 16000))) / 2
    samples[3] += 0.2 * np.sin(2 * np.pi * 50 * np.arange(samples.shape[1]) / 16000)
    samples += np.outer([1, 0.1, 1, 0], np.random.default_rng(0).normal(0, 0.003, samples.shape[1]))
    assert canonical(tmp_path, encoded(samples))[0].input.format == "fuma"


def test_three_coincident_channels_are_horizontal_fuma(tmp_path):
    wxy = converted(overlapped("b-format", (70, 200)).mixture, "fuma")[:3]
    assert canonical(tmp_path, encoded(wxy))[0].input.format == "fuma"


SQUARE = Omnis(0.032 * unit_vectors([45, 135, 225, 315]))
HISS = np.random.default_rng(0).normal(0, 1e-3, (6, 64000))
UNDECIDED = {
    "a tetrahedron of omnis": (lambda: overlapped(Omnis(0.02 * CORNERS)).mixture, "omnidirectional"),
    "a ring of omnis": (lambda: overlapped(Omnis(0.05 * unit_vectors([0, 90, 180, 270]))).mixture, "mic_positions"),
    "a microphone for each talker": (lambda: 0.3 * np.stack([voice(talker, 4) for talker in range(4)]), "set format"),
    "a device's six channels": (lambda: np.tile(overlapped(SQUARE).mixture, (2, 1))[1:7] + HISS, "respeaker-usb-4"),
    "three channels of AmbiX": (lambda: overlapped("b-format").mixture[[0, 1, 3]], "W, Y, X"),
}


@pytest.mark.parametrize("case", UNDECIDED)
def test_what_is_no_known_layout_is_refused_with_the_remedy(tmp_path, case):
    samples, words = UNDECIDED[case]
    with pytest.raises(InputError, match=words) as refusal:
        canonical(tmp_path, encoded(samples()))
    assert refusal.value.code == "ambiguous_format"


@pytest.mark.parametrize("azimuths", [(85, 275), (50, 230)])
def test_ambix_that_could_be_in_an_unusual_order_gets_no_warning(tmp_path, azimuths):
    """W Y Z X with talkers left and right sounds just like W X Y Z with talkers ahead and behind."""
    loaded, _ = canonical(tmp_path, encoded(overlapped("b-format", azimuths).mixture))
    assert (loaded.input.format, loaded.notices) == ("ambix", ())


def test_fumas_order_at_ambix_levels_is_put_right_with_a_warning(tmp_path):
    ambix = overlapped("b-format", (70, 260)).mixture
    loaded, samples = canonical(tmp_path, encoded(ambix[[0, 0, 0, 3, 1, 2]]), channels="3-6")
    assert (loaded.input.channels_used, codes(loaded.notices)) == ([3, 5, 6, 4], ["format_uncertain"])
    assert "format ambix with channels 3,5,6,4" in loaded.notices[0].message
    assert error_db(samples, ambix) < -80


@pytest.mark.parametrize("room", [*ROOMS.values(), {"elevation_deg": 40}], ids=[*ROOMS, "talkers far above"])
def test_the_default_side_stands_when_it_is_right(tmp_path, room):
    loaded, _ = canonical(tmp_path, encoded(overlapped("triangle", **room).mixture * [[1], [0.7], [0.9]]))
    found = loaded.input
    assert (found.format, found.side_cm, found.side_from, loaded.notices) == ("triangle", 4, "default", ())


@pytest.mark.parametrize("side_cm", [2, 6, 10, 20])
def test_another_side_is_measured_and_reported(tmp_path, side_cm):
    content = encoded(conversation(Omnis.triangle(side_cm), seconds=6).mixture)
    loaded, _ = canonical(tmp_path, content)
    assert (loaded.input.side_from, codes(loaded.notices)) == ("sound", ["side_estimated"])
    assert loaded.input.side_cm == pytest.approx(side_cm, rel=0.12)
    assert 100 * loaded.layout.array.distances_m[0, 1] == pytest.approx(loaded.input.side_cm)

    stated, _ = canonical(tmp_path, content, side_cm=4)
    assert (stated.input.side_cm, stated.input.side_from, codes(stated.notices)) == (4, "option", ["side_contradicted"])


def test_microphones_of_unequal_gain_are_matched_to_the_first(tmp_path):
    triangle = overlapped("triangle").mixture
    loaded, samples = canonical(tmp_path, encoded(triangle * [[0.5], [0.3], [0.9]]))
    assert loaded.notices == ()
    assert error_db(samples, 0.5 * triangle) < -35


def test_a_microphone_wired_backwards_is_corrected(tmp_path):
    triangle = overlapped("triangle").mixture
    loaded, samples = canonical(tmp_path, encoded(triangle * [[1], [-1], [1]]))
    assert (loaded.input.format, codes(loaded.notices)) == ("triangle", ["inverted_channel"])
    assert error_db(samples, triangle) < -80


@pytest.mark.parametrize("azimuth", [60, 125, 300])
@pytest.mark.parametrize("hiss", [1e-5, 1e-3, 5e-3])
def test_hiss_on_one_dry_talker_is_not_taken_for_spacing(tmp_path, azimuth, hiss):
    dry = overlapped("b-format", (azimuth,), t60_s=0, snr_db=None, elevation_deg=15).mixture
    content = encoded(dry + np.random.default_rng(0).normal(0, hiss, dry.shape))
    assert canonical(tmp_path, content, format="ambix")[0].notices == ()


def test_three_microphones_in_a_row_are_not_silently_a_triangle(tmp_path):
    row = [(0, -0.04, 0), (0, 0, 0), (0, 0.04, 0)]
    content = encoded(overlapped(Omnis(np.array(row))).mixture)
    assert codes(canonical(tmp_path, content)[0].notices) == ["format_contradicted"]
    assert codes(canonical(tmp_path, content, mic_positions=row)[0].notices) == ["linear_array"]


def test_an_array_gets_its_positions_as_it_stood(tmp_path):
    ring = 0.04 * unit_vectors(np.arange(0, 360, 60))
    content = encoded(overlapped(Omnis(ring)).mixture)
    loaded, samples = canonical(tmp_path, content, mic_positions=ring.tolist(), orientation="upside-down")
    assert (loaded.input.format, len(samples), loaded.notices) == ("array", 6, ())
    np.testing.assert_allclose(loaded.layout.array.positions_m, ring * [1, -1, -1])
