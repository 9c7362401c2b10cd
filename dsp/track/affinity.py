"""The log odds that two clusters are one person: from direction, continuity in time, overlap and voice."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations, groupby, pairwise

import numpy as np

from dsp.describe.observations import Observation
from dsp.separate.blocks import FRAMES_PER_S
from dsp.separate.directions import apart_deg, signed_deg
from dsp.separate.votes import MOMENT_FRAMES
from dsp.smoothing import moving_sum
from dsp.track.cluster import STRETCH_PAUSE_S, Cluster, Columns, Path

# People lean by up to 10 degrees either way, neighbours sit 20 or more apart, and few change their seat.
_SEAT_OFFSETS_DEG, _SEAT_ODDS = (0, 9, 16, 23, 180), (3.2, 2.8, 0, -3.2, -3.4)
# Speech that goes on from where other speech has just stopped.
_HANDOVER_OFFSETS_DEG, _HANDOVER_ODDS = (8, 18, 26), (4.5, 0, -3.4)
# Between two sources a walker casts no votes, so a drift within these bounds counts further than it was seen.
_DRIFT_DEG, _DRIFT_REACH = (2.5, 12), 1.8
_LATELY_S, _LATELY_ODDS = (-0.5, 0, 10, 60), (2, 0.8, 0, -0.7)
# How far a walker strays in a pause, as a standard deviation: at once, for each second, and at most.
_STRAY_DEG, _STRAY_DEG_PER_S, _WIDEST_STRAY_DEG = 24, 25, 70
_ON_CUE_ODDS, _WILDEST_ODDS = 1.2, -3.0
# Neighbours in a lively talk take over on cue again and again, which must not add up to a walk.
_MOST_STEP_ODDS = 5.0
# A second walker is rarer than a second seat. Whoever keeps their place for long is not the walker.
_SAME_WALKER_ODDS, _NO_WALKER_ODDS = 1.5, -8.0
_STILL_ODDS_PER_S, _STILL_ODDS_PER_CHANGE, _STAYED_ODDS = -0.6, -0.3, -2.5
# A walker passes behind people's seats without being them.
_PASSER_BY_ODDS = -3.0
# Each second in which both are heard. Closer than the first angle, two sources are often one voice cut in two.
_AT_ONCE_OFFSETS_DEG, _AT_ONCE_ODDS_PER_S = (10, 14), (-0.2, -12.0)
_HEARD_SHARE, _SPLIT_VOICE_ODDS = 0.15, -2.0
# Two sources that hold one voice, as when a walker passes from one to the next, are this alike.
_DISTINCT_TO_ECHO, _ECHO_ODDS_PER_S = (0.15, 0.3), 2.0
# The cosine between embeddings of two seconds is about 0.5 for one person, and 0.1 to 0.2 for two. Both rise
# as the sound gets cleaner, so the line between them is a margin above what people in different seats have here.
_SAME_VOICE_MARGIN, _LEAST_SAME_VOICE = 0.23, 0.3
# One seat colours two voices alike, so there the line is this share of the way up to speech that runs on in a source.
_SAME_VOICE_SHARE, _FEWEST_RUNNING_ON = 0.55, 5
_USUAL_STRANGERS, _MOST_STRANGERS = 0.12, 0.32
_COHORT, _OTHER_SEAT_DEG = 200, 30
# The cosine that is worth one unit of log odds: between long speeches, and more for each side that is one embedding.
_VOICE_DOUBT, _EMBEDDING_DOUBT = 0.016, 0.02
# A laugh or a mumble sounds like a stranger too, so each embedding counts this much at most for a new person.
_STRANGER_ODDS = -1.3
# A voiceprint is made of more speech, so it is nearer to its owner's embeddings than they are to each other.
_KNOWN_VOICE, _KNOWN_ODDS = 0.45, 3.0


class Affinity:
    def __init__(
        self,
        observations: Sequence[Observation],
        voices: Mapping[Observation, np.ndarray],
        known: Sequence[np.ndarray],
        *,
        crowded: bool = False,
    ) -> None:
        """If `crowded`, two sources at once are two people however close."""
        self._known, self._same_voice, self._crowded = np.array(known), _same_voice(voices), crowded
        self._at_once: defaultdict[Observation, dict[Observation, float]] = defaultdict(dict)
        for _, in_block in groupby(observations, lambda one: one.block.first):
            for first, second in combinations(in_block, 2):
                if odds := _at_once_odds(first, second, crowded):
                    self._at_once[first][second] = self._at_once[second][first] = odds

    def between(self, first: Cluster, second: Cluster) -> float:
        voice = max(self.voice_odds(first, second), _STRANGER_ODDS * min(first.voice_weight, second.voice_weight))
        return _motion_odds(first, second, self._overlap_odds(first, second), self._crowded) + voice

    def of_each(self, singles: Sequence[Cluster], talker: Cluster) -> np.ndarray:
        """The same for many single observations, each against the talker's speech just before and after it."""
        columns = Columns(*np.vstack([one.rows for one in singles]).T)
        own, path = columns.path(columns.azimuth_deg), talker.path
        # Where an observation is the talker's own, it is no witness for itself.
        earlier, later = (np.searchsorted(path.start_s, own.start_s, side) for side in ("left", "right"))
        last = len(path.start_s) - 1
        before = path.at(np.where(earlier > 0, earlier - 1, np.minimum(later, last)))
        after = path.at(np.where(later <= last, later, np.maximum(earlier - 1, 0)))
        seated = np.maximum(_lately_seated_odds(before, own), _lately_seated_odds(own, after))
        walking = (_walking_odds(before, own) + _walking_odds(own, after)) / 2 + _NO_WALKER_ODDS * (1 - talker.mobility)
        return np.maximum(seated, walking) + [self.voice_odds(one, talker) for one in singles]

    def voice_odds(self, first: Cluster, second: Cluster) -> float:
        if not (first.voice_weight and second.voice_weight):
            return 0.0
        cosine = np.dot(first.voice, second.voice) / (first.voice_weight * second.voice_weight)
        odds = (cosine - self._same_voice[bool(first.reach & second.reach)]) / (
            _VOICE_DOUBT + _EMBEDDING_DOUBT * (1 / first.voice_weight + 1 / second.voice_weight)
        )
        people = self._person(first), self._person(second)
        return float(odds if None in people else odds + (_KNOWN_ODDS if people[0] == people[1] else -_KNOWN_ODDS))

    def _person(self, cluster: Cluster) -> int | None:
        if not len(self._known) or cluster.voice_weight < 1:
            return None
        cosines = self._known @ cluster.voice / cluster.voice_weight
        return int(cosines.argmax()) if cosines.max() > _KNOWN_VOICE else None

    def _overlap_odds(self, first: Cluster, second: Cluster) -> float:
        fewer, more = sorted((first, second), key=lambda cluster: len(cluster.members))
        others = set(more.members)
        return sum(odds for one in fewer.members for other, odds in self._at_once[one].items() if other in others)


