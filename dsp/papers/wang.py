"""Wang, Sanei and Chambers, "Penalty function-based joint diagonalization approach for convolutive
blind separation of nonstationary sources".

At each frequency a demixer W minimises Σₖ‖off(W Rₖ Wᴴ)‖² + λ‖W Wᴴ - I‖² over the covariances Rₖ of
short stretches of the whitened inputs. The penalty keeps W from the trivial answer, zero.
"""

import numpy as np

from dsp.catalog import DEMIXED_TALKERS, check_demixable
from dsp.options import Options
from dsp.papers.primitives.bearings import TINY, power
from dsp.papers.primitives.blocks import bin_groups
from dsp.papers.primitives.mixing_vectors import whitened
from dsp.papers.primitives.permutations import aligned_orders, reordered
from dsp.papers.primitives.whole import Mixture, separate_whole
from dsp.progress import Progress
from dsp.separation import Recording, Separation, Tracks

# Speech is steady for about a syllable. Long recordings get longer stretches rather than more of them.
_STRETCH_FRAMES, _MOST_STRETCHES = 4, 400
_PENALTY = 0.3
_FIRST_STEP, _GROW, _SHRINK = 0.2, 1.3, 0.4
_DEMIXING_SHARE = 0.8
_MOST_OUTPUTS = max(DEMIXED_TALKERS.values())


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    return separate_whole(recording, tracks, options, progress, _unmix)


def _unmix(mixture: Mixture, options: Options, progress: Progress) -> np.ndarray:
    """Each talker as the pressure channel heard it, shaped (talkers, bins, frames)."""
    inputs, pressure, hertz, talkers = mixture
    check_demixable(options, talkers)
    iterations = options.parameter("iterations")
    voices = np.empty((len(pressure), talkers, pressure.shape[1]), np.complex64)
    for group in bin_groups(*pressure.shape):
        white = whitened(inputs[:, group].swapaxes(0, 1))[:, -_MOST_OUTPUTS:]
        outputs = diagonaliser(_stretch_covariances(white), iterations) @ white
        # The fit of the outputs to the pressure settles each one's level and phase.
        gains = pressure[group, None] @ outputs.conj().mT @ np.linalg.pinv(outputs @ outputs.conj().mT, hermitian=True)
        outputs *= gains.mT
        # Spare outputs collect reverberation and noise.
        voices[group] = reordered(outputs, np.argsort(power(outputs).sum(axis=-1))[:, -talkers:])
        progress(_DEMIXING_SHARE * group.stop / len(pressure))
    shares = power(voices)
    shares /= shares.sum(axis=1, keepdims=True) + TINY
    return reordered(voices, aligned_orders(shares, hertz)).swapaxes(0, 1)


def diagonaliser(covariances: np.ndarray, iterations: int) -> np.ndarray:
    """Demixers (bins, n, n) for covariances (bins, stretches, n, n), by gradient descent with a step for each bin."""
    bins, _, size, _ = covariances.shape
    # The cost sees the stretches only through these sums of products, so a round costs the same at any length.
    flat = covariances.reshape(bins, -1, size * size).astype(complex)
    products = flat.mT @ flat.conj()
    products /= np.trace(products, axis1=1, axis2=2).real[:, None, None] + TINY

    demixers = np.tile(np.eye(size, dtype=complex), (bins, 1, 1))
    costs, slopes = _cost_and_slope(demixers, products)
    steps = np.full((bins, 1, 1), _FIRST_STEP)
    for _ in range(iterations):
        tried = demixers - steps * slopes
        tried_costs, tried_slopes = _cost_and_slope(tried, products)
        better = tried_costs < costs
        demixers[better], costs[better], slopes[better] = tried[better], tried_costs[better], tried_slopes[better]
        steps *= np.where(better, _GROW, _SHRINK)[:, None, None]
    return demixers.astype(np.complex64)


def _cost_and_slope(demixers: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bins, size, _ = demixers.shape
    # Row (i, j) of the Kronecker product picks entry (i, j) of W R Wᴴ from a flattened R.
    pickers = demixers[:, :, None, :, None] * demixers.conj()[:, None, :, None, :]
    pickers *= 1 - np.eye(size)[..., None, None]
    pulls = (pickers.reshape(bins, size * size, -1) @ products).reshape(pickers.shape)
    skew = demixers @ demixers.conj().mT - np.eye(size)
    costs = (pulls * pickers.conj()).real.sum(axis=(1, 2, 3, 4)) + _PENALTY * power(skew).sum(axis=(1, 2))
    return costs, 2 * (np.einsum("fijab,fjb->fia", pulls, demixers) + _PENALTY * skew @ demixers)


def _stretch_covariances(white: np.ndarray) -> np.ndarray:
    """Covariances (bins, stretches, n, n), scaled so that loud stretches do not drown the rest."""
    bins, size, frames = white.shape
    length = min(max(_STRETCH_FRAMES, frames // _MOST_STRETCHES), frames)
    stretches = white[..., : frames // length * length].reshape(bins, size, -1, length).swapaxes(1, 2)
    stretches = stretches / (power(stretches).sum(axis=(2, 3), keepdims=True) + TINY) ** 0.25
    return stretches @ stretches.conj().mT
