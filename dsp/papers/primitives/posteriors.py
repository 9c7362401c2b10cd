"""From log-likelihoods to shares."""

import numpy as np

# Lower exponents would give subnormal float32 values, which processors handle very slowly.
_LOWEST = np.float32(-30)


def to_posteriors(scores: np.ndarray, *, axis: int) -> np.ndarray:
    """The softmax of `scores`, computed in their place."""
    scores -= scores.max(axis=axis, keepdims=True)
    np.exp(np.maximum(scores, _LOWEST, out=scores), out=scores)
    scores *= 1 / scores.sum(axis=axis, keepdims=True)
    return scores
