"""What speech looks like, which the sound model does not know: a small network that corrects its Wiener filter.

For each talker and bin, it rescales their power and the noise's before the filter, so that the filter aims elsewhere,
and then blends the bin with its four neighbours. `scripts/postfilter` fits the weights.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dsp.networks import open_network
from dsp.separate.kernels.gathering import mixed
from dsp.separate.kernels.gaussian import sweep
from dsp.separate.kernels.lanes import WIDTH, as_channels, by_bin, by_group, from_lanes, to_lanes, unset
from dsp.separate.wiener import WienerFilter, frame_powers
from dsp.smoothing import moving_sum, runs

NETWORK = Path(__file__).with_name("postfilter.onnx")
BINS, FEATURES = 320, 16
# The later and earlier frames and bins of each pair, as slices of (talkers, frames, bins).
_FRAMES, _BINS = (np.s_[:, 1:], np.s_[:, :-1]), (np.s_[:, :, 1:], np.s_[:, :, :-1])
_FLOOR = np.float32(1e-5)
# Pieces keep the network's memory small. It looks further than their context, but hardly uses that.
_PIECE_FRAMES, _CONTEXT_FRAMES = 176, 4
# On voices unlike those it learnt from, the whole blend scrubs too hard.
_TRUST = np.float32(0.6)
_SYLLABLE_FRAMES = 9
# A talker matters with these shares of the loudest power: of that moment, and of the block.
_RIVAL_SHARE, _AUDIBLE_SHARE = 0.03, 0.005


def postfiltered(wiener: WienerFilter, *, everywhere: bool) -> np.ndarray:
    """The talkers, shaped (talkers, frames, bins), of a filter for `BINS` bins that start at a multiple of four.

    Unless `everywhere`, only what gains most is corrected: those who overlap, while they do, and below 2 kHz.
    """
    talkers = wiener.talkers()
    contested = np.ones(talkers.shape[:2], bool) if everywhere else _contested(talkers)
    bins = BINS if everywhere else BINS // 2
    for frames, piece, inner in _pieces(wiener, contested.max(axis=0), bins):
        chosen = np.flatnonzero(contested[:, frames].any(axis=1))
        piece, weights = _judged(piece, chosen)
        spectra = piece.talkers()
        spectra[chosen] = blended(spectra[chosen], _TRUST * weights, advance(spectra))
        talkers[:, frames, :bins] = spectra[:, inner]
    return talkers


def corrected_powers(wiener: WienerFilter) -> np.ndarray:
    """The powers as the network would have them. They are a better start for the rest of a fit, too."""
    powers, (frames, sources) = unset(wiener.powers.shape), wiener.powers.shape[1:3]
    for own, piece, inner in _pieces(wiener, np.ones(frames, bool), BINS):
        powers[:, own] = _judged(piece, np.arange(sources - 1))[0].powers[:, inner]
    return powers


def _pieces(wiener: WienerFilter, marked: np.ndarray, bins: int) -> Iterator[tuple[slice, WienerFilter, slice]]:
    """Runs of the `marked` frames, each with the filter for it and its context, and its place in that."""
    for first, last in runs(marked, 2 * _CONTEXT_FRAMES):
        for start in range(first, last, _PIECE_FRAMES):
            stop, lead = min(start + _PIECE_FRAMES, last), min(start, _CONTEXT_FRAMES)
            piece = wiener.part(slice(start - lead, stop + _CONTEXT_FRAMES), bins)
            yield slice(start, stop), piece, slice(lead, lead + stop - start)


def _contested(talkers: np.ndarray) -> np.ndarray:
    """For each talker and frame, whether they and someone else are both loud enough to matter."""
    powers = moving_sum(frame_powers(talkers).T, _SYLLABLE_FRAMES).T
    loud = powers > np.maximum(_RIVAL_SHARE * powers.max(axis=0), _AUDIBLE_SHARE * powers.max())
    return loud & (loud.sum(axis=0) > 1)


def _judged(wiener: WienerFilter, chosen: np.ndarray) -> tuple[WienerFilter, np.ndarray]:
    """The filter with the powers of the `chosen` talkers and the noise corrected, and the weights for their blend."""
    talkers = wiener.talkers()
    (own, noise), weights = _network().run(None, {"features": features(wiener, talkers)[chosen]})
    gains = np.zeros((len(talkers) + 1, *talkers.shape[1:]), np.float32)
    gains[chosen], gains[-1] = own, noise.mean(axis=0)
    powers = by_group(np.exp(gains))
    powers *= wiener.powers
    return replace(wiener, powers=powers), weights.view(np.complex64)[..., 0]


def features(wiener: WienerFilter, talkers: np.ndarray) -> np.ndarray:
    """Shaped (talkers, FEATURES, frames, bins). Neither the level nor the kind of array shows in them."""
    scales = np.linalg.norm(wiener.first_channel, axis=1).astype(np.float32)
    channels = as_channels(wiener.sound.shape[2])
    mixing = to_lanes(wiener.first_channel[:, None] / scales[:, None, None])
    sound, heard = (from_lanes(mixed(mixing, one, channels))[..., 0].T.copy() for one in (wiener.sound, wiener.heard))
    own = talkers / scales
    rest, reverberation = sound - own, heard - sound
    swept = unset((*wiener.powers.shape[:3], 2, WIDTH))
    sweep(wiener.sound, wiener.covariances, wiener.powers, swept, False, channels)
    shown, expected = (by_bin(swept[:, :, :-1, kind]) for kind in range(2))
    powers = by_bin(wiener.powers)

    # The factors and offsets only bring each plane near -1 to 1.
    values = np.zeros((len(own), FEATURES, *own.shape[1:]), np.float32)
    planes = iter(values.swapaxes(0, 1))
    (own, own_power), (rest, rest_power), (reverberation, reverberant_power) = map(_polar, (own, rest, reverberation))
    rivals = powers[:-1].sum(axis=0) - powers[:-1]
    for power in (own_power, rest_power, reverberant_power, powers[:-1], rivals, powers[-1]):
        next(planes)[:] = np.log(power + _FLOOR) * 0.3 + 1.2
    next(planes)[:] = 2 * np.sqrt(expected) - 1
    next(planes)[:] = 0.7 * np.log(shown / expected + 1e-3)
    next(planes)[:] = 0.5 * (np.log(scales) - np.log(scales).mean())
    next(planes)[:] = 2 * np.sqrt(np.linspace(0, 1, BINS)[: len(scales)]) - 1
    for other in (rest, reverberation):
        next(planes)[:] = (own * other.conj()).real
    for (later, earlier), usual in ((_FRAMES, advance(talkers)), (_BINS, -1)):
        turn = own[later] * (own[earlier] * usual).conj()
        next(planes)[later], next(planes)[later] = turn.real, turn.imag
    return values


def advance(talkers: np.ndarray) -> np.ndarray:
    """How far a steady tone at each bin's centre turns in a hop, which is a quarter of a frame."""
    return np.resize(np.array([1, 1j, -1, -1j], np.complex64), talkers.shape[2])


def blended(talkers: Any, weights: Any, advance: Any) -> Any:
    """Each bin, plus itself and its neighbours by the five `weights`. Fitting calls this with tensors."""
    blend = talkers + weights[0] * talkers
    (later, earlier), (higher, lower) = _FRAMES, _BINS
    blend[later] += weights[1][later] * (talkers[earlier] * advance)
    blend[earlier] += weights[2][earlier] * (talkers[later] * advance.conj())
    blend[higher] -= weights[3][higher] * talkers[lower]
    blend[lower] -= weights[4][lower] * talkers[higher]
    return blend


def _polar(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The phases as unit numbers, shorter where there is next to nothing, and the powers."""
    powers = np.square(spectra.real) + np.square(spectra.imag)
    return spectra * (1 / np.sqrt(powers + 0.1 * _FLOOR)), powers


@cache
def _network() -> Any:
    return open_network(NETWORK)
