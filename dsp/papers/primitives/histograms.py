"""The direction histogram of both papers, kept for every moment of the recording.

The papers count every bin. Here only direct sound votes, because noise and reverberation
would otherwise be counted as talkers.
"""

from dataclasses import dataclass

import numpy as np

from dsp.arrays import MicArray
from dsp.papers.primitives.bearings import TINY, aliasing_hz, bearings, power
from dsp.papers.primitives.blocks import block_edges
from dsp.progress import Progress
from dsp.separation import Recording, Span
from dsp.stft import Stft

SLOT_S = 0.064
_FRAME, _HOP, _FRAMES_PER_SLOT = 512, 128, 8
_PIECE_S = 10.0

# Lower bins are mostly room modes; Chen's histogram also stops at 4 kHz.
_BAND_HZ = (300.0, 4000.0)
# Neighbouring bins of one plane wave point the same way: the length of their mean bearing.
_AGREEMENT = 0.9
# Direct sound arrives before its reflections, so it stands above the frames just before it.
_ONSET_RATIO, _ONSET_LAG = 2.5, 3
# Steady noise almost never rises this far above its own quiet frames.
_NOISE_RATIO, _NOISE_QUANTILE = 15.0, 0.1


@dataclass(frozen=True)
class Histograms:
    """`counts` (slots, cells): the bins of direct sound in each `SLOT_S` that point into each direction cell."""

    counts: np.ndarray
    seconds: float

    @property
    def centres_deg(self) -> np.ndarray:
        return np.linspace(0, 360, self.counts.shape[1], endpoint=False)

    def over(self, span: Span) -> np.ndarray:
        return self.counts[_slots(span)].sum(axis=0, dtype=float)


def _slots(span: Span) -> slice:
    return slice(round(span.start / SLOT_S), round(span.end / SLOT_S))


def direction_histograms(recording: Recording, *, cells: int, progress: Progress) -> Histograms:
    stft = Stft.at(recording.rate, size=_FRAME, hop=_HOP)
    band = voting_band(recording.array, stft.hertz)
    counts = np.zeros((round(recording.seconds / SLOT_S), cells), np.float32)
    for span in block_edges(recording.seconds, _PIECE_S):
        piece = counts[_slots(span)]
        first = _slots(span).start * _FRAMES_PER_SLOT
        spectra = stft.analyse(recording.signal, first - _ONSET_LAG, first + len(piece) * _FRAMES_PER_SLOT)[:, band]
        frames, azimuths_deg = _direct_sound(spectra, recording.array, stft.hertz[band])
        # A vote is shared by the two nearest cells, so a talker on a cell's edge gives the same peak as any other.
        below, share = np.divmod(azimuths_deg * cells / 360, 1)
        for step, weight in enumerate((1 - share, share)):
            np.add.at(piece, (frames // _FRAMES_PER_SLOT, (below.astype(int) + step) % cells), weight)
        progress(span.end / recording.seconds)
    return Histograms(counts, recording.seconds)


def voting_band(array: MicArray, hertz: np.ndarray) -> slice:
    highest = min(_BAND_HZ[1], aliasing_hz(array))
    return slice(*np.searchsorted(hertz, [min(_BAND_HZ[0], highest / 4), highest]))


def _direct_sound(spectra: np.ndarray, array: MicArray, hertz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frame and the azimuth of each voting bin. The first `_ONSET_LAG` frames are only context."""
    own = power(spectra[0])
    level = _neighbourhood(own)
    pointing = _neighbourhood(own * bearings(spectra, array, hertz))[:, _ONSET_LAG:]
    before, level = level[:, :-_ONSET_LAG], level[:, _ONSET_LAG:]
    direct = (level > _ONSET_RATIO * before) & (level > _NOISE_RATIO * _noise_floor(level))
    direct &= np.abs(pointing) > _AGREEMENT * level
    return np.nonzero(direct)[1], np.angle(pointing[direct], deg=True)


def _neighbourhood(values: np.ndarray) -> np.ndarray:
    """Sums over 3 bins and 3 frames."""
    padded = np.pad(values, 1, mode="edge")
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]


def _noise_floor(level: np.ndarray) -> np.ndarray:
    """Each bin's quiet level. Digital silence says nothing about the noise around it."""
    totals = level.sum(axis=0)
    sounding = level[:, totals > 1e-9 * totals.max(initial=0) + TINY][:, ::2]
    if not sounding.size:
        return np.full((len(level), 1), np.inf)
    return np.sort(sounding, axis=1)[:, [int(_NOISE_QUANTILE * sounding.shape[1])]]
