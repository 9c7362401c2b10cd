"""What a recogniser takes and gives."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dsp.transcript import Word

UNSPACED_LANGUAGES = {"zh", "yue", "ja", "th", "lo", "my"}
"""Written without spaces, so that a word is a letter or a few."""


class Heard(NamedTuple):
    words: list[Word]
    """With times from the start of the sound."""
    language: str | None


class Recogniser(Protocol):
    lanes: int
    """How many threads should call `hear` at once."""
    batch: int
    """How many sounds each call should bring."""
    times_words: bool
    """Otherwise it merely spreads them over the sound. An endpoint learns this from its first answer."""

    def hear(self, sounds: Sequence[np.ndarray], language: str | None) -> list[Heard]:
        """Each sound is at most 30 s of mono at 16 kHz. Without a `language`, each one's is detected."""
        ...
