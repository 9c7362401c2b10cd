import numpy as np
import pytest
import soxr

from dsp.delays import find_delay
from dsp.views import Shifted
from tests.scenes import conversation, mono, overlapped, voice


@pytest.mark.parametrize("delay", [0, 3, 200, 257, -40, 16000, -16000])
def test_finds_the_direct_sound_among_other_talkers_in_a_live_room(delay):
    scene = overlapped("b-format", (40, 160, 280), seconds=6.0, t60_s=0.7, snr_db=15)
    for dry in scene.voices:
        assert find_delay(Shifted(mono(-dry), -delay, len(dry)), mono(scene.mixture[0])) == delay


@pytest.mark.parametrize(("before_s", "ahead_s"), [(1.5, 0), (0, 1.5), (95.2, 0), (0, 50), (40, 70)])
def test_a_reference_is_found_anywhere(before_s, ahead_s):
    """Other people talk for `before_s` in the recording and for `ahead_s` in the reference."""
    scene = overlapped("b-format", (40, 160, 280), seconds=6.0, t60_s=0.7, snr_db=15)
    level = scene.mixture[0].std() / voice(3, 6).std()
    mixture = np.r_[level * voice(3, before_s), scene.mixture[0]]
    reference = np.r_[0.5 * voice(4, ahead_s), scene.voices[1]]
    assert find_delay(mono(reference), mono(mixture)) == round(16000 * (before_s - ahead_s))


def test_a_telephone_band_reference_lines_up():
    scene = conversation()
    narrow = soxr.resample(soxr.resample(scene.voices[1], 16000, 8000), 8000, 16000)
    assert find_delay(mono(narrow[5000:]), mono(scene.mixture[0])) == 5000


def test_a_louder_reflection_does_not_hide_the_direct_sound():
    said = voice(0, 4)
    heard = np.pad(said, (50, 400)) + 1.2 * np.pad(said, (450, 0))
    assert find_delay(mono(said), mono(heard)) == 50


@pytest.mark.parametrize("reference", [voice(2, 4), np.zeros(64000), np.zeros(0)])
def test_what_is_not_in_the_recording_has_no_delay(reference):
    assert find_delay(mono(reference), mono(overlapped().mixture[0])) is None
