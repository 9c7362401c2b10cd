"""Made-up sound that takes a method through all its steps, so that jobs find the usual kernels compiled."""

from collections.abc import Iterator

import numpy as np

from dsp.arrays import BFormat, MicArray, Omnis, unit_vectors
from dsp.options import Options
from dsp.separation import BASE_RATE

_SECONDS = 2.5
_PITCHES_HZ, _AZIMUTHS_DEG = (120, 205), (40, 170)


def made_up_recordings() -> Iterator[tuple[Options, np.ndarray]]:
    """Two buzzing voices in syllables, as (channels, samples), in four channels and in three."""
    rng = np.random.default_rng(0)
    time_s = np.arange(round(_SECONDS * BASE_RATE)) / BASE_RATE
    voices = []
    for start_s, pitch_hz in enumerate(_PITCHES_HZ):
        cycles = pitch_hz * (time_s + 0.01 * np.sin(9 * time_s))
        syllables = np.maximum(np.sin(2 * np.pi * (3 + start_s) * time_s), 0) * (np.abs(time_s - start_s - 0.8) < 0.7)
        voices.append(0.2 * syllables * (cycles % 1 - 0.5 + 0.05 * rng.standard_normal(len(time_s))))

    arrays: dict[str, MicArray] = {"ambix": BFormat(), "triangle": Omnis.triangle(4)}
    for layout, array in arrays.items():
        steering = array.steering(np.fft.rfftfreq(len(time_s), 1 / BASE_RATE), unit_vectors(_AZIMUTHS_DEG))
        samples = np.fft.irfft(np.einsum("tbc,tb->cb", steering, np.fft.rfft(voices)))
        options = Options.parse({"format": layout, "min_talkers": 2})
        yield options, samples + 3e-4 * rng.standard_normal(samples.shape)
