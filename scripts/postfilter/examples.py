"""Training examples: the Wiener filter that the method fits to a scene, and what it should have given."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import fft, linalg, signal

from benchmarks.scenes import Scene
from dsp.separate.blocks import Block, spatial_stft
from dsp.separate.effort import Effort
from dsp.separate.sources import BlockFit
from dsp.separate.wiener import WienerFilter
from dsp.separation import BASE_RATE

STFT = spatial_stft(BASE_RATE)
FIRST_BIN = 4
# What a room does within 28 ms only colours a voice, and the post-filter is not asked to undo it.
COLOUR_TAPS = 448


@dataclass(frozen=True, eq=False)
class Example:
    """`targets` have a row for each talker of `wiener`, and `errors` are the mean powers by which it misses them."""

    wiener: WienerFilter
    targets: np.ndarray
    errors: np.ndarray

    @property
    def usable(self) -> np.ndarray:
        """The talkers who are mostly one voice or sound. Nothing can be said of the others."""
        return self.errors < self.targets.var(axis=1)


class _Fit(BlockFit):
    """The method without the network."""

    wiener: WienerFilter | None = None

    def _correct_powers(self) -> None:
        pass

    def _filtered(self, wiener: WienerFilter) -> np.ndarray:
        self.wiener = wiener
        return wiener.talkers()


def example(scene: Scene, effort: Effort) -> Example | None:
    frames = STFT.frame_count(scene.mixture.shape[1])
    fit = _Fit(scene.recording, Block(0, frames, np.ones(frames, np.float32)), effort)
    fit.separate([], [])
    if not (wiener := fit.wiener):
        return None
    spectra = np.pad(wiener.talkers(), ((0, 0), (0, 0), (FIRST_BIN, 0)))
    tracks = STFT.synthesise(spectra.swapaxes(1, 2))[:, -STFT.first_sample(0) :][:, : scene.voices.shape[1]]
    targets = np.array([max((_coloured(voice, track) for voice in scene.voices), key=np.var) for track in tracks])
    # Half precision, so that a few hours fit in memory.
    small = replace(wiener, sound=wiener.sound.astype(np.float16), heard=wiener.heard.astype(np.float16))
    made = Example(small, targets.astype(np.float32), np.var(tracks - targets, axis=1))
    return made if made.usable.any() else None


def _coloured(voice: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The dry voice through the short filter that brings it nearest to the track."""
    size = fft.next_fast_len(len(voice) + COLOUR_TAPS, real=True)
    spectrum = fft.rfft(voice.astype(float), size)
    own, cross = (fft.irfft(spectrum.conj() * one, size)[:COLOUR_TAPS] for one in (spectrum, fft.rfft(track, size)))
    own[0] *= 1 + 1e-6
    return signal.oaconvolve(voice, linalg.solve_toeplitz(own, cross))[: len(voice)]
