"""The sources' sound, kept in a scratch file until it is known whose it is."""

from collections.abc import Sequence

import numpy as np

from dsp.separate.blocks import Block
from dsp.signals import ScratchSignal


class SourceStore:
    def __init__(self, scratch: ScratchSignal) -> None:
        self._scratch = scratch
        self._places: dict[tuple[Block, int], range] = {}

    def put(self, block: Block, sources: Sequence[np.ndarray]) -> None:
        for number, samples in enumerate(sources):
            self._places[block, number] = range(self._scratch.length, self._scratch.length + len(samples))
            self._scratch.append(samples[None])

    def read(self, block: Block, source: int, part: slice = slice(None)) -> np.ndarray:
        """Samples count from the block's first. Thread-safe."""
        place = self._places[block, source][part]
        return self._scratch.read(place.start, place.stop)[0]
