"""Who the talkers are: agglomerative clustering of the clear speech by its affinity."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from dsp.describe.observations import Observation
from dsp.separate.directions import apart_deg
from dsp.track.affinity import Affinity
from dsp.track.cluster import STRETCH_PAUSE_S, Cluster

# Runs of turns are clustered alone first, which keeps the work near linear. What is in doubt there waits for the whole.
_RUN_TURNS, _SURE_ODDS = 8, 1.6
_LONGEST_TURN_S = 30.0
_MINOR_S, _MINOR_SHARE = 8.0, 0.15
_SENTENCE_S = 1.2
# A cluster this like another on average is a second lobe of it, as a wall can make. A margin on top shrinks with more
# blocks, and is narrower for a faint cluster close by.
_LOBE_LIKENESS, _LOBE_MARGIN, _SIDE_LOBE_MARGIN = 0.12, 0.28, 0.15
_SIDE_LOBE_DEG, _SIDE_LOBE_SHARE = 32, 0.25

Odds = Callable[[Cluster, Cluster], float]


def found_talkers(
    singles: Mapping[Observation, Cluster],
    affinity: Affinity,
    speaks: Callable[[Cluster], bool],
    *,
    fewest: int,
    most: int,
) -> tuple[list[Cluster], set[Observation]]:
    """The talkers, and the observations in clusters of which `speaks` is false.

    `singles` has a cluster for each observation. There may be fewer than `fewest` if no more are heard.
    """
    between = cache(affinity.between)

    def surely(first: Cluster, second: Cluster) -> float:
        likely = first.reach & second.reach and affinity.voice_odds(first, second) >= 0
        return between(first, second) - _SURE_ODDS if likely else -np.inf

    def in_runs(turns: list[Cluster]) -> list[Cluster]:
        if len(turns) > _RUN_TURNS:
            turns = in_runs(turns[: len(turns) // 2]) + in_runs(turns[len(turns) // 2 :])
        return _agglomerate(turns, surely)

    def people(fewest: int) -> tuple[list[Cluster], set[Observation]]:
        clusters = _agglomerate(parts, between, fewest=fewest)
        proven = _distinct([one for one in clusters if speaks(one)], singles, affinity, speaks)
        taken = {one for cluster in proven for one in cluster.members}
        distinct = _distinct(clusters, singles, affinity, speaks) if fewest else []
        doubtful = [one for one in distinct if taken.isdisjoint(one.members)]
        unproven = {one for cluster in clusters if not speaks(cluster) for one in cluster.members}
        return proven + doubtful[: max(fewest - len(proven), 0)], unproven

    parts = in_runs(_linked([*singles.values()], surely))
    clusters, unproven = people(0)
    if len(clusters) < fewest:
        more, more_unproven = people(fewest)
        clusters, unproven = max(clusters, more, key=len), unproven | more_unproven
    clusters = _agglomerate(_polished(clusters, singles, affinity), between, fewest=fewest, most=most)
    return _polished(clusters, singles, affinity), unproven


def _linked(singles: Sequence[Cluster], odds: Odds) -> list[Cluster]:
    """Turns, in order of time. Only a whole turn shows whether its talker walks."""
    turns: list[Cluster] = []
    going: list[int] = []
    for single in sorted(singles, key=lambda single: single.members[0].start_s):
        since_s = single.members[0].start_s - STRETCH_PAUSE_S
        going = [at for at in going if turns[at].columns.end_s.max() >= since_s and turns[at].seconds < _LONGEST_TURN_S]
        best, at = max(((odds(turns[at], single), at) for at in going), default=(0, 0))
        if best > 0:
            turns[at] = Cluster.union([turns[at], single])
        else:
            going.append(len(turns))
            turns.append(single)
    return turns


def _agglomerate(clusters: list[Cluster], odds: Odds, *, fewest: int = 0, most: float = np.inf) -> list[Cluster]:
    """Join the likeliest pair while it is likelier one person than two, or while there are too many."""
    pairs = {pair: odds(*pair) for pair in combinations(clusters, 2)}
    while len(clusters) > max(fewest, 1):
        best = max(pairs, key=pairs.__getitem__)
        if pairs[best] <= 0 and len(clusters) <= most:
            break
        union, clusters = Cluster.union(best), [cluster for cluster in clusters if cluster not in best]
        pairs = {pair: value for pair, value in pairs.items() if pair[0] not in best and pair[1] not in best}
        pairs |= {(cluster, union): odds(cluster, union) for cluster in clusters}
        clusters.append(union)
    return clusters


def _distinct(
    clusters: list[Cluster],
    singles: Mapping[Observation, Cluster],
    affinity: Affinity,
    speaks: Callable[[Cluster], bool],
) -> list[Cluster]:
    """Without the lobes of stronger clusters, and without minor ones whose speech fits those."""
    kept: list[Cluster] = []
    for cluster in sorted(clusters, key=lambda cluster: -cluster.strength):
        if any(_is_lobe(cluster, stronger) for stronger in kept):
            continue
        hosts = [stronger for stronger in kept if cluster.strength < _MINOR_SHARE * stronger.strength]
        if hosts and cluster.seconds < _MINOR_S:
            own = [singles[one] for one in cluster.members]
            fits = np.max([affinity.of_each(own, host) for host in hosts], axis=0)
            if np.median(fits) > 0:
                # Others' stray replies can pass for a walker, and take in a newcomer's only sentence.
                rest = [one for one, fit in zip(own, fits, strict=True) if fit < 0 and one.seconds >= _SENTENCE_S]
                if not rest or not speaks(cluster := Cluster.union(rest)):
                    continue
        kept.append(cluster)
    return kept


def _is_lobe(cluster: Cluster, stronger: Cluster) -> bool:
    likeness: dict[tuple[int, int | None], float] = {}
    sources = {(one.block.first, one.source) for one in stronger.members}
    for one in stronger.members:
        likeness[one.block.first, one.echo_of] = one.likeness
    for one in cluster.members:
        if (one.block.first, one.echo_of) in sources:
            likeness[one.block.first, one.source] = one.likeness
    alike = [likeness.get((one.block.first, one.source), 0) for one in cluster.members]
    blocks = len({one.block.first for one, value in zip(cluster.members, alike, strict=True) if value})
    mean = np.average(alike, weights=[one.dominance for one in cluster.members])
    weak, strong = (max(one.members, key=lambda one: one.dominance) for one in (cluster, stronger))
    beside = apart_deg(weak.azimuth_deg, strong.azimuth_deg) < _SIDE_LOBE_DEG
    margin = _SIDE_LOBE_MARGIN if beside and weak.dominance < _SIDE_LOBE_SHARE * strong.dominance else _LOBE_MARGIN
    return bool(mean > _LOBE_LIKENESS + margin / np.sqrt(blocks or 1))


def _polished(cores: list[Cluster], singles: Mapping[Observation, Cluster], affinity: Affinity) -> list[Cluster]:
    """Greedy joining errs on early evidence, so each embedded observation may change to a talker that fits better."""
    homes = {one: number for number, core in enumerate(cores) for one in core.members}
    voiced = [one for one in homes if singles[one].voice_weight]
    if len(cores) < 2 or not voiced:
        return cores
    odds = [affinity.of_each([singles[one] for one in voiced], core) for core in cores]
    homes |= dict(zip(voiced, np.argmax(odds, axis=0).tolist(), strict=True))
    parts = [[singles[one] for one, home in homes.items() if home == number] for number in range(len(cores))]
    return [Cluster.union(own) for own in parts] if all(parts) else cores
