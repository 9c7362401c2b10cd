"""Zhang's two comparisons. They need each source as the microphones heard it, so no job can choose them."""

from collections.abc import Sequence

import numpy as np

from dsp.arrays import Omnis
from dsp.papers.primitives.bearings import pair_phases, power
from dsp.papers.primitives.gmm import Gmm
from dsp.papers.zhang import Model, bayes_masks, training_points


def unblind_model(
    spectra: np.ndarray, azimuth_deg: float, array: Omnis, hertz: np.ndarray, *, components: int
) -> Model:
    """The model of one known source, trained on the triangle's `spectra` of that source alone."""
    points = training_points(spectra, pair_phases(spectra), array, hertz)
    return Model(azimuth_deg, Gmm.trained(points, components=components))


def unblind_masks(spectra: np.ndarray, models: Sequence[Model], array: Omnis, hertz: np.ndarray) -> np.ndarray:
    """Binary masks (talkers, bins, frames) of a mixture, given the models of exactly those who speak in it."""
    return bayes_masks(pair_phases(spectra), models, array, hertz)


def ideal_binary_masks(sources: np.ndarray) -> np.ndarray:
    """Zhang's (24) on the sources' spectra (talkers, bins, frames): where each is louder than the others together."""
    return power(sources) > power(sources.sum(axis=0) - sources)
