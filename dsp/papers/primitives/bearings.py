"""The direction of each time-frequency bin, as a complex number whose angle is the azimuth."""

import numpy as np

from dsp.arrays import SOUND_SPEED_M_S, MicArray, Omnis, unit_vectors

W, Y, Z, X = range(4)

# Zhang's pairs 13, 21 and 32.
_FIRST, _SECOND = [0, 1, 2], [2, 0, 1]

TINY = np.float32(1e-20)


def unit(values: np.ndarray) -> np.ndarray:
    """Complex values scaled to length one. Zeros stay zero."""
    return values * (1 / (np.abs(values) + TINY))


def power(spectra: np.ndarray) -> np.ndarray:
    return np.square(spectra.real) + np.square(spectra.imag)


def intensity_bearings(spectra: np.ndarray) -> np.ndarray:
    """Chen's (9) on AmbiX spectra, over the whole circle."""
    pressure = spectra[W].conj()
    return unit((pressure * spectra[X]).real + 1j * (pressure * spectra[Y]).real)


def pair_phases(spectra: np.ndarray) -> np.ndarray:
    """The phase differences of Zhang's (7) on a triangle's spectra, one for each pair."""
    return np.angle(spectra[_FIRST] * spectra[_SECOND].conj())


def delay_points(phases: np.ndarray, array: Omnis, hertz: np.ndarray, *, near_deg: float | None = None) -> np.ndarray:
    """Zhang's (14): the three delays as one point of the plane, on the unit circle for a level plane wave.

    Above `aliasing_hz` a phase fits several delays. With `near_deg`, the one nearest to that direction's is taken.
    """
    baselines = (array.positions_m[_FIRST] - array.positions_m[_SECOND])[:, :2] / SOUND_SPEED_M_S
    radians_per_s = 2 * np.pi * np.maximum(hertz, 1).astype(np.float32)[:, None]
    if near_deg is not None:
        expected = (baselines @ unit_vectors(near_deg)[:2]).astype(np.float32)[:, None, None] * radians_per_s
        phases = expected + _closed(phases - expected)
    x, y = np.tensordot(np.linalg.pinv(baselines).astype(np.float32), phases, 1) / radians_per_s
    return x + 1j * y


def _closed(phases: np.ndarray) -> np.ndarray:
    """The smallest three phases, whole turns away from these, that sum to zero as delays around a triangle must."""
    turns = phases / (2 * np.pi)
    turns -= np.rint(turns)
    surplus = np.rint(turns.sum(axis=0))
    leaning = surplus * turns
    turns -= surplus * (leaning == leaning.max(axis=0))
    return 2 * np.pi * turns


def aliasing_hz(array: MicArray) -> float:
    """Above this frequency a bin's phases no longer tell one direction."""
    return SOUND_SPEED_M_S / (2 * array.distances_m.max()) if isinstance(array, Omnis) else np.inf


def bearings(spectra: np.ndarray, array: MicArray, hertz: np.ndarray) -> np.ndarray:
    """Unit bearings shaped (bins, frames), by the paper that goes with the array."""
    if isinstance(array, Omnis):
        return unit(delay_points(pair_phases(spectra), array, hertz))
    return intensity_bearings(spectra)


def towards(azimuths_deg: np.ndarray | float) -> np.ndarray:
    return np.exp(1j * np.radians(azimuths_deg)).astype(np.complex64)


def alignment(bearings: np.ndarray, azimuths_deg: np.ndarray) -> np.ndarray:
    """The cosine between each talker's direction and each bin's, shaped (talkers, bins, frames)."""
    return (bearings * towards(azimuths_deg).conj()[:, None, None]).real
