"""A voice repeats a few spectral patterns; what leaks in from other voices does not fit them."""

import numpy as np

_BASES = 16
# The bases may not fill a talker's pauses: those are what dereverberation learns from.
_MOST_RAISED = 3


def drawn_to_nmf(powers: np.ndarray, rounds: int) -> np.ndarray:
    """`powers` (sources, frames, bins) moved halfway, in decibels, to a non-negative factorisation of themselves."""
    amplitudes = np.sqrt(powers)
    sources, frames, bins = powers.shape
    generator = np.random.default_rng(0)
    activations = generator.random((sources, frames, _BASES), np.float32) + 0.5
    bases = generator.random((sources, _BASES, bins), np.float32) + 0.5
    for amplitude, activation, basis in zip(amplitudes, activations, bases, strict=True):
        for _ in range(rounds):
            activation *= (amplitude / (activation @ basis)) @ basis.T / basis.sum(axis=1)
            basis *= activation.T @ (amplitude / (activation @ basis)) / activation.sum(axis=0)[:, None]
    return amplitudes * np.minimum(activations @ bases, _MOST_RAISED * amplitudes)
