import numpy as np
import pytest
from scipy import optimize, special

from dsp.papers import chen, gunel, shujau
from dsp.papers.primitives.blocks import paper_stft
from dsp.papers.primitives.von_mises import beam_concentration
from tests.scenes import overlapped


def algorithm_1(spectra, azimuths_deg, iterations, beta_deg):
    """The paper's algorithm at one frequency, equation by equation."""
    pressure, gy, _, gx = spectra.astype(complex)
    theta = np.arctan2((pressure.conj() * gy).real, (pressure.conj() * gx).real)
    x = np.array([gx, gy]) / np.linalg.norm([gx, gy], axis=0)
    values, vectors = np.linalg.eigh(x @ x.conj().T)
    x = (vectors / np.sqrt(values)).conj().T @ x
    x /= np.linalg.norm(x, axis=0)

    count = len(azimuths_deg)
    mu, kappa = np.radians(azimuths_deg)[:, None], np.full((count, 1), 1 / (1 - np.cos(np.radians(15))))
    psi, mixing = np.full((count, 1), 1 / count), np.ones((count, len(theta)))
    for _ in range(iterations):
        omega = (np.cos(theta - mu) > np.cos(np.radians(beta_deg or 180))).any(axis=0)
        direction = np.where(omega, np.exp(kappa * np.cos(theta - mu)) / (2 * np.pi * special.i0(kappa)), 1 / count)
        nu = psi * direction * mixing
        nu /= nu.sum(axis=0)
        for i in range(count):
            a = np.linalg.eigh((nu[i] * x) @ x.conj().T)[1][:, -1:]
            distance = np.linalg.norm(x - a @ (a.conj().T @ x), axis=0) ** 2
            gamma2 = np.average(distance, weights=nu[i])
            mixing[i] = np.exp(-distance / gamma2) / (np.pi * gamma2)
            mu[i] = np.arctan2((nu[i] * omega) @ np.sin(theta), (nu[i] * omega) @ np.cos(theta))
            length = np.average(np.cos(theta - mu[i]), weights=nu[i] * omega)
            kappa[i] = optimize.brentq(lambda k, r: special.i1e(k) / special.i0e(k) - r, 0, 1e4, args=(length,))
            psi[i] = nu[i].mean()
    return nu


def plane_waves(azimuths_deg):
    """AmbiX spectra of one bin, with a frame for each azimuth."""
    angles = np.radians(azimuths_deg)
    return (np.array([1 + 0 * angles, np.sin(angles), 0 * angles, np.cos(angles)]) * (1 - 2j))[:, None]


@pytest.mark.parametrize("beta_deg", [30, None])
@pytest.mark.parametrize("iterations", [1, 2, 5])
def test_chen_is_the_papers_algorithm(iterations, beta_deg):
    scene = overlapped("b-format", (350, 60, 160))
    spectra = paper_stft(scene.rate, 1024).analyse(scene.recording.signal, 10, 200)[:, [30, 77, 200]]
    azimuths = np.array(scene.azimuths_deg)
    masks = chen.masks(spectra, azimuths, iterations=iterations, beamwidth_deg=30, reliable_deg=beta_deg)
    for index in range(3):
        expected = algorithm_1(spectra[:, index], azimuths, iterations, beta_deg)
        np.testing.assert_allclose(masks[:, index], expected, atol=2e-3)


def test_shujau_measures_angles_the_short_way_round():
    masks = shujau.masks(plane_waves([350, 54, 56, 230, 240]), np.array([10, 100]), reliable_deg=None)
    assert masks[:, 0].tolist() == [[1, 1, 0, 0, 1], [0, 0, 1, 1, 0]]


@pytest.mark.parametrize("method", [gunel, shujau])
def test_the_reliability_rule_shares_out_only_the_bins_far_from_everyone(method):
    spectra, azimuths = plane_waves([341, 339, 129, 131]), np.array([10, 100])
    plain, ruled = (method.masks(spectra, azimuths, reliable_deg=beta)[:, 0] for beta in (None, 30))
    assert np.array_equal(ruled[:, [0, 2]], plain[:, [0, 2]])
    assert np.all(ruled[:, [1, 3]] == 0.5)
    assert np.all(plain != 0.5)


def test_gunel_recovers_each_talkers_beamwidth():
    rng, wanted = np.random.default_rng(0), beam_concentration([30, 80])
    angles = rng.vonmises(np.radians([[170], [260], [0]]), np.append(wanted, 0)[:, None], (3, 20_000))
    fitted = gunel.fit_concentrations(np.exp(1j * angles), np.ones(angles.shape), np.array([170, 260]))
    np.testing.assert_allclose(fitted, wanted)
