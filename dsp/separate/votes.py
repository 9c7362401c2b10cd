"""Where sound comes from: each bin in which it rises votes for a direction.

A rise is mostly direct sound, since reflections come later, and a fan or a hum has none.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dsp.separate.band import Band
from dsp.separate.directions import AZIMUTHS_DEG, BELOW, PEAK_BLUR_DEG, apart_deg, blur, pointing
from dsp.separate.kernels import gathering
from dsp.separate.kernels.lanes import to_lanes
from dsp.separate.microphones import Microphones
from dsp.smoothing import bell, moving_sum

# About a syllable.
MOMENT_FRAMES = 15
_LOWEST_HZ = 200
_SENSOR_NOISE = 0.02
# So many neighbouring bins are matched against the same plane waves.
_GROUP_BINS = 8
_QUIET_PERCENTILE = 15
_ABOVE_NOISE = 4
_LEAST_RISE, _STEEPEST_RISE = 1.1, 30
# A vote that shares less than this with any plane wave counts nothing.
_WORST_MATCH = 0.5
# How widely a vote is spread to find the moment's majority, and to count it.
_MAJORITY_BLUR_DEG, _TALLY_BLUR_DEG = 9.0, 4.0
_ELEVATION_STEPS_DEG = np.arange(-76.0, 77, 8), np.arange(-4.0, 5)


@dataclass(frozen=True)
class Votes:
    """A row for each vote. `views` turn the band's whitened channels into ones in which diffuse sound is white."""

    bins: np.ndarray
    frames: np.ndarray
    cells: np.ndarray
    rises: np.ndarray
    weights: np.ndarray
    above_noise_db: np.ndarray
    covariances: np.ndarray
    views: np.ndarray


def cast_votes(band: Band) -> Votes:
    microphones, hertz = band.microphones, tuple(band.hertz)
    views = _undiffusing(microphones, hertz) @ band.colouring
    sound = gathering.mixed(to_lanes(views), band.sound, band.channels)
    power = gathering.with_neighbours(gathering.power(sound, band.channels))
    loudness = power / _noise_floor(power)

    # Neighbouring bins share most of their sound, so every second one will do.
    voters = np.flatnonzero((band.hertz >= _LOWEST_HZ) & (band.hertz <= microphones.highest_vote_hz))[:-1:2]
    heard = loudness[:, voters].T
    rises = heard[:, 3:] / (np.maximum(heard[:, 1:-2], heard[:, :-3]) + np.float32(1e-6))
    rows, frames = np.nonzero((rises > _LEAST_RISE) & (heard[:, 3:] > _ABOVE_NOISE))
    above_noise_db = 10 * np.log10(heard[rows, frames + 3])
    rises, bins, frames = np.log(np.minimum(rises[rows, frames], _STEEPEST_RISE)), voters[rows], frames + 3
    covariances = gathering.neighbourhoods(sound, bins, frames, band.channels).reshape(
        len(bins), len(band.channels) ** 2
    )

    cells, waves = _plane_waves(microphones, hertz)
    best, matches = np.zeros(len(bins), int), np.zeros(len(bins), np.float32)
    edges = np.searchsorted(bins, np.arange(len(waves) + 1) * _GROUP_BINS)
    for group in np.flatnonzero(np.diff(edges)):
        own = slice(edges[group], edges[group + 1])
        scores = covariances[own] @ waves[group]
        best[own] = scores.argmax(axis=1)
        matches[own] = scores[np.arange(len(scores)), best[own]]
    weights = rises * np.clip((matches - _WORST_MATCH) / (1 - _WORST_MATCH), 0, 1) ** 2
    return Votes(bins, frames, cells[best], rises, weights, above_noise_db, covariances, views)


def doa_histogram(votes: Votes, frames: int, shares: np.ndarray | float = 1.0) -> np.ndarray:
    """A source's `shares` of the votes, shaped (frames, cells)."""
    cells = len(AZIMUTHS_DEG)
    counts = np.bincount(votes.frames * cells + votes.cells, votes.weights * shares, frames * cells)
    return counts.reshape(frames, cells).astype(np.float32)


