"""The frame around every method that masks block by block: survey, then masks for those who speak."""

from collections.abc import Callable, Iterator

import numpy as np

from dsp.options import Options
from dsp.papers.primitives.blocks import SpectraBlock
from dsp.papers.primitives.survey import Survey, survey
from dsp.progress import Progress, part
from dsp.separation import Recording, Separation, Tracks

Masks = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From a block's spectra and the azimuths in degrees of two or more talkers in it, their masks."""

_SURVEY_SHARE = 0.2


def separate_by_masks(
    recording: Recording, tracks: Tracks, options: Options, progress: Progress, masks: Masks
) -> Separation:
    """Mask the first channel. Directions hold for the whole recording, so each talker keeps one track."""
    found = survey(recording, options, part(progress, 0, _SURVEY_SHARE))
    for block, by_talker in masked(found, masks, options, part(progress, _SURVEY_SHARE, 1)):
        for talker, mask in by_talker.items():
            found.spectrogram.write(tracks, talker, block, mask * block.spectra[0])
    return found.separation()


def masked(
    found: Survey, masks: Masks, options: Options, progress: Progress
) -> Iterator[tuple[SpectraBlock, dict[int, np.ndarray]]]:
    """Each block, with the masks of the talkers who speak in it. One who speaks alone gets everything."""
    for block in found.spectrogram.blocks(options.parameter("block_seconds"), progress):
        present = found.present(block.span)
        if len(present) > 1:
            yield block, dict(zip(present, masks(block.spectra, np.array([*present.values()])), strict=True))
        else:
            yield block, dict.fromkeys(present, np.ones((1, 1), np.float32))
