"""The recording cut into overlapping blocks, short enough that people sit still in one."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from dsp.progress import Progress
from dsp.stft import Stft
from dsp.threads import thread_count

FRAMES_PER_S = 50
_BLOCK_FRAMES = 9 * FRAMES_PER_S
# Someone who starts just before a cut can be learnt from the margin after it.
_MARGIN_FRAMES = 30
_FADE_FRAMES = 10
# The Bhattacharyya coefficient of two blocks in which the same people speak from the same places.
_STEADY = 0.95
_REPORT_EVERY_S = 0.2

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def spatial_stft(rate: int) -> Stft:
    return Stft.at(rate, size=1280, hop=320)


@dataclass(frozen=True, eq=False)
class Block:
    """Frames `first` up to `last` are fitted, and weighted by `fade`, which sums to one over the blocks."""

    first: int
    last: int
    fade: np.ndarray

    @property
    def frames(self) -> slice:
        return slice(self.first, self.last)


def cut_blocks(frames: int) -> list[Block]:
    cuts = np.linspace(0, frames, max(round(frames / _BLOCK_FRAMES), 1) + 1).round().astype(int).tolist()
    return _between(cuts)


def join_steady(blocks: Sequence[Block], histograms: Sequence[np.ndarray], most: int) -> list[Block]:
    """Make one of up to `most` neighbours whose DOA histograms agree. Where nobody moves, more sound fits better."""
    roots = [np.sqrt(histogram / (histogram.sum() + 1e-9)) for histogram in histograms]
    cuts, first = [0], 0
    for at in range(1, len(blocks)):
        if at - first == most or roots[at - 1] @ roots[at] < _STEADY:
            cuts.append(blocks[at].first + _MARGIN_FRAMES)
            first = at
    return _between([*cuts, blocks[-1].last])


def _between(cuts: Sequence[int]) -> list[Block]:
    blocks, frames = [], cuts[-1]
    for start, stop in pairwise(cuts):
        first, last = max(start - _MARGIN_FRAMES, 0), min(stop + _MARGIN_FRAMES, frames)
        edges = [start if start else -np.inf, stop if stop < frames else np.inf]
        risen = np.clip((np.arange(first, last) + 0.5 - np.array(edges)[:, None]) / _FADE_FRAMES + 0.5, 0, 1)
        blocks.append(Block(first, last, (risen[0] - risen[1]).astype(np.float32)))
    return blocks


def map_blocks(work: Callable[[Task], Outcome], blocks: Sequence[Task], progress: Progress) -> Generator[Outcome]:
    """The outcomes in order. Blocks do not depend on each other, so the number of threads changes nothing."""
    threads = thread_count()
    running: dict[int, Future[Outcome]] = {}
    pool = ThreadPoolExecutor(threads)
    with threadpool_limits(1):
        try:
            for done in range(len(blocks)):
                for ahead in range(done + len(running), min(done + threads + 2, len(blocks))):
                    running[ahead] = pool.submit(work, blocks[ahead])
                while wait([running[done]], _REPORT_EVERY_S).not_done:
                    progress(done / len(blocks))
                yield running.pop(done).result()
                progress((done + 1) / len(blocks))
        finally:
            pool.shutdown(cancel_futures=True)