def tally(votes: Votes, frames: int) -> np.ndarray:
    """The DOA histogram with the votes that the moment's majority outvotes, such as reflections, muted."""
    counts = doa_histogram(votes, frames)
    around = moving_sum(moving_sum(counts @ blur(_MAJORITY_BLUR_DEG), 3), 5)
    share = around / (around.max(axis=1, keepdims=True) + np.float32(1e-9))
    return (counts * share * share * share) @ blur(_TALLY_BLUR_DEG)


def elevation_deg(band: Band, votes: Votes, shares: np.ndarray, azimuth_deg: float) -> float | None:
    """The elevation that a source's `shares` of the votes from `azimuth_deg` point to."""
    offsets = apart_deg(AZIMUTHS_DEG, azimuth_deg)[votes.cells]
    near = np.flatnonzero(offsets <= 3 * PEAK_BLUR_DEG)
    if not band.microphones.hears_height or not len(near):
        return None
    if np.isnan(azimuth_deg):
        return -90.0
    by_group = np.zeros((len(band.bins) // _GROUP_BINS, len(near)), np.float32)
    closeness = bell(offsets[near], PEAK_BLUR_DEG)
    by_group[votes.bins[near] // _GROUP_BINS, np.arange(len(near))] = (votes.weights * shares)[near] * closeness + 1e-20
    covariances, best = by_group @ votes.covariances[near], 0.0
    for steps in _ELEVATION_STEPS_DEG:
        waves = _waves(band.microphones, tuple(band.hertz), pointing(azimuth_deg, best + steps))
        best += steps[np.einsum("gk,gkd->d", covariances, waves).argmax()]
    return float(best)


def _noise_floor(power: np.ndarray) -> np.ndarray:
    sampled = power[::3]
    totals = sampled.sum(axis=1)
    # Digital silence says nothing about the room's noise.
    sampled = np.sort(sampled[totals >= 1e-9 * totals.max()], axis=0)
    return sampled[len(sampled) * _QUIET_PERCENTILE // 100] + np.float32(1e-7 * totals.max() / power.shape[1] + 1e-20)


@lru_cache(maxsize=4)
def _undiffusing(microphones: Microphones, hertz: tuple[float, ...]) -> np.ndarray:
    values, vectors = np.linalg.eigh(microphones.diffuse(np.array(hertz)))
    return (vectors / np.sqrt(values + _SENSOR_NOISE)[:, None]) @ vectors.swapaxes(1, 2)


@lru_cache(maxsize=4)
def _plane_waves(microphones: Microphones, hertz: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The directions that a vote can choose from: their azimuth cells and their `_waves`."""
    cells, elevations = np.arange(BELOW), [-25, 5, 35] if microphones.hears_height else [10, 50]
    if microphones.facing_deg is not None:
        cells = cells[apart_deg(AZIMUTHS_DEG[cells], microphones.facing_deg) <= 90]
        elevations = elevations if microphones.hears_height else [0]
    cells, heights = np.repeat(cells, len(elevations)), np.tile(elevations, len(cells))
    # A row of microphones cannot tell below from in front.
    if microphones.facing_deg is None:
        cells, heights = np.append(cells, BELOW), np.append(heights, -90)
    return cells, _waves(microphones, hertz, pointing(AZIMUTHS_DEG[cells], heights))


def _waves(microphones: Microphones, hertz: tuple[float, ...], directions: np.ndarray) -> np.ndarray:
    """(groups, channels², directions), such that a packed covariance times it is the share of that plane wave."""
    centres = slice(_GROUP_BINS // 2, None, _GROUP_BINS)
    steering = microphones.steering(np.array(hertz[centres]), directions)
    steering = _undiffusing(microphones, hertz)[centres] @ steering.transpose(1, 2, 0)
    steering = (steering / np.linalg.norm(steering, axis=1, keepdims=True)).astype(np.complex64)
    outer = steering[:, :, None] * steering[:, None].conj()
    row, column = np.indices(outer.shape[1:3])[..., None]
    waves = np.where(row <= column, outer.real, -outer.imag) * np.where(row == column, 1, 2).astype(np.float32)
    return waves.reshape(len(waves), -1, len(directions))
