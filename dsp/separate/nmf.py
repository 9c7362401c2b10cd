"""A voice repeats a few spectral patterns; what leaks in from other voices does not fit them."""

import numpy as np

_PATTERNS = 16
_ROUNDS = 6
# The patterns may not fill a talker's pauses: those are what dereverberation learns from.
_MOST_RAISED = 3


def drawn_to_nmf(powers: np.ndarray) -> np.ndarray:
    """`powers` (sources, frames, bins) moved halfway, in decibels, to a non-negative factorisation of themselves."""
    amplitudes = np.sqrt(powers)
    sources, frames, bins = powers.shape
    generator = np.random.default_rng(0)
    strengths = generator.random((sources, frames, _PATTERNS), np.float32) + 0.5
    patterns = generator.random((sources, _PATTERNS, bins), np.float32) + 0.5
    for amplitude, strength, pattern in zip(amplitudes, strengths, patterns, strict=True):
        for _ in range(_ROUNDS):
            strength *= (amplitude / (strength @ pattern)) @ pattern.T / pattern.sum(axis=1)
            pattern *= strength.T @ (amplitude / (strength @ pattern)) / strength.sum(axis=0)[:, None]
    return amplitudes * np.minimum(strengths @ patterns, _MOST_RAISED * amplitudes)
