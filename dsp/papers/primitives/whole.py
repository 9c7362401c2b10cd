"""The frame around the methods that fit the whole of a B-format recording at once, without using directions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from dsp.options import Options
from dsp.papers.primitives.bearings import alignment, intensity_bearings, unit
from dsp.papers.primitives.histograms import voting_band
from dsp.papers.primitives.survey import survey
from dsp.progress import Progress, part
from dsp.separation import Recording, Separation, Span, Tracks


class Mixture(NamedTuple):
    """Spectra of the chosen `inputs` and of the `pressure` channel, and how many `talkers` they hold: two or more."""

    inputs: np.ndarray
    pressure: np.ndarray
    hertz: np.ndarray
    talkers: int


Unmix = Callable[[Mixture, Options, Progress], np.ndarray]
"""Gives the talkers' spectra (talkers, bins, frames), in any order."""

_CORNER = 3**-0.5
_MIXES: dict[str, np.ndarray] = {
    "gradients": np.array([[0, 0, 0, 1], [0, 1, 0, 0]], np.float32),
    "with-pressure": np.array([[1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 0, 0]], np.float32),
    # Cardioids facing FLU, FRD, BLD and BRU.
    "capsules": np.array([[1, 1, 1, 1], [1, -1, -1, 1], [1, 1, -1, -1], [1, -1, 1, -1]], np.float32)
    * np.array([1, _CORNER, _CORNER, _CORNER], np.float32)
    / 2,
}

_SURVEY_SHARE = 0.1


def separate_whole(
    recording: Recording, tracks: Tracks, options: Options, progress: Progress, unmix: Unmix
) -> Separation:
    """The survey gives `unmix` only the count. Afterwards each output is named for the seat it sounds from."""
    found = survey(recording, options, part(progress, 0, _SURVEY_SHARE))
    spectrogram, count = found.spectrogram, len(found.azimuths_deg)
    if count:
        block = spectrogram.block(Span(0, recording.seconds))
        voices = block.spectra[:1]
        if count > 1:
            inputs = np.tensordot(_MIXES[options.parameter("inputs")], block.spectra, 1)
            mixture = Mixture(inputs, block.spectra[0], spectrogram.stft.hertz, count)
            voices = unmix(mixture, options, part(progress, _SURVEY_SHARE, 1))
        band = voting_band(recording.array, spectrogram.stft.hertz)
        likeness = _likeness(block.spectra[:, band], voices[:, band], found.azimuths_deg)
        for talker, voice in enumerate(linear_sum_assignment(likeness, maximize=True)[1]):
            spectrogram.write(tracks, talker, block, voices[voice])
    progress(1)
    return found.separation()


def _likeness(spectra: np.ndarray, voices: np.ndarray, azimuths_deg: np.ndarray) -> np.ndarray:
    """How near each seat (rows) is to the mean direction of each voice's bins (columns)."""
    bearings = intensity_bearings(spectra)
    means = unit(np.array([np.sum(np.abs(voice) * bearings) for voice in voices]))
    return alignment(means[None], azimuths_deg)[:, 0]
