"""What a recording's channels turned out to be."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dsp.arrays import MicArray
from dsp.read.channels import Channels


@dataclass(frozen=True, eq=False)
class Layout:
    """`matrix` turns `channels` into the canonical ones. Without speech, the rest may stay unknown."""

    channels: Channels
    matrix: np.ndarray
    array: MicArray | None = None
    format: str | None = None
    side_cm: float | None = None
    side_from: Literal["option", "default", "sound"] | None = None
