"""Dereverberation: take from each frame what earlier frames predict of it.

This is weighted prediction error (Nakatani et al.) with the sound model's whole Σ⁻¹ as the weight.
The exact solution has channels² × taps unknowns for each frequency. Conjugate gradients reach it in
a step or two, preconditioned by the ordinary problem with one weight for each frame. With a single
white source in the model, the first step is ordinary WPE.
"""

import numpy as np

from dsp.separate.kernels.compiling import inlined, kernel
from dsp.separate.kernels.gaussian import LOADING, set_precision
from dsp.separate.kernels.hermitian import add_scaled, apply, clear, inner, invert, load_diagonal, trace
from dsp.separate.kernels.lanes import (
    WIDTH,
    Channels,
    Lanes,
    complexes,
    conj,
    dot,
    larger,
    local_complexes,
    local_reals,
    pair,
    plus_product,
    reals,
    root,
    spread,
    unset,
    zeroed,
)

# The frame before shares too much of the direct sound.
DELAY_FRAMES = 2
# So many frames stay in the first-level cache.
_TILE_FRAMES = 512 // WIDTH


@kernel
def dereverberate(
    heard: np.ndarray,
    sound: np.ndarray,
    covariances: np.ndarray,
    powers: np.ndarray,
    taps: np.ndarray,
    steps: int,
    channels: Channels,
) -> None:
    """Improve `sound`, which is `heard` minus a prediction. `heard` starts earlier, and `taps` is for each group."""
    size, frames = len(channels), sound.shape[1]
    history = heard.shape[1] - frames
    all_heard = complexes(heard.reshape(len(heard), -1, 2, WIDTH))
    all_sound, all_covariances, v = complexes(sound), reals(covariances), reals(powers)
    precisions = reals(unset((frames, size, size, WIDTH)))
    weights = reals(unset((frames, WIDTH)))
    work = complexes(unset((frames, size, 2, WIDTH)))
    colour, weighted = local_reals((size, size)), local_complexes((size,))
    for group in range(len(sound)):
        error, unknowns = all_sound[group], taps[group] * size
        # A frame's predictors are `unknowns` neighbours in this flat run of frames and channels.
        past = all_heard[group, (history - DELAY_FRAMES - taps[group] + 1) * size :]
        _weigh(all_covariances[group], v[group], precisions, colour, weights, channels)
        factor = _cholesky(_covariance(past, weights, taps[group], work, channels), channels)
        direction = complexes(zeroed((unknowns, size, 2, WIDTH)))
        solved = complexes(unset((unknowns, size, 2, WIDTH)))
        earlier_slope = spread(1)
        for _ in range(steps):
            gradient = complexes(zeroed((unknowns, size, 2, WIDTH)))
            for start in range(0, frames, _TILE_FRAMES):
                count = min(_TILE_FRAMES, frames - start)
                for frame in range(count):
                    apply(precisions[start + frame], error[start + frame], work[frame], channels)
                _correlate(work, past[start * size :], count, unknowns, gradient, channels)
            _solve(factor, gradient, solved, channels)
            slope = spread(0)
            for k in range(unknowns):
                apply(colour, solved[k], weighted, channels)
                for i in range(size):
                    solved[k, i] = weighted[i]
                    slope += dot(weighted[i], gradient[k, i])
            carried, earlier_slope = slope / larger(earlier_slope, 1e-20), slope
            for k in range(unknowns):
                for i in range(size):
                    direction[k, i] = solved[k, i] + direction[k, i] * carried
            length = slope / larger(_predict(direction, past, precisions, work, channels), 1e-20)
            for frame in range(frames):
                for i in range(size):
                    error[frame, i] -= work[frame, i] * length


@inlined
def _weigh(
    covariances: Lanes, powers: Lanes, precisions: Lanes, colour: Lanes, weights: Lanes, channels: Channels
) -> None:
    """Each frame's Σ⁻¹, and its nearest form weight · colour⁻¹."""
    precision = local_reals((len(channels), len(channels)))
    clear(colour, channels)
    for frame in range(len(weights)):
        set_precision(precision, covariances, powers[frame], channels)
        clear(precisions[frame], channels)
        add_scaled(precisions[frame], precision, spread(1), channels)
        add_scaled(colour, precision, 1 / trace(precision, channels), channels)
    load_diagonal(colour, LOADING, channels)
    invert(colour, channels)
    for frame in range(len(weights)):
        weights[frame] = larger(inner(colour, precisions[frame], channels), 0)


