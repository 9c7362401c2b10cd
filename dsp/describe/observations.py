"""A source cut into short observations: when, from where, how clearly, and whether it is speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from dsp.describe.speech_detector import speech_log_odds
from dsp.separate.blocks import FRAMES_PER_S, Block
from dsp.separate.directions import AZIMUTHS_DEG, apart_deg, peak_deg, signed_deg
from dsp.separate.sources import Source
from dsp.separate.votes import MOMENT_FRAMES
from dsp.smoothing import bell, moving_sum, runs

# Long enough to know a voice by, and short enough that a walker stays in about one place.
_USUAL_FRAMES = 2 * FRAMES_PER_S
_PAUSE_FRAMES = 25
# A source is active while it holds this share of the votes of its best moment.
_ACTIVE_SHARE = 0.04
# Where it begins and ends is told by this share of its votes.
_END_SHARE = 0.2
# With this few votes, a direction is taken only half way from the one expected. Beyond the angle it is another's.
_DOUBTED_VOTES, _DOUBTED_DEG = 60.0, 28
_AGREEING_DEG, _STRIDE_DEG = 15, 14
# Votes away from the source's own direction are mostly reflections.
_ELSEWHERE_WEIGHT = 0.35
# Dominance counts for e times less with each step of likeness to a stronger source, which it may only echo.
_HARMLESS_LIKENESS, _LIKENESS_STEP = 0.22, 0.1
_JUDGED_FRAMES, _SHORTEST_CHANGE_FRAMES = 41, 20
# The detector's frames start at the block's first sample, and the block's frames are centred 40 ms later.
_DETECTOR_LEAD_FRAMES = 2


@dataclass(frozen=True, eq=False)
class Observation:
    """About two seconds of a source. An azimuth is NaN straight below the array."""

    block: Block
    source: int
    frames: range
    """The frames of the recording that it stands for. A source's observations cover its block, silence included."""
    start_s: float
    end_s: float
    """When it is active, counted like the frames."""
    azimuth_deg: float
    entry_deg: float
    exit_deg: float
    elevation_deg: float | None
    support: np.ndarray
    """For each of its frames, the votes that it owns and that point its way."""
    power: np.ndarray
    dominance: float
    """The votes that it holds in its best moment, against the source that contests them most."""
    speech: float
    """The log odds that it is speech."""
    echo_of: int | None = None
    likeness: float = 0.0
    hinted: int | None = None

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s

    @property
    def frames_in_block(self) -> slice:
        return slice(self.frames.start - self.block.first, self.frames.stop - self.block.first)

    @property
    def fade(self) -> np.ndarray:
        return self.block.fade[self.frames_in_block]

    def pause_s(self, other: Self) -> float:
        """Between the two, and negative if they overlap."""
        return max(self.start_s, other.start_s) - min(self.end_s, other.end_s)

    def part(self, frames: slice) -> Self:
        return replace(self, frames=self.frames[frames], support=self.support[frames], power=self.power[frames])

    @cached_property
    def clarity(self) -> float:
        """How surely it is a sound of its own, and no leak or echo of another. A clear syllable has about 10."""
        return self.dominance * np.exp(-max(self.likeness - _HARMLESS_LIKENESS, 0) / _LIKENESS_STEP)


def describe(block: Block, sources: Sequence[Source], rate: int) -> list[Observation]:
    odds = speech_log_odds([source.samples for source in sources], rate)
    return [one for number, source in enumerate(sources) for one in _observe(block, number, source, odds[number])]


def _observe(block: Block, number: int, source: Source, odds: np.ndarray) -> list[Observation]:
    frames = len(source.power)
    odds = odds[_DETECTOR_LEAD_FRAMES:][:frames]
    prior = np.where(apart_deg(AZIMUTHS_DEG, source.azimuth_deg) <= _AGREEING_DEG, 1, _ELSEWHERE_WEIGHT)
    own = source.votes @ prior
    held = moving_sum(own, MOMENT_FRAMES)
    # A frame says what the source is as far as it is loud and from its direction. Leaked speech is neither.
    say = np.sqrt(source.power * held) + 1e-30
    spans = _spans(own, held, moving_sum(odds * say, _JUDGED_FRAMES), source.power)
    edges = [0, *((before.stop + after.start) // 2 for before, after in pairwise(spans)), frames]
    observations = []
    for span, (first, last) in zip(spans, pairwise(edges), strict=True):
        if not block.fade[first:last].any():
            continue
        votes = source.votes[span]
        azimuth = _direction(votes.sum(axis=0), prior, source.azimuth_deg, _DOUBTED_VOTES)
        offsets = apart_deg(AZIMUTHS_DEG, azimuth)
        nearby = bell(offsets, _STRIDE_DEG)
        passed = np.cumsum(votes @ nearby)
        early, late = np.searchsorted(passed, np.array([_END_SHARE, 1 - _END_SHARE]) * passed[-1])
        ends = votes[: early + 1].sum(axis=0), votes[late:].sum(axis=0)
        entry, exit_ = (_direction(end, nearby, azimuth, _END_SHARE * _DOUBTED_VOTES) for end in ends)
        observation = Observation(
            block,
            number,
            range(block.first + first, block.first + last),
            (block.first + span.start) / FRAMES_PER_S,
            (block.first + span.stop) / FRAMES_PER_S,
            azimuth,
            entry,
            exit_,
            source.elevation_deg,
            support=source.votes[first:last] @ (offsets <= _AGREEING_DEG).astype(np.float32),
            power=source.power[first:last],
            dominance=float(source.dominance[:, span].max(axis=1).min()),
            speech=float(np.average(odds[span], weights=say[span])),
            echo_of=source.echo_of,
            likeness=source.likeness,
            hinted=source.hinted,
        )
        observations.append(observation)
    return observations


def _direction(histogram: np.ndarray, prior: np.ndarray, expected_deg: float, doubted_votes: float) -> float:
    votes, peak = float(histogram @ prior), peak_deg(histogram, prior)
    if votes and apart_deg(peak, expected_deg) > _DOUBTED_DEG:
        return peak
    return float(expected_deg + signed_deg(peak - expected_deg) * votes**2 / (votes**2 + doubted_votes**2)) % 360


def _spans(own: np.ndarray, held: np.ndarray, speechlike: np.ndarray, power: np.ndarray) -> list[slice]:
    """Where the source is active, cut at pauses, where speech and other sound change places, and then into lengths."""
    spans = []
    for start, stop in runs(held >= _ACTIVE_SHARE * held.max(), _PAUSE_FRAMES - MOMENT_FRAMES):
        # The moving sum spreads each vote by half a moment. A sound does last that long after its rise.
        start += int(np.argmax(own[start:stop] >= _ACTIVE_SHARE * own[start:stop].max()))
        changes = start + runs(speechlike[start:stop] < 0, _SHORTEST_CHANGE_FRAMES).ravel()
        cuts = [start]
        for change in changes:
            if min(change - cuts[-1], stop - change) >= _SHORTEST_CHANGE_FRAMES:
                cuts.append(change)
        for first, last in pairwise([*cuts, stop]):
            even = np.linspace(first, last, max(round((last - first) / _USUAL_FRAMES), 1) + 1).astype(int)[1:-1]
            quiet = [cut - MOMENT_FRAMES + power[cut - MOMENT_FRAMES : cut + MOMENT_FRAMES].argmin() for cut in even]
            spans += [slice(int(begin), int(end)) for begin, end in pairwise([first, *quiet, last])]
    return spans
