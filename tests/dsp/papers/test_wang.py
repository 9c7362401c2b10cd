import numpy as np
import pytest

from dsp.papers import wang


@pytest.mark.parametrize("size", [2, 3])
def test_wang_undoes_a_known_mixing(size):
    rng = np.random.default_rng(0)
    mixings = np.linalg.qr(rng.normal(size=(20, size, size)) + 1j * rng.normal(size=(20, size, size)))[0]
    powers = rng.exponential(size=(20, 30, 1, size))
    covariances = (mixings[:, None] * powers) @ mixings[:, None].conj().mT
    through = np.sort(np.abs(wang.diagonaliser(covariances, 200) @ mixings), axis=-1)
    np.testing.assert_allclose(through[..., -1], 1, atol=0.01)
    assert through[..., :-1].max() < 0.01
