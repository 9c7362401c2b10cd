"""The channels that are still in use while a recording's layout is being settled."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from dsp.errors import InputError
from dsp.names import quoted
from dsp.read.fileset import FileSet
from dsp.read.sample import SoundSample, coherence
from dsp.result import Notice

# The share of one channel that another cannot explain. Microphones 1 cm apart in a dry room leave ten times this.
_COPY_REMAINDER = 1e-5


@dataclass(frozen=True, eq=False)
class Channels:
    recording: FileSet
    numbers: list[int]
    """As users count them in the recording."""
    sample: SoundSample
    positions_m: np.ndarray
    """Empty unless they were stated."""
    notices: tuple[Notice, ...] = ()
    inverted: tuple[int, ...] = ()
    """The numbers of those that are wired backwards. `sample` has them righted."""

    def __len__(self) -> int:
        return len(self.numbers)

    def name(self, at: int) -> str:
        """A channel in a message."""
        file = f" ({quoted(self.recording.files[self.numbers[at] - 1].name)})" if self.recording.one_per_channel else ""
        return f"channel {self.numbers[at]}{file}"

    def in_order(self, order: Sequence[int]) -> Self:
        """These channels at the same positions."""
        return replace(self, numbers=[self.numbers[at] for at in order], sample=self.sample.only(order))

    def without(self, unfit: Collection[int]) -> Self:
        kept = [at for at in range(len(self)) if at not in unfit]
        positions_m = self.positions_m[kept] if len(self.positions_m) else self.positions_m
        return replace(self.in_order(kept), positions_m=positions_m) if unfit else self

    def inverting(self, at: int) -> Self:
        sample = self.sample.with_channel(at, -self.sample.samples[at])
        return replace(self, sample=sample, inverted=(*self.inverted, self.numbers[at]))

    def warning(self, *notices: Notice) -> Self:
        return replace(self, notices=self.notices + notices)

    def refuse_copies(self, *, spaced: bool) -> None:
        """One talker without a room can rightly make two channels of B-format equal, and all of them proportional."""
        covariance = self.sample.covariance(self.sample.lively)
        alike, power = np.square(coherence(covariance).real) > 1 - _COPY_REMAINDER, covariance.diagonal().real
        copies = [(one, other) for one, other in combinations(range(len(self)), 2) if alike[one, other]]
        equal = [(one, other) for one, other in copies if np.isclose(power[one], power[other], rtol=0.01)]
        if (copies and spaced) or len(equal) > 1:
            one, other = (self.numbers[at] for at in (equal or copies)[0])
            raise InputError(
                "identical_channels",
                f"channels {one} and {other} are identical, so they hold no directions; "
                "use the original recording with a channel for each microphone, not a copied mono or stereo mix",
            )
