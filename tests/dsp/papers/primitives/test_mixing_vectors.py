import numpy as np
import pytest

from dsp.papers.primitives.mixing_vectors import fit_lines, outer_features


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_the_features_give_the_density_around_the_principal_line(channels):
    rng = np.random.default_rng(channels)
    x = rng.normal(size=(channels, 50)) + 1j * rng.normal(size=(channels, 50)) + 2j ** np.arange(channels)[:, None]
    x /= np.linalg.norm(x, axis=0)
    posteriors = rng.random(50)
    line = np.linalg.eigh((posteriors * x) @ x.conj().T)[1][:, -1:]
    distances = np.linalg.norm(x - line @ (line.conj().T @ x), axis=0) ** 2
    variance = np.average(distances, weights=posteriors) / (channels - 1)
    expected = -distances / variance - (channels - 1) * np.log(np.pi * variance)

    features = outer_features(x)
    np.testing.assert_allclose(fit_lines(features @ posteriors) @ features, expected, atol=1e-4)
