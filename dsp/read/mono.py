"""The start of any audio file as one channel at 16 kHz, such as a sample of someone's voice."""

from pathlib import Path

import numpy as np

from dsp.limits import Limits
from dsp.progress import no_progress
from dsp.read.decode import decode
from dsp.read.fileset import assemble
from dsp.read.precheck import opened
from dsp.separation import BASE_RATE


def read_mono(path: Path, name: str, *, seconds: float) -> np.ndarray:
    """The loudest channel of the first `seconds`, as float32. Raises `InputError`."""
    file, blocks = assemble([opened(path, name, Limits())]), list[np.ndarray]()
    picks = range(file.channels)
    decode(file, picks, blocks.append, rate=BASE_RATE, limits=Limits(), progress=no_progress, only_s=seconds)
    return max(np.hstack(blocks), key=np.std).copy() if blocks else np.zeros(0, np.float32)