@inlined
def _correlate(signal: Lanes, past: Lanes, frames: int, unknowns: int, sums: Lanes, channels: Channels) -> None:
    size = len(channels)
    # Two unknowns at a time, or each sum would wait for its own last step.
    totals = local_complexes((2, size))
    for k in range(0, unknowns, 2):
        next_k = min(k + 1, unknowns - 1)
        for i in range(size):
            totals[0, i], totals[1, i] = sums[k, i], sums[next_k, i]
        for frame in range(frames):
            earlier, later = conj(past[np.uint64(frame * size + k)]), conj(past[np.uint64(frame * size + next_k)])
            for i in range(size):
                totals[0, i] = plus_product(totals[0, i], signal[np.uint64(frame), i], earlier)
                totals[1, i] = plus_product(totals[1, i], signal[np.uint64(frame), i], later)
        for i in range(size):
            sums[k, i], sums[next_k, i] = totals[0, i], totals[1, i]


@inlined
def _covariance(past: Lanes, weights: Lanes, taps: int, work: Lanes, channels: Channels) -> Lanes:
    """The lower half of the predictors' weighted covariance, as [row's tap, column, row's channel]."""
    size = len(channels)
    sums = complexes(zeroed((taps, taps * size, size, 2, WIDTH)))
    for start in range(0, len(weights), _TILE_FRAMES):
        count, tile = min(_TILE_FRAMES, len(weights) - start), past[start * size :]
        for tap in range(taps):
            for frame in range(count):
                for i in range(size):
                    work[frame, i] = tile[(frame + tap) * size + i] * weights[start + frame]
            _correlate(work, tile, count, (tap + 1) * size, sums[tap], channels)
    return sums


@inlined
def _cholesky(covariance: Lanes, channels: Channels) -> Lanes:
    """The lower factor, with reciprocals on its diagonal."""
    size, (taps, unknowns, _) = len(channels), covariance.shape
    factor = complexes(zeroed((unknowns, unknowns, 2, WIDTH)))
    total = local_complexes((size,))
    floor = spread(1e-12)
    for row in range(unknowns):
        floor += covariance[row // size, row, row % size].real * (0.1 * LOADING / unknowns)
    for tap in range(taps):
        first = tap * size
        for column in range(first + size):
            for i in range(size):
                total[i] = covariance[tap, column, i]

            for k in range(column):
                minus_conj = conj(factor[column, k]) * -1
                for i in range(size):
                    total[i] = plus_product(total[i], factor[first + i, k], minus_conj)
            scale = factor[column, column].real
            for i in range(size):
                if first + i == column:
                    scale = 1 / root(larger(total[i].real, 0) + covariance[tap, column, i].real * LOADING + floor)
            for i in range(size):
                factor[first + i, column] = (
                    pair(scale, 0) if first + i == column else total[i] * (scale * int(first + i > column))
                )
    return factor


@inlined
def _solve(factor: Lanes, gradient: Lanes, solved: Lanes, channels: Channels) -> None:
    size, unknowns = len(channels), len(factor)
    total = local_complexes((size,))
    for row in range(unknowns):
        for i in range(size):
            total[i] = gradient[row, i]
        for k in range(row):
            for i in range(size):
                total[i] = plus_product(total[i], solved[k, i], conj(factor[row, k]) * -1)
        for i in range(size):
            solved[row, i] = total[i] * factor[row, row].real
    for row in range(unknowns - 1, -1, -1):
        for i in range(size):
            total[i] = solved[row, i]
        for k in range(row + 1, unknowns):
            for i in range(size):
                total[i] = plus_product(total[i], solved[k, i], factor[k, row] * -1)
        for i in range(size):
            solved[row, i] = total[i] * factor[row, row].real


@inlined
def _predict(filters: Lanes, past: Lanes, precisions: Lanes, predicted: Lanes, channels: Channels) -> Lanes:
    """Fill in what `filters` predict, and return its weighted energy."""
    size = len(channels)
    total, weighted = local_complexes((size,)), local_complexes((size,))
    energy = spread(0)
    for frame in range(len(precisions)):
        for i in range(size):
            total[i] = pair(0, 0)
        for k in range(len(filters)):
            earlier = past[np.uint64(frame * size + k)]
            for i in range(size):
                total[i] = plus_product(total[i], filters[np.uint64(k), i], earlier)
        apply(precisions[frame], total, weighted, channels)
        for i in range(size):
            predicted[frame, i] = total[i]
            energy += dot(total[i], weighted[i])
    return energy
