"""Finding the inputs of a recorder that nothing was plugged into, from the start of its sound."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from dsp.read.fileset import FileSet
from dsp.read.health import SILENT_BELOW

# Over all channels. It keeps the look short enough for an upload to wait for.
_MOST_SAMPLES = 2**24


def plugged_in(recording: FileSet, channels: Sequence[int]) -> tuple[int, ...]:
    """Those of `channels` whose loudest moment is not far below that of the second loudest."""
    loudest, samples = np.zeros(len(channels)), 0
    with closing(recording.blocks(channels, [])) as blocks, np.errstate(all="ignore"):
        for block in blocks:
            loudest = np.fmax(loudest, np.ascontiguousarray(block.T).var(axis=1))
            if (samples := samples + len(block) * recording.channels) >= _MOST_SAMPLES:
                break
    least = SILENT_BELOW * np.sort(loudest)[-2]
    return tuple(channel for channel, power in zip(channels, loudest, strict=True) if power >= least)
