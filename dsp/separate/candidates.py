"""Who might be talking in a block. Too many are proposed, and the fitted model thins them out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dsp.separate.directions import AZIMUTHS_DEG, BELOW, apart_deg, cell_of
from dsp.separate.evidence import Evidence

_MOST_PROPOSED = 8
_PEAK_CELLS = 3
_PEAKS_APART_DEG = 13
_WEAKEST_PEAK = 1.0
_WEAKEST_PEAK_SHARE = 0.002
_BELOW_SHARE = 0.3
# A talker beside a louder one may be only a shoulder on that one's peak.
_SHOULDERS_APART_DEG = 23
_WEAKEST_SHOULDER = 3.0
_WEAKEST_SHOULDER_SHARE = 0.035
# Where someone has clearly spoken in another block, a few votes are enough.
_CLEAR_PEAK, _CLEAR_PEAK_SHARE = 30.0, 0.05
_USUAL_APART_DEG = 18
_FEWEST_USUAL_VOTES = 2.0
# The likeness from which two are one voice. A faint voice shares much with a loud one that leaks into it.
_DOMINANCES, _SAME_VOICE = (30.0, 150.0), (0.5, 0.45)
# From here on, even a count that the user asked for does not keep them apart.
_SURELY_SAME_VOICE = 0.6
_FEWEST_ONSETS = 3.0


@dataclass(frozen=True)
class Hint:
    """A talker whom the user told of. `active` marks the block's frames in which they are said to talk."""

    talker: int
    azimuth_deg: float
    active: np.ndarray | None = None


def has_votes(histogram: np.ndarray, azimuth_deg: float) -> bool:
    return bool(histogram[apart_deg(AZIMUTHS_DEG, azimuth_deg) <= _PEAKS_APART_DEG].max() >= _WEAKEST_PEAK)


def usual_azimuths(histograms: Iterable[np.ndarray]) -> list[float]:
    """Where someone clearly speaks in any of these blocks."""
    clear = np.zeros(len(AZIMUTHS_DEG))
    for histogram in histograms:
        peaks = _peaks(_without_ceiling(histogram))
        clear += peaks * (peaks >= max(_CLEAR_PEAK, _CLEAR_PEAK_SHARE * peaks.max()))
    return _strongest(clear, [], _USUAL_APART_DEG, _MOST_PROPOSED * 2)


def propose(
    histogram: np.ndarray, hinted_deg: Sequence[float], usual_deg: Sequence[float], *, fewest: int
) -> list[float]:
    """Azimuths of the hinted talkers, each moved to a peak if one is near, and then of the others."""
    histogram = _without_ceiling(histogram)
    peaks, top = _peaks(histogram), histogram.max()
    usual = histogram * (np.isin(np.arange(len(histogram)), cell_of(usual_deg)) & (histogram >= _FEWEST_USUAL_VOTES))
    shoulders = histogram * (histogram >= max(_WEAKEST_SHOULDER, _WEAKEST_SHOULDER_SHARE * top))
    azimuths = []
    for hinted in hinted_deg:
        offsets = apart_deg(AZIMUTHS_DEG, hinted)
        nearest = offsets <= apart_deg(AZIMUTHS_DEG[:, None], hinted_deg).min(axis=1)
        near = peaks * (nearest & (offsets <= _PEAKS_APART_DEG))
        azimuths.append(float(AZIMUTHS_DEG[near.argmax()]) if near.any() else hinted)
    most = max(_MOST_PROPOSED, fewest)
    azimuths = _strongest(peaks, azimuths, _PEAKS_APART_DEG, most)
    azimuths = _strongest(usual, azimuths, _USUAL_APART_DEG, most)
    azimuths = _strongest(shoulders, azimuths, _SHOULDERS_APART_DEG, most)
    return _strongest(histogram + 1e-9, azimuths, _PEAKS_APART_DEG, fewest)


def families(evidence: Evidence, *, kept: int, fewest: int) -> list[list[int]]:
    """Which supposed talkers are one person. Those without evidence are in no family; the first `kept` stay apart."""
    count = len(evidence.onsets)
    members = {talker: [talker] for talker in range(count)}
    joined: set[int] = set()
    pairs = sorted(zip(*np.triu_indices(count, 1), strict=True), key=lambda pair: -evidence.likeness[pair])
    for first, second in ((int(first), int(second)) for first, second in pairs):
        dominance = min(evidence.dominance[first, second].max(), evidence.dominance[second, first].max())
        alike = evidence.likeness[first, second] > np.interp(dominance, _DOMINANCES, _SAME_VOICE)
        spare = len(members) > fewest or evidence.likeness[first, second] > _SURELY_SAME_VOICE
        # Evidence about a changed talker is stale until the next fit.
        if alike and spare and second >= kept and not joined & {first, second}:
            members[first] += members.pop(second)
            joined |= {first, second}
    for talker in np.argsort(evidence.onsets).tolist():
        unwanted = evidence.onsets[talker] < _FEWEST_ONSETS
        if unwanted and talker >= kept and talker not in joined and len(members) > fewest:
            del members[talker]
    return list(members.values())


def _without_ceiling(histogram: np.ndarray) -> np.ndarray:
    """A flat array hears the ceiling's reflections as from below, so that cell needs many votes."""
    return np.append(histogram[:BELOW], histogram[BELOW] * (histogram[BELOW] >= _BELOW_SHARE * histogram.max()))


def _peaks(histogram: np.ndarray) -> np.ndarray:
    ring = [np.roll(histogram[:BELOW], shift) for shift in range(-_PEAK_CELLS, _PEAK_CELLS + 1)]
    around = np.append(np.max(ring, axis=0), histogram[BELOW])
    return histogram * ((histogram == around) & (histogram >= max(_WEAKEST_PEAK, _WEAKEST_PEAK_SHARE * around.max())))


def _strongest(heights: np.ndarray, taken_deg: Sequence[float], spacing_deg: float, most: int) -> list[float]:
    """`taken_deg`, and then the highest cells that keep their distance, up to `most` in all."""
    azimuths = list(taken_deg)
    while len(azimuths) < most:
        free = heights * (apart_deg(AZIMUTHS_DEG[:, None], azimuths) > spacing_deg).all(axis=1)
        if not free.any():
            break
        azimuths.append(float(AZIMUTHS_DEG[free.argmax()]))
    return azimuths
