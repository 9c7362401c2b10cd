"""The von Mises distribution of directions, and the reliability rule on top of it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

# Capped, so that a few bins which happen to agree cannot shut out all others.
_CONCENTRATIONS = np.append(0, np.geomspace(1e-2, 1e3, 400))
_RESULTANTS = special.i1e(_CONCENTRATIONS) / special.i0e(_CONCENTRATIONS)


def beam_concentration(beamwidth_deg: ArrayLike) -> np.ndarray:
    """Chen's (12)."""
    return 1 / (1 - np.cos(np.radians(beamwidth_deg) / 2))


def fitted_concentration(resultant: np.ndarray) -> np.ndarray:
    """Chen's A⁻¹ in (23): the concentration whose bearings have a mean of this length."""
    return np.interp(resultant, _RESULTANTS, _CONCENTRATIONS)


def log_scale(concentration: np.ndarray) -> np.ndarray:
    """The log of the denominator of Chen's (10)."""
    return np.log(2 * np.pi * special.i0e(concentration)) + concentration


def reliable(cosines: np.ndarray, within_deg: float, *, axis: int = 0) -> np.ndarray:
    """Chen's (26): whether a bin points near any talker. `cosines` has the talkers along `axis`."""
    return cosines.max(axis=axis, keepdims=True) > np.float32(np.cos(np.radians(within_deg)))


def even_where_unreliable(masks: np.ndarray, cosines: np.ndarray, within_deg: float | None) -> np.ndarray:
    """Chen's (27) for a method with no other cue: all talkers share an unreliable bin. None turns the rule off."""
    return masks if within_deg is None else np.where(reliable(cosines, within_deg), masks, 1 / len(masks))
