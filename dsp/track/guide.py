"""A diarizer's turns as hints: where each of its talkers sits, and in which frames of a block they speak."""

from bisect import bisect
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from dsp.describe.observations import Observation
from dsp.separate.blocks import FRAMES_PER_S, Block
from dsp.separate.candidates import Hint
from dsp.separate.directions import AZIMUTHS_DEG, apart_deg
from dsp.separation import Turn
from dsp.stft import Stft

# Diarizers' boundaries are loose by about this much.
_SLACK_S = 0.4
# A peak of this many votes, cast while one talker speaks alone, tells where they sit.
_CLEAR_PEAK = 60.0
# Votes from another talker's direction count this little for one who is never heard alone.
_TAKEN_DEG, _TAKEN_WEIGHT = 15, 0.02
_SLOPE_WEIGHT = 0.15
_SAME_DEG = 9
# A talker heard from their own seat through this share of a voice elsewhere is not that voice.
_HEARD_SHARE = 0.03
_ELSEWHERE = 0.5
_STATED_REACH_DEG = 30


class Guide:
    def __init__(self, turns: Sequence[Turn], stft: Stft) -> None:
        self.names = list(dict.fromkeys(turn.talker for turn in turns))
        self.stretches = [
            (np.array([turn[1:] for turn in turns if turn.talker == name]) - stft.centre_s(0)) * FRAMES_PER_S
            for name in self.names
        ]
        self._sightings: list[list[tuple[int, float]]] = [[] for _ in self.names]
        self._overall = np.zeros((len(self.names), len(AZIMUTHS_DEG)))

    def learn(self, block: Block, tally: np.ndarray) -> None:
        """Note where the votes came from while each talker spoke. `tally` is by frame and azimuth cell."""
        said, perhaps = self._active(block, 0), self._active(block, _SLACK_S)
        for sightings, alone in zip(self._sightings, (said & (perhaps.sum(axis=0) == 1)) @ tally, strict=True):
            if alone.max() >= _CLEAR_PEAK:
                sightings.append((block.first, float(AZIMUTHS_DEG[alone.argmax()])))
        self._overall += said / np.maximum(said.sum(axis=0), 1) ** 2 @ tally

    def hints(self, block: Block) -> list[Hint]:
        """The block's talkers, each where they were last or next heard alone."""
        azimuths = {}
        for talker, sightings in enumerate(self._sightings):
            if sightings:
                after = bisect(sightings, (block.first,))
                around = sightings[max(after - 1, 0) : after + 1]
                azimuths[talker] = min(around, key=lambda sighting: abs(sighting[0] - block.first))[1]
        # Whoever is never heard alone gets the strongest direction in their turns that is nobody else's.
        for talker in np.argsort(-self._overall.max(axis=1)).tolist():
            if talker not in azimuths:
                votes = self._overall[talker]
                peak = (votes >= np.roll(votes, 1)) & (votes >= np.roll(votes, -1))
                votes = votes * np.where(peak, 1, _SLOPE_WEIGHT)
                free = (apart_deg(AZIMUTHS_DEG[:, None], list(azimuths.values())) > _TAKEN_DEG).all(axis=1)
                azimuths[talker] = float(AZIMUTHS_DEG[(votes * np.where(free, 1, _TAKEN_WEIGHT)).argmax()])
        active = self._active(block, _SLACK_S)
        hints: list[Hint] = []
        for talker in np.argsort(-active.sum(axis=1), kind="stable").tolist():
            # A label inside another's turn and in their direction could only take a bite out of that voice.
            same_way = [hint.talker for hint in hints if apart_deg(hint.azimuth_deg, azimuths[talker]) <= _SAME_DEG]
            if (active[talker] & ~active[same_way].any(axis=0)).any():
                hints.append(Hint(talker, azimuths[talker], active[talker]))
        return hints

    def told(self, observations: Sequence[Observation]) -> np.ndarray:
        """How far each observation is each talker's, shaped (talkers, observations).

        A source that no hint started is theirs if it fills their turn while nothing comes from their own seat.
        """
        told = np.zeros((len(self.names), len(observations)))
        for block, numbered in groupby(enumerate(observations), lambda pair: pair[1].block):
            own, active = dict(numbered), self._active(block, 0)
            hinted = np.zeros(active.shape)
            for one in own.values():
                if one.hinted is not None:
                    hinted[one.hinted, one.frames_in_block] += one.support
            for at, one in own.items():
                if one.hinted is not None:
                    told[one.hinted, at] = 1
                    continue
                said, seated = active[:, one.frames_in_block], hinted[:, one.frames_in_block]
                alone = 2 * (said & (said.sum(axis=0) == 1)) @ one.support > one.support.sum()
                told[:, at] = _ELSEWHERE * (alone & (seated @ one.support <= _HEARD_SHARE * one.support @ one.support))
        return told

    def _active(self, block: Block, slack_s: float) -> np.ndarray:
        frames, slack = np.arange(block.first, block.last), slack_s * FRAMES_PER_S
        started = [np.searchsorted(own[:, 0] - slack, frames, "right") for own in self.stretches]
        ended = [np.searchsorted(own[:, 1] + slack, frames, "right") for own in self.stretches]
        return np.greater(started, ended)


def told_by_azimuths(observations: Sequence[Observation], azimuths_deg: Sequence[float]) -> np.ndarray:
    """The same as `Guide.told`, for talkers whose directions are stated."""
    offsets = apart_deg(np.array(azimuths_deg)[:, None], [one.azimuth_deg for one in observations])
    told = _ELSEWHERE * ((offsets <= _STATED_REACH_DEG) & (offsets == offsets.min(axis=0)))
    return np.maximum(told, np.arange(len(told))[:, None] == np.array([one.hinted for one in observations]))
