"""How many people talk and from where: peaks of each block's histogram, joined across blocks by direction."""

from typing import NamedTuple

import numpy as np

from dsp.arrays import angle_between
from dsp.papers.primitives.blocks import block_edges
from dsp.papers.primitives.histograms import Histograms
from dsp.smoothing import bell

_BLOCK_S = 5.0
# Histograms are read through a bell this wide, on a grid of whole degrees.
_BELL_DEG = 4.0
_GRID_DEG = np.arange(360.0)
# About a syllable's votes. Less is a click or chance.
_FEWEST_VOTES = 25.0
# Peaks of different blocks this close are one talker who shifts in the seat.
SAME_TALKER_DEG = 15.0


class Peak(NamedTuple):
    azimuth_deg: float
    votes: float
    share: float


def _density(histogram: np.ndarray) -> np.ndarray:
    """The votes near each whole degree."""
    centres = np.arange(len(histogram)) * 360 / len(histogram)
    return histogram @ _bells(centres, max(_BELL_DEG, 0.6 * 360 / len(histogram)))


def _peaks(histogram: np.ndarray) -> list[Peak]:
    """Local maxima, strongest first. `votes` is the height over the dip towards any higher peak."""
    curve = _density(histogram)
    found = []
    for top in np.flatnonzero((curve > np.roll(curve, 1)) & (curve >= np.roll(curve, -1))):
        around = np.roll(curve, -top)[1:]
        dips = [
            side[: np.argmax(np.append(side, np.inf) > curve[top])].min(initial=curve[top])
            for side in (around, around[::-1])
        ]
        height = curve[top] - max(dips)
        found.append(Peak(float(top), height, height / curve.max()))
    return sorted(found, key=lambda peak: -peak.votes)


def distinct_peaks(histogram: np.ndarray, threshold: float) -> list[Peak]:
    return [peak for peak in _peaks(histogram) if peak.share >= threshold and peak.votes >= _FEWEST_VOTES]


def talker_azimuths(histograms: Histograms, *, fewest: int, most: int, threshold: float) -> np.ndarray:
    """The talkers' azimuths in degrees, best supported first. There are none where nothing stands out."""
    blocks = [histograms.over(span) for span in block_edges(histograms.seconds, _BLOCK_S)]
    joined = _joined([peak for histogram in blocks for peak in distinct_peaks(histogram, threshold)])
    # Chance peaks add up over many blocks, so a longer recording asks for more. An hour asks for a few words.
    sure = sum(total >= _FEWEST_VOTES * len(blocks) ** 0.5 for _, total in joined)
    seats = [seat for seat, _ in joined[: min(max(sure, fewest, 1), most)]]
    if seats:
        whole = np.sum(blocks, axis=0)
        while len(seats) < fewest:
            seats.append(_next_seat(whole, seats))
    return np.array(seats)


def _joined(found: list[Peak]) -> list[tuple[float, float]]:
    """The seats that the peaks gather around, each with its votes, most votes first."""
    azimuths, weights = np.array([(peak.azimuth_deg, peak.votes) for peak in found]).reshape(-1, 2).T
    seats = []
    while len(azimuths):
        seat = float(np.argmax(weights @ _bells(azimuths, SAME_TALKER_DEG / 2)))
        others = angle_between(azimuths, seat) > SAME_TALKER_DEG
        seats.append((seat, float(weights[~others].sum())))
        azimuths, weights = azimuths[others], weights[others]
    return sorted(seats, key=lambda seat: -seat[1])


def _next_seat(histogram: np.ndarray, seats: list[float]) -> float:
    """Where `seats` leave the most votes unexplained: a weak peak, or the shoulder of a strong one."""
    curve = _density(histogram)
    explained = (curve[np.array(seats, int), None] * _bells(np.array(seats), 2.5 * _BELL_DEG)).max(axis=0)
    free = angle_between(_GRID_DEG, np.array(seats)[:, None]).min(axis=0) > 2 * _BELL_DEG
    return float(np.argmax(np.where(free, curve - explained, -np.inf)))


def _bells(centres_deg: np.ndarray, width_deg: float) -> np.ndarray:
    return bell(angle_between(centres_deg[:, None], _GRID_DEG), width_deg)
