import numpy as np
import pytest

from dsp.separate.mono_wpe import dereverberated
from tests.recordings import error_db
from tests.scenes import overlapped


@pytest.fixture(scope="module")
def voice():
    return overlapped(seconds=8.0).voices[0].astype(np.float32)


def test_an_echo_is_taken_out(voice):
    echoed = voice + 0.3 * np.pad(voice, (900, 0))[: len(voice)]
    assert error_db(dereverberated(echoed, 16000), voice) < error_db(echoed, voice) - 4


def test_a_dry_voice_and_silence_stay_as_they_are(voice):
    assert error_db(dereverberated(voice, 16000), voice) < -18
    assert not dereverberated(0 * voice, 16000).any()
