"""Whether a separated source is speech: a small dilated convolutional network on its mel spectrum.

`scripts/speech_detector` fits and scores the weights.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from dsp.separation import BASE_RATE
from dsp.signals import MemorySignal
from dsp.stft import Stft

WEIGHTS = Path(__file__).with_name("speech_detector.npz")
BANDS = 64
# Each layer sees a frame and two others this far away: 0.64 s either way in all.
DILATIONS = (1, 1, 2, 4, 8, 16)
_SIZE, _HOP = 640, 320
_LOWEST_HZ, _HIGHEST_HZ = 70, 7600
# Levels count from the loudest frame this near, so the recording's level changes nothing.
_LEVEL_REACH_FRAMES = 40
_RANGE = 1e-5


def speech_log_odds(sources: Sequence[np.ndarray], rate: int) -> list[np.ndarray]:
    """For each 20 ms of each of the simultaneous `sources`, the log odds that what it holds around then is speech."""
    powers = [mel_power(samples, rate) for samples in sources]
    # A noise's source holds a little of the voices beside it. That is muted where their own sources are louder.
    total = sum(powers) + np.float32(1e-30)
    return [forward(features(power * (power / total)), _weights()) for power in powers]


def mel_power(samples: np.ndarray, rate: int = BASE_RATE) -> np.ndarray:
    """Shaped (frames, bands). Frame n is centred on n times 20 ms."""
    stft = Stft.at(rate, size=_SIZE, hop=_HOP)
    spectra = stft.analyse_by_frame(MemorySignal(samples[None]), 0, len(samples) // stft.hop)[0, :, : _SIZE // 2]
    return (np.square(spectra.real) + np.square(spectra.imag)) @ _mel_filters()


def features(power: np.ndarray) -> np.ndarray:
    padded = np.pad(power.sum(axis=1), _LEVEL_REACH_FRAMES)
    level = np.lib.stride_tricks.sliding_window_view(padded, 2 * _LEVEL_REACH_FRAMES + 1).max(axis=1)
    return np.log10(power / (level[:, None] + np.float32(1e-30)) + np.float32(_RANGE)) + np.float32(3.5)


def forward(values: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    for layer, dilation in enumerate(DILATIONS):
        padded = np.pad(values, ((dilation, dilation), (0, 0)))
        taps = np.hstack([padded[: len(values)], values, padded[2 * dilation :]])
        step = np.maximum(taps @ weights[f"kernel{layer}"] + weights[f"bias{layer}"], 0)
        values = values + step if layer else step
    return values @ weights["readout"] + weights["offset"]


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


@cache
def _mel_filters() -> np.ndarray:
    edges = np.geomspace(700 + _LOWEST_HZ, 700 + _HIGHEST_HZ, BANDS + 2) - 700
    hertz = np.arange(_SIZE // 2) * BASE_RATE / _SIZE
    return np.array([np.interp(hertz, edges[at : at + 3], (0, 1, 0)) for at in range(BANDS)], np.float32).T
