import numpy as np
from scipy import stats

from dsp.papers.primitives.gmm import Gmm

MEAN = (0.8, -0.5)
NARROW, WIDE = np.array([[0.02, 0.01], [0.01, 0.03]]), np.array([[1.0, -0.3], [-0.3, 0.6]])


def drawn(rng, mean, covariance, count):
    return rng.multivariate_normal(mean, covariance, count) @ [1, 1j]


def test_training_recovers_a_known_density():
    rng = np.random.default_rng(0)
    points = np.append(drawn(rng, MEAN, NARROW, 14_000), drawn(rng, MEAN, WIDE, 6000))
    narrow, wide = (stats.multivariate_normal(MEAN, c).pdf(np.c_[points.real, points.imag]) for c in (NARROW, WIDE))
    errors = Gmm.trained(points, components=2).log_density(points) - np.log(0.7 * narrow + 0.3 * wide)
    assert np.abs(errors).mean() < 0.03


def test_adaptation_follows_the_points_and_stays_put_without_any():
    rng = np.random.default_rng(0)
    base = Gmm.trained(drawn(rng, MEAN, NARROW, 2000), components=3)
    moved = base.adapted(drawn(rng, (1, 0), NARROW, 2000), rounds=3)
    np.testing.assert_allclose(moved.moments.sum(axis=0)[:3], [1, 1, 0], atol=0.02)
    np.testing.assert_allclose(base.adapted(np.zeros(0, complex), rounds=3).moments, base.moments, rtol=1e-6)
