"""One audio file, as every container's reader presents it."""

from collections.abc import Callable, Iterator, Mapping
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
    blocks: Callable[[], Blocks]
    tags: Tags = field(default_factory=Tags)
    notices: tuple[Notice, ...] = ()
    exact: bool = True
    """Whether a whole file decodes to exactly `frames`."""


def damaged(name: str, cause: str) -> InputError:
    return InputError("damaged_file", f"{quoted(name)} is a damaged audio file: {cause}; copy or export it again")


def cut_short(name: str, seconds: float) -> Notice:
    message = f"{quoted(name)} is cut short or damaged after {seconds:.1f} s; everything before that was used"
    return Notice(code="truncated_input", message=message)
