import numpy as np
import pytest

from dsp.read.mono import read_mono
from tests.recordings import encoded, error_db, saved

TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(48000) / 16000)


@pytest.mark.parametrize("samples", [TONE, [0 * TONE, TONE], [TONE, -TONE / 2]], ids=["mono", "one-sided", "opposed"])
def test_the_start_of_the_loudest_channel_comes_at_16_khz(tmp_path, samples):
    [path] = saved(tmp_path, encoded(samples, 44100, "FLAC"))
    mono = read_mono(path, "anna.flac", seconds=2)
    assert (mono.shape, mono.dtype) == ((32000,), np.float32)
    assert error_db(mono[200:-200], TONE[200:31800]) < -60
