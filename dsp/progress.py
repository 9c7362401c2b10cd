"""How work reports its progress, and is cancelled."""

from collections.abc import Callable, Mapping
from itertools import accumulate, pairwise

Progress = Callable[[float], None]
"""Told the finished share of the work, 0 to 1, several times a second. It cancels by raising."""
Listener = Callable[[str, float], None]
"""The same for a whole job, with the name of the stage first."""


def no_progress(_: float) -> None:
    pass


def part(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that takes the work from `start` to `end`."""
    return lambda done: progress(start + done * (end - start))


class Stages:
    """Turns each stage's own progress into that of the job, which never runs backwards.

    `weights` gives the stages in order, each with about how long it takes, in any unit.
    """

    def __init__(self, weights: Mapping[str, float], listener: Listener | None) -> None:
        edges = [0.0, *accumulate(weights.values())]
        self._spans = dict(zip(weights, pairwise(edge / edges[-1] for edge in edges), strict=True))
        self._listener, self._reached = listener, 0.0

    def __call__(self, stage: str) -> Progress:
        start, end = self._spans[stage]

        def progress(share: float) -> None:
            self._reached = max(self._reached, end - (end - start) * max(1 - float(share), 0))
            if self._listener:
                self._listener(stage, self._reached)

        progress(0)
        return progress
