import numpy as np
import pytest

from dsp.separate.blocks import spatial_stft
from dsp.separate.mono_wpe import dereverberate_voice
from tests.recordings import error_db
from tests.scenes import mono, overlapped


def dereverberated(voice):
    stft = spatial_stft(16000)
    spectra = stft.analyse_by_frame(mono(voice), 0, stft.frame_count(len(voice)))[0]
    dereverberate_voice(spectra)
    return stft.synthesise(spectra.T)[-stft.first_sample(0) :][: len(voice)]


@pytest.fixture(scope="module")
def voice():
    return overlapped(seconds=8.0).voices[0].astype(np.float32)


def test_an_echo_is_taken_out(voice):
    echoed = voice + 0.3 * np.pad(voice, (900, 0))[: len(voice)]
    assert error_db(dereverberated(echoed), voice) < error_db(echoed, voice) - 4


def test_a_dry_voice_and_silence_stay_as_they_are(voice):
    assert error_db(dereverberated(voice), voice) < -18
    assert not dereverberated(0 * voice).any()
