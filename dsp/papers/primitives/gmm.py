"""Gaussian mixtures over points of the plane, which are held as complex numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dsp.papers.primitives.posteriors import to_posteriors

# Keeps a component that has collapsed onto a line invertible.
_LEAST_VARIANCE = 1e-4
# In adaptation the old model counts as this many points, so a component that gets none stays as it was.
_RELEVANCE = 16.0


@dataclass(frozen=True)
class Gmm:
    """`moments` (components, 6) are each component's share of the sums of 1, x, y, x², xy and y²."""

    moments: np.ndarray

    @classmethod
    def trained(cls, points: np.ndarray, *, components: int, rounds: int = 20) -> Self:
        """Fit from rings of equal count around the points' median."""
        middle = complex(np.median(points.real), np.median(points.imag))
        features = _features(points[np.argsort(np.abs(points - middle))])
        moments = np.array([ring.sum(axis=1) for ring in np.array_split(features, components, axis=1)])
        return cls(moments / len(points)).adapted(points, rounds=rounds)

    def adapted(self, points: np.ndarray, *, rounds: int) -> Self:
        """This model after `rounds` of EM on `points`."""
        features, model = _features(points), self
        for _ in range(rounds):
            sums = to_posteriors(model._weights() @ features, axis=0) @ features.T
            model = type(self)((sums + _RELEVANCE * self.moments) / (len(points) + _RELEVANCE))
        return model

    def log_density(self, points: np.ndarray) -> np.ndarray:
        scores = self._weights() @ _features(points.ravel())
        best = scores.max(axis=0)
        # The best component's posterior is its density over the mixture's.
        return (best - np.log(to_posteriors(scores, axis=0).max(axis=0))).reshape(points.shape)

    def _weights(self) -> np.ndarray:
        """What multiplies the features to give each component's weighted log-density."""
        share = self.moments[:, 0].astype(float)
        x, y, xx, xy, yy = self.moments[:, 1:].T / share
        xx, xy, yy = xx - x * x + _LEAST_VARIANCE, xy - x * y, yy - y * y + _LEAST_VARIANCE
        determinant = xx * yy - xy * xy
        a, b, c = yy / determinant, -xy / determinant, xx / determinant
        along_x, along_y = a * x + b * y, b * x + c * y
        constant = np.log(share / (2 * np.pi * np.sqrt(determinant))) - (x * along_x + y * along_y) / 2
        return np.stack([constant, along_x, along_y, -a / 2, -b, -c / 2], axis=1).astype(np.float32)


def _features(points: np.ndarray) -> np.ndarray:
    x, y = points.real, points.imag
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], dtype=np.float32)
