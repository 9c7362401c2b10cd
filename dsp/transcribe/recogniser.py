"""What a recogniser takes and gives."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dsp.transcript import Word


class Heard(NamedTuple):
    words: list[Word]
    """With times from the start of the sound."""
    language: str | None
    timed: bool = True
    """Otherwise the words are merely spread over the sound."""


class Recogniser(Protocol):
    lanes: int
    """How many threads should call `hear` at once."""
    batch: int
    """How many sounds each call should bring."""
    times_words: bool
    """Whether it ever does. An endpoint learns this from its first answer."""

    def hear(self, sounds: Sequence[np.ndarray], language: str | None) -> list[Heard]:
        """Each sound is at most 30 s of mono at 16 kHz. Without a `language`, each one's is detected."""
        ...
