import numpy as np
import pytest
import soxr

from dsp.describe.speech_detector import speech_log_odds
from dsp.separation import BASE_RATE
from scripts.speech_detector.corpus import whispered
from tests.scenes import tune, typing, voice


@pytest.mark.parametrize("talker", range(3))
def test_voices_are_speech_also_when_high_or_whispered(talker):
    said = voice(talker, 4)
    for samples in (said, soxr.resample(said, 1.3, 1), whispered(said, np.random.default_rng(0))):
        assert np.median(speech_log_odds([samples], BASE_RATE)) > 2


def test_a_tune_typing_and_noise_are_not():
    for samples in (tune(4), typing(4), np.random.default_rng(0).standard_normal(4 * BASE_RATE, np.float32)):
        assert np.median(speech_log_odds([samples], BASE_RATE)) < -1


def test_level_and_rate_change_nothing():
    said = voice(0, 3)
    odds = speech_log_odds([said], BASE_RATE)
    np.testing.assert_allclose(speech_log_odds([1e-4 * said], BASE_RATE), odds, atol=0.01)
    np.testing.assert_allclose(speech_log_odds([soxr.resample(said, 1, 3)], 3 * BASE_RATE), odds, atol=0.5)
