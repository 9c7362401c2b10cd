from contextlib import closing

import numpy as np
import pytest

from dsp.arrays import BFormat
from dsp.papers.primitives.blocks import Spectrogram, block_edges
from dsp.separation import Recording, Tracks
from dsp.signals import MemorySignal


def test_a_short_rest_joins_the_last_block():
    assert block_edges(12, 5) == [(0, 5), (5, 12)]
    assert block_edges(13, 5) == [(0, 5), (5, 10), (10, 13)]
    assert block_edges(0.5, 5) == [(0, 0.5)]


@pytest.mark.parametrize(("rate", "frame_samples"), [(16_000, 256), (16_000, 4096), (48_000, 1024)])
def test_blocks_add_up_to_the_recording(rate, frame_samples):
    samples = np.random.default_rng(0).normal(7, 3, (4, round(3.6 * rate) + 1))
    spectrogram = Spectrogram(Recording(MemorySignal(samples), BFormat(), rate), frame_samples)
    with closing(Tracks(samples.shape[1])) as tracks:
        for block in spectrogram.blocks(1.0, lambda _: None):
            spectrogram.write(tracks, 0, block, block.spectra[0])
        np.testing.assert_allclose(tracks[0].read(0, tracks.length)[0], samples[0], atol=1e-4)
