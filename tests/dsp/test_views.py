from itertools import pairwise

import numpy as np
import pytest
import soxr

from dsp.views import Shifted, resampled
from tests.scenes import mono


@pytest.mark.parametrize(("rate", "new_rate"), [(48000, 16000), (44100, 16000), (8000, 16000), (16000, 10000)])
def test_resampled_pieces_join_into_the_whole(rate, new_rate):
    samples = np.pad(np.random.default_rng(0).standard_normal(rate - 600, np.float32), 300)
    view = resampled(mono(samples), rate, new_rate)
    pieces = [view.read(start, stop)[0] for start, stop in pairwise([-5, 1, 777, 5003, new_rate + 9])]
    assert view.length == new_rate
    np.testing.assert_allclose(
        np.concatenate(pieces), np.pad(soxr.resample(samples, rate, new_rate), (5, 9)), atol=1e-4
    )


@pytest.mark.parametrize(("shift", "expected"), [(2, [0, 0, 0, 1, 2, 0]), (-3, [0, 4, 5, 0, 0, 0])])
def test_shifted_is_silent_outside_its_length(shift, expected):
    assert Shifted(mono([1, 2, 3, 4, 5]), shift, 4).read(-1, 5).tolist() == [expected]
