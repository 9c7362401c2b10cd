"""What every method takes and gives.

A method is `separate(recording, tracks, options, progress) -> Separation`. It adds sound to `tracks`
as it goes. Reading has removed any DC offset and brought the peak near 1, so no method does.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsp.arrays import MicArray
from dsp.signals import ScratchSignal, Signal

BASE_RATE = 16_000


class Span(NamedTuple):
    start: float
    end: float


class Sound(NamedTuple):
    """Something that is not speech."""

    start: float
    end: float
    azimuth_deg: float | None


class Turn(NamedTuple):
    talker: str
    start: float
    end: float


@dataclass(frozen=True)
class Recording:
    """Canonical channels: AmbiX, or the microphones in the order of their positions.

    `rate` is a whole multiple of `BASE_RATE`, so a frame of 64 ms has the same bins below 8 kHz at
    every rate. `guide` is who spoke when, where the user knows, and `voices` are the voiceprints of known people.
    """

    signal: Signal
    array: MicArray
    rate: int = BASE_RATE
    guide: tuple[Turn, ...] = ()
    voices: tuple[np.ndarray, ...] = ()

    @property
    def seconds(self) -> float:
        return self.signal.length / self.rate


class Tracks:
    """Mono tracks as long as the recording, silent until sound is added. The method picks the keys."""

    def __init__(self, length: int, *, folder: Path | None = None) -> None:
        self.length = length
        self._folder = folder
        self._signals: dict[int, ScratchSignal] = {}

    def __getitem__(self, key: int) -> ScratchSignal:
        if key not in self._signals:
            self._signals[key] = ScratchSignal(1, self.length, folder=self._folder)
        return self._signals[key]

    def add(self, key: int, start: int, samples: np.ndarray) -> None:
        self[key].add(start, samples[None])

    def spare(self) -> ScratchSignal:
        """An empty mono signal beside the tracks, for sound whose talker is not known yet. The caller closes it."""
        return ScratchSignal(1, folder=self._folder)

    def close(self) -> None:
        for signal in self._signals.values():
            signal.close()


@dataclass(frozen=True)
class FoundTalker:
    """`track` is a key of `Tracks`, `segments` are sorted and apart, and `name` comes from a guide."""

    track: int
    segments: tuple[Span, ...]
    azimuth_deg: float | None = None
    elevation_deg: float | None = None
    name: str | None = None
    path_deg: tuple[float | None, ...] = ()
    """The azimuth of each segment, from a method that follows people. Empty means `azimuth_deg` throughout."""


@dataclass(frozen=True)
class Separation:
    """Talkers in any order, and what stays in the residual: speech that fits none of them, and other sounds."""

    talkers: tuple[FoundTalker, ...]
    unassigned: tuple[Span, ...] = ()
    sounds: tuple[Sound, ...] = ()
