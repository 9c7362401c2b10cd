"""Zhang, Fu and Xie, "A block-based blind source separation approach with equilateral triangular
microphone array". Numbers in brackets are its equations."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dsp.arrays import Omnis, angle_between, unit_vectors
from dsp.options import Options
from dsp.papers.primitives.bearings import delay_points, pair_phases, power, towards
from dsp.papers.primitives.blocks import paper_stft
from dsp.papers.primitives.gmm import Gmm
from dsp.papers.primitives.histograms import voting_band
from dsp.papers.primitives.masking import Masks, separate_by_masks
from dsp.papers.primitives.posteriors import to_posteriors
from dsp.progress import Progress
from dsp.separation import Recording, Separation, Tracks

_TRAINING_SEED = 0
_TRAINING_FREQUENCIES, _TRAINING_FRAMES = 32, 64
# Base models are trained on direct sound this far above a diffuse field.
_TRAINING_RANGE_DB = (0.0, 30.0)
# A narrower cell holds too little of a talker's spread, so (19) takes in the cells beside it.
_WIDE_CELL_DEG = 20.0
# The quieter bins of each frequency are mostly noise and reverberation.
_LOUD_SHARE = 0.5


class Model(NamedTuple):
    """A mixture over the delay points of sound from `azimuth_deg`."""

    azimuth_deg: float
    gmm: Gmm


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    return separate_by_masks(recording, tracks, options, progress, block_masks(recording, options))


def block_masks(recording: Recording, options: Options) -> Masks:
    """`masks` for this recording's triangle, with its base models trained."""
    array = recording.array
    assert isinstance(array, Omnis)
    return partial(
        masks,
        array=array,
        hertz=paper_stft(recording.rate, options.parameter("frame_samples")).hertz,
        bases=base_models(
            array, count=options.parameter("base_models"), components=options.parameter("gmm_components")
        ),
        cell_deg=360 / options.parameter("direction_cells"),
        rounds=options.parameter("iterations"),
    )


def base_models(array: Omnis, *, count: int, components: int) -> list[Model]:
    """The pre-trained models of evenly spaced directions, from simulated plane waves in a diffuse field."""
    rng = np.random.default_rng(_TRAINING_SEED)
    hertz = np.arange(0.0, 8000)
    hertz = rng.choice(hertz[voting_band(array, hertz)], _TRAINING_FREQUENCIES)
    shape = (len(hertz), 3, _TRAINING_FRAMES)
    models = []
    for azimuth in np.arange(count) * 360 / count:
        field = np.linalg.cholesky(array.diffuse(hertz)) @ (rng.normal(size=shape) + 1j * rng.normal(size=shape))
        gains = 2**0.5 * 10 ** (rng.uniform(*_TRAINING_RANGE_DB, (len(hertz), 1, _TRAINING_FRAMES)) / 20)
        heard = gains * array.steering(hertz, unit_vectors([azimuth]))[0, ..., None] + field
        points = delay_points(pair_phases(heard.swapaxes(0, 1)), array, hertz, near_deg=azimuth)
        models.append(Model(azimuth, Gmm.trained(points.ravel(), components=components)))
    return models


def masks(
    spectra: np.ndarray,
    azimuths_deg: np.ndarray,
    *,
    array: Omnis,
    hertz: np.ndarray,
    bases: Sequence[Model],
    cell_deg: float,
    rounds: int,
) -> np.ndarray:
    """Adapt the nearest base model to each talker of one block, and give binary masks (talkers, bins, frames)."""
    phases = pair_phases(spectra)
    points = training_points(spectra, phases, array, hertz)
    models = []
    for azimuth in azimuths_deg:
        base = min(bases, key=lambda model: float(angle_between(model.azimuth_deg, azimuth)))
        models.append(Model(azimuth, base.gmm.adapted(_reliable(points, azimuth, cell_deg), rounds=rounds)))
    return bayes_masks(phases, models, array, hertz)


def training_points(spectra: np.ndarray, phases: np.ndarray, array: Omnis, hertz: np.ndarray) -> np.ndarray:
    """The delay points worth learning from: those of the louder bins, below the frequency where phases wrap."""
    band = voting_band(array, hertz)
    levels = power(spectra[:, band]).sum(axis=0)
    loud = levels > np.quantile(levels, 1 - _LOUD_SHARE, axis=1, keepdims=True)
    return delay_points(phases[:, band], array, hertz[band])[loud]


def bayes_masks(phases: np.ndarray, models: Sequence[Model], array: Omnis, hertz: np.ndarray) -> np.ndarray:
    """(20) and (21): a bin is a talker's where its model is likelier than all the others together."""
    scores = [gmm.log_density(delay_points(phases, array, hertz, near_deg=azimuth)) for azimuth, gmm in models]
    return to_posteriors(np.array(scores), axis=0) > 0.5


def _reliable(points: np.ndarray, azimuth_deg: float, cell_deg: float) -> np.ndarray:
    """(18) or else (19), with the cell centred on the talker."""
    off_deg = np.abs(np.angle(points * towards(azimuth_deg).conj(), deg=True))
    cells = 1 if cell_deg >= _WIDE_CELL_DEG else 3
    return points[off_deg <= cells * cell_deg / 2]