def _same_voice(voices: Mapping[Observation, np.ndarray]) -> tuple[float, float]:
    """The cosine from which two are one person: in different seats, and in one."""
    full = [one for one in voices if one.seconds > 1]
    some = full[:: len(full) // _COHORT + 1]
    azimuths, vectors = np.array([one.azimuth_deg for one in some]), np.array([voices[one] for one in some])
    apart = apart_deg(azimuths[:, None], azimuths) > _OTHER_SEAT_DEG
    strangers = np.percentile((vectors @ vectors.T)[apart], 40) if apart.any() else np.inf
    # Where even those sound alike, they are one person who moves.
    strangers = strangers if strangers < _MOST_STRANGERS else _USUAL_STRANGERS
    running_on = [
        voices[first] @ voices[second]
        for first, second in pairwise(sorted(full, key=lambda one: (one.block.first, one.source, one.start_s)))
        if (first.block, first.source) == (second.block, second.source) and first.pause_s(second) < STRETCH_PAUSE_S
    ]
    own = np.median(running_on) if len(running_on) >= _FEWEST_RUNNING_ON else 0
    anywhere = max(strangers + _SAME_VOICE_MARGIN, _LEAST_SAME_VOICE)
    return anywhere, max(anywhere, strangers + _SAME_VOICE_SHARE * (own - strangers))


def _motion_odds(first: Cluster, second: Cluster, overlap_odds: float, crowded: bool) -> float:
    """Each time that the word passes from one to the other, one person would have had to get there."""
    before, after = _changes(first.path, second.path)
    # Where neighbours overlap, each seems to drift towards the other, so a long stay counts against a hand-over.
    stayed = max(_STILL_ODDS_PER_S * max(first.still_s, second.still_s), _STAYED_ODDS)
    # A word that has gone to the wrong one of two who have had a seat must not keep a person's seats apart.
    in_sentences = _changes(first.sentences, second.sentences) if first.voice_weight else (before, after)
    seated = max(_in_all(_same_seat_odds(*in_sentences)), _in_all(_seated_odds(before, after)) + stayed)
    odds = seated + (max(overlap_odds, _SPLIT_VOICE_ODDS) if seated > _SEAT_ODDS[1] and not crowded else overlap_odds)
    stiller, walker = sorted((first, second), key=lambda cluster: cluster.mobility)
    if not walker.mobility:
        return odds
    steps = (_walking_odds(before, after) + _STILL_ODDS_PER_CHANGE * (1 - stiller.mobility)).sum()
    walking = (
        _SAME_WALKER_ODDS
        + overlap_odds
        + min(steps, _MOST_STEP_ODDS * walker.mobility)
        + _NO_WALKER_ODDS * (1 - walker.mobility)
        + _STILL_ODDS_PER_S * stiller.still_s
    )
    # Kept under the odds of a shared seat, so that seated people find their own turns first.
    walking = min(walking, _SAME_WALKER_ODDS * walking / (abs(walking) + 1))
    return max(odds + _PASSER_BY_ODDS * (walker.mobility - stiller.mobility) * (seated > 0), walking)


def _changes(first: Path, second: Path) -> tuple[Path, Path]:
    """The observations before and after each change from one path to the other."""
    both = Path(*np.hstack([first, second]))
    order = np.argsort(both.start_s, kind="stable")
    changes = np.flatnonzero(np.diff(order < len(first.start_s)))
    return both.at(order[changes]), both.at(order[changes + 1])


def _in_all(odds: np.ndarray) -> float:
    """Every jump counts against one person, but two people in one place would agree however often they spoke."""
    return float(min(odds.mean(), odds.sum()))


def _same_seat_odds(before: Path, after: Path) -> np.ndarray:
    return np.interp(apart_deg(before.seat_deg, after.seat_deg), _SEAT_OFFSETS_DEG, _SEAT_ODDS)


def _seated_odds(before: Path, after: Path) -> np.ndarray:
    """The same seat, or speech that goes on from where the other has just stopped."""
    seated = _same_seat_odds(before, after)
    way = np.sign(signed_deg(after.entry_deg - before.exit_deg))
    drifts = (np.clip(way * signed_deg(one.exit_deg - one.entry_deg), *_DRIFT_DEG) for one in (before, after))
    unexplained = apart_deg(before.exit_deg, after.entry_deg) - _DRIFT_REACH * (sum(drifts) - 2 * _DRIFT_DEG[0])
    handed = np.interp(unexplained, _HANDOVER_OFFSETS_DEG, _HANDOVER_ODDS)
    return np.where(np.abs(after.start_s - before.end_s) <= STRETCH_PAUSE_S, np.maximum(seated, handed), seated)


def _lately_seated_odds(first: Path, second: Path) -> np.ndarray:
    """Of two who share a seat, the one who has just spoken there is the likelier."""
    pause_s = np.maximum(first.start_s, second.start_s) - np.minimum(first.end_s, second.end_s)
    odds = _seated_odds(first, second)
    return odds + (odds > 0) * np.interp(pause_s, _LATELY_S, _LATELY_ODDS)


def _walking_odds(before: Path, after: Path) -> np.ndarray:
    """A Gaussian step against a stranger anywhere on the circle, who would seldom come in just on cue."""
    pause_s = np.abs(after.start_s - before.end_s)
    stray = np.minimum(_STRAY_DEG + _STRAY_DEG_PER_S * pause_s, _WIDEST_STRAY_DEG)
    step = np.log(360 / np.sqrt(2 * np.pi) / stray) - 0.5 * (apart_deg(before.exit_deg, after.entry_deg) / stray) ** 2
    return np.where(step > 0, step + _ON_CUE_ODDS * (pause_s < STRETCH_PAUSE_S / 2), np.maximum(step, _WILDEST_ODDS))


def _at_once_odds(first: Observation, second: Observation, crowded: bool) -> float:
    if first.pause_s(second) >= 0:
        return 0.0
    start, stop = max(first.frames.start, second.frames.start), min(first.frames.stop, second.frames.stop)
    supports = [one.support[start - one.frames.start : stop - one.frames.start] for one in (first, second)]
    marks = [_HEARD_SHARE * one.dominance for one in (first, second)]
    heard = (moving_sum(np.column_stack(supports), MOMENT_FRAMES) > marks).all(axis=1)
    # The moving sum makes a clean hand-over look like a moment of overlap.
    seconds = max(int(np.count_nonzero(heard)) - MOMENT_FRAMES // 2, 0) / FRAMES_PER_S
    if crowded:
        return seconds * _AT_ONCE_ODDS_PER_S[-1]
    offset = apart_deg(first.azimuth_deg, second.azimuth_deg)
    likeness = max(one.likeness * (one.echo_of == other.source) for one, other in ((first, second), (second, first)))
    distinct = np.interp(likeness, _DISTINCT_TO_ECHO, (1, 0))
    echo = _ECHO_ODDS_PER_S * (not distinct and offset < _SEAT_OFFSETS_DEG[3])
    return float(seconds * (echo + distinct * np.interp(offset, _AT_ONCE_OFFSETS_DEG, _AT_ONCE_ODDS_PER_S)))
