"""One audio file, as every container's reader presents it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from dsp.errors import InputError
from dsp.names import quoted
from dsp.result import Notice, TimeStamp

Blocks = Iterator[np.ndarray]
"""Consecutive float32 samples shaped (frames, channels), as files store them. Full scale is 1."""

BLOCK_SAMPLES = 2**18
"""Samples in a block, over all its channels: one megabyte, which stays in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Tags:
    """What a file says about itself."""

    format: str | None = None
    """The layout, where it is named outright."""
    roles: Mapping[str, int] = field(default_factory=dict)
    """The channel, from 0, that is labelled W, X, Y, Z or with a capsule such as FLU."""
    to_ambix: np.ndarray | None = None
    """An extended AmbiX file's own matrix from its channels to W, Y, Z, X."""
    orientation: str | None = None
    time_stamp: TimeStamp | None = None


@dataclass(frozen=True)
class AudioFile:
    name: str
    rate: int
    channels: int
    frames: int | None
    """What the header promises, where it says. Only decoding gives the true count."""
    blocks: Callable[[list[range]], Blocks]
    """Adds to the list the frames that were lost: silence stands for them, unless they would come after its end."""
    tags: Tags = field(default_factory=Tags)
    notices: tuple[Notice, ...] = ()
    exact: bool = True
    """Whether the file cannot hold more than `frames`. Compressed ones can, when several were joined."""
    cut: bool = False
    """Whether its size already shows that its end is missing."""
    end: int | None = None
    """The byte at which its sound ends, if a finished header tells it."""


def damaged(name: str, cause: str) -> InputError:
    return InputError("damaged_file", f"{quoted(name)} is a damaged audio file: {cause}; copy or export it again")


def in_turn(joined: Iterable[Callable[[list[range]], Blocks]], channels: int, losses: list[range]) -> Blocks:
    """The blocks of files that were joined into one. Where one lacks its end, silence keeps the next in time."""
    frames = 0
    for blocks in joined:
        if losses and losses[-1].start >= frames:
            yield from silence(len(losses[-1]), channels)
            frames += len(losses[-1])
        before, own = frames, list[range]()
        for block in blocks(own):
            frames += len(block)
            yield block
        losses += [range(before + loss.start, before + loss.stop) for loss in own]


def silence(frames: int, channels: int) -> Blocks:
    step = max(BLOCK_SAMPLES // channels, 1)
    for first in range(0, frames, step):
        yield np.zeros((min(step, frames - first), channels), np.float32)
