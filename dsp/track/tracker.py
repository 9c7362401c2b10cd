"""From observations to talkers: cluster the clear speech by its affinity, then find a home for the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from dsp.describe.observations import Observation
from dsp.options.talkers import MOST_TALKERS
from dsp.track.affinity import Affinity
from dsp.track.cluster import Cluster
from dsp.track.context import in_passing
from dsp.track.founding import found_talkers
from dsp.track.rotation import rotations_deg

# The clarity that can found a talker: that of one clear syllable, and a share of what is usual in this recording.
_LEAST_CLARITY, _LEAST_CLARITY_SHARE = 7.0, 0.04
# Less than that is still worth reporting.
AUDIBLE_CLARITY = 3.0
# The log odds of speech from which an observation is no mere sound, and from which it speaks for a talker.
_SPEECH_ODDS, _LIKELY_SPEECH_ODDS = -0.5, 1.0
# A talker needs this much more in all, the more chances a sound has had to pass for speech. One who falls short is
# then judged up to this much less like speech, in a room with many noises.
_PROOF_ODDS_PER_E_FOLD, _FEW_CHANCES, _CHANCES_PER_NOISE, _UNPROVEN_ODDS = 1.5, 24, 6, -4.5
_FEW_NOISES, _MOST_PROOF_ODDS = 10, 3.5
# Even a short clip has its reflections, so a moment much fainter than the main voice always needs some proof.
_MOMENT_S, _FAINT_SHARE, _FAINT_PROOF_ODDS = 0.8, 0.25, 1.0
# Speech that is less sure than this must come from nearer a talker's seat to be theirs.
_SURE_SPEECH_ODDS, _SURE_SOUND_ODDS, _RESIDUE_LIKENESS = 3.0, -4.0, 0.25
# From a talker's own seat, more doubt is allowed.
_SEATED_ODDS, _SEATED_SPEECH_ODDS = 2.5, -2.0
_ECHO_LIKENESS, _ECHO_ODDS = 0.2, 1.5
# An unclear observation goes to a talker at worse odds than two clusters join: as far as about 20 degrees.
_REACH_ODDS = -1.9
_TOLD_ODDS, _NOBODY_ODDS = 10.0, -5.0


@dataclass(frozen=True)
class Priors:
    fewest: int = 0
    most: int = MOST_TALKERS
    told: np.ndarray | None = None
    """For each talker whom the user named and each observation, 0 if nothing speaks for that talker, up to 1."""
    known_voices: Sequence[np.ndarray] = ()
    crowded: bool = False
    """Some people sit closer than direction usually tells apart."""


@dataclass(frozen=True)
class Talker:
    """`core` is the clear speech that says where they are, and `heard` is all that goes into their track.

    Among that, `strays` fit nobody, and are theirs only because the count allows no other talker.
    """

    core: Cluster | None
    heard: list[Observation] = field(default_factory=list)
    strays: list[Observation] = field(default_factory=list)


@dataclass(frozen=True)
class Tracking:
    talkers: list[Talker]
    unassigned: list[Observation]
    sounds: list[Observation]

    @property
    def found(self) -> int:
        return sum(talker.core is not None for talker in self.talkers)


def clear_speech(speech: Mapping[Observation, float]) -> list[Observation]:
    """The observations that can found a talker. `speech` has the log odds that each is speech."""
    best: defaultdict[tuple[int, int], float] = defaultdict(float)
    for one in speech:
        best[one.block.first, one.source] = max(best[one.block.first, one.source], one.dominance)
    least = max(_LEAST_CLARITY, _LEAST_CLARITY_SHARE * float(np.median([*best.values()] or [0])))
    return [one for one, odds in speech.items() if one.clarity >= least and odds > _SPEECH_ODDS]


def track(speech: Mapping[Observation, float], voices: Mapping[Observation, np.ndarray], priors: Priors) -> Tracking:
    """`speech` is `speech_in_context` of all observations, block by block. `voices` has the embeddings of any."""
    clear = clear_speech(speech)
    turned = rotations_deg(clear if priors.told is None else [], np.array([one.start_s for one in speech]))
    passing = in_passing(clear)
    singles = {
        one: Cluster.of(one, voices.get(one), turned_deg=angle, passing=one in passing)
        for one, angle in zip(speech, turned, strict=True)
    }
    affinity = Affinity(clear, voices, priors.known_voices, crowded=priors.crowded)
    if priors.told is not None:
        return _assign(singles, speech, _named(set(clear), singles, priors.told), affinity, priors)

    noises = sum(one.clarity >= _LEAST_CLARITY and odds < _SPEECH_ODDS for one, odds in speech.items())
    proof = _PROOF_ODDS_PER_E_FOLD * np.log((1 + len(clear) + _CHANCES_PER_NOISE * noises) / _FEW_CHANCES)
    noisy = noises / (noises + _FEW_NOISES)
    proof, bar = min(proof, _MOST_PROOF_ODDS), _LIKELY_SPEECH_ODDS * (1 + noisy)

    faint = _FAINT_SHARE * max((one.dominance for one in clear), default=0)

    def speaks(cluster: Cluster) -> bool:
        doubted = cluster.seconds < _MOMENT_S and all(one.dominance < faint for one in cluster.members)
        return sum(one.speech - bar for one in cluster.members) > (max(proof, _FAINT_PROOF_ODDS) if doubted else proof)

    cores, unproven = found_talkers(
        {one: singles[one] for one in clear}, affinity, speaks, fewest=priors.fewest, most=priors.most
    )
    speech = {**speech} | {one: speech[one] + noisy * _UNPROVEN_ODDS for one in unproven}
    return _assign(singles, speech, [*cores, *[None] * (priors.fewest - len(cores))], affinity, priors)


def _named(clear: set[Observation], singles: Mapping[Observation, Cluster], told: np.ndarray) -> list[Cluster | None]:
    own: list[list[Cluster]] = [[] for _ in told]
    for (one, single), column in zip(singles.items(), told.T, strict=True):
        if one in clear and column.max() > 0:
            own[column.argmax()].append(single)
    return [Cluster.union(parts) if parts else None for parts in own]


def _assign(
    singles: Mapping[Observation, Cluster],
    speech: Mapping[Observation, float],
    cores: list[Cluster | None],
    affinity: Affinity,
    priors: Priors,
) -> Tracking:
    """Give each observation outside the cores to the talker whom it fits or echoes."""
    homes = {one: number for number, core in enumerate(cores) if core for one in core.members}
    rest = [one for one in singles if one not in homes]
    odds = np.full((max(len(cores), 1), len(rest)), _NOBODY_ODDS)
    for row, core in zip(odds, cores, strict=False):
        if core and rest:
            row[:] = affinity.of_each([singles[one] for one in rest], core)
    from_a_seat = odds.max(axis=0) > _SEATED_ODDS
    if priors.told is not None:
        odds += _TOLD_ODDS * priors.told[:, [one not in homes for one in singles]]
    by_source: defaultdict[tuple[int, int | None], list[Observation]] = defaultdict(list)
    for one in homes:
        by_source[one.block.first, one.source].append(one)
    # With as many talkers as there may be, all speech is one of theirs.
    complete = priors.told is None and any(cores) and len(cores) == priors.most

    tracking = Tracking([Talker(core) for core in cores], [], [])
    for one, column, seated in zip(rest, odds.T, from_a_seat, strict=True):
        audible = one.clarity >= AUDIBLE_CLARITY
        echoed = [other for other in by_source[one.block.first, one.echo_of] if one.pause_s(other) < 0]
        if echoed and one.likeness > _ECHO_LIKENESS:
            column[homes[echoed[0]]] = max(column[homes[echoed[0]]], _REACH_ODDS) + _ECHO_ODDS
        column += audible * min(speech[one] - _SURE_SPEECH_ODDS, 0)
        if audible and speech[one] < (_SEATED_SPEECH_ODDS if seated else _SPEECH_ODDS):
            # What is left of a voice in a neighbouring source is no sound of its own.
            if not echoed or one.likeness < _RESIDUE_LIKENESS or speech[one] < _SURE_SOUND_ODDS:
                tracking.sounds.append(one)
        elif column.max() > _REACH_ODDS:
            homes[one] = int(column.argmax())
        elif audible and complete:
            homes[one] = int(column.argmax())
            tracking.talkers[homes[one]].strays.append(one)
        elif audible:
            tracking.unassigned.append(one)
    for one in singles:
        if one in homes:
            tracking.talkers[homes[one]].heard.append(one)
    return tracking
