"""Shujau, Ritz and Burnett, "Separation of speech sources using an acoustic vector sensor",
as Chen et al. give it in their (14) and (15)."""

from functools import partial

import numpy as np

from dsp.options import Options
from dsp.papers.primitives.bearings import alignment, intensity_bearings
from dsp.papers.primitives.masking import separate_by_masks
from dsp.papers.primitives.von_mises import even_where_unreliable
from dsp.progress import Progress
from dsp.separation import Recording, Separation, Tracks


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    return separate_by_masks(recording, tracks, options, progress, partial(masks, reliable_deg=options.reliable_deg))


def masks(spectra: np.ndarray, azimuths_deg: np.ndarray, *, reliable_deg: float | None) -> np.ndarray:
    """Masks (talkers, bins, frames) that give each bin of AmbiX spectra to the talker nearest in direction."""
    cosines = alignment(intensity_bearings(spectra), azimuths_deg)
    nearest = cosines.argmax(axis=0) == np.arange(len(cosines))[:, None, None]
    return even_where_unreliable(nearest.astype(np.float32), cosines, reliable_deg)
