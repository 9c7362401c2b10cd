"""Kernels of the sound model: each bin is Gaussian with covariance Σ = Σₙ vₙ(f, t) Rₙ(f) (Duong et al. 2010).

`sound` is (groups, frames, channels) complex lanes. The spatial `covariances` Rₙ are (groups, sources) packed
matrices. The `powers` vₙ are (sources, frames, groups) real lanes: plain (sources, frames, bins).
"""

import numpy as np

from dsp.separate.kernels.compiling import inlined, kernel
from dsp.separate.kernels.hermitian import (
    add_scaled,
    apply,
    clear,
    entry,
    inner,
    invert,
    load_diagonal,
    set_entry,
    set_outer,
    trace,
)
from dsp.separate.kernels.lanes import (
    WIDTH,
    Channels,
    Lanes,
    complexes,
    conj,
    larger,
    local_complexes,
    local_reals,
    pair,
    plus_product,
    prefetch,
    reals,
    spread,
)

# What float32 can still invert.
LOADING = 1e-5
# A talker's covariance keeps this much in every direction, so that it can still turn.
_COVARIANCE_FLOOR = 1e-4
POWER_FLOOR = 1e-6
# A group's frames lie too far apart in the powers for the processor to see them coming.
_AHEAD_FRAMES = 6


@inlined
def set_precision(
    precision: Lanes, covariances: Lanes, powers: Lanes, frame: int, group: int, channels: Channels
) -> None:
    """Σ⁻¹ of one bin, from its group's covariances."""
    clear(precision, channels)
    for source in range(len(covariances)):
        prefetch(powers, (source, frame + _AHEAD_FRAMES, group))
        add_scaled(precision, covariances[source], powers[source, frame, group], channels)
    load_diagonal(precision, LOADING, channels)
    invert(precision, channels)


@kernel
def sweep(
    sound: np.ndarray, covariances: np.ndarray, powers: np.ndarray, out: np.ndarray, spatial: bool, channels: Channels
) -> None:
    """One pass of the fit. With `spatial`, the covariances take a step towards the likelihood's maximum.

    `out[0]` gets how much of each source the bin shows, v xᴴΣ⁻¹RΣ⁻¹x, and `out[1]` how much the model
    expects, v tr(Σ⁻¹R). Their ratio says how far the power is off.
    """
    x, all_covariances, v, shown, expected = (
        complexes(sound),
        reals(covariances),
        reals(powers),
        reals(out[0]),
        reals(out[1]),
    )
    size, sources = len(channels), covariances.shape[1]
    precision, outer, solved = local_reals((size, size)), local_reals((size, size)), local_complexes((size,))
    sums = reals(np.empty((2, sources, size, size, WIDTH), np.float32))
    shown_sums, expected_sums = sums[0], sums[1]
    for group in range(len(x)):
        covariance, frames = all_covariances[group], x[group]
        for source in range(sources):
            clear(shown_sums[source], channels)
            clear(expected_sums[source], channels)
        for frame in range(len(frames)):
            set_precision(precision, covariance, v, frame, group, channels)
            apply(precision, frames[frame], solved, channels)
            set_outer(outer, solved, channels)
            for source in range(sources):
                prefetch(shown, (source, frame + _AHEAD_FRAMES, group))
                prefetch(expected, (source, frame + _AHEAD_FRAMES, group))
                power = v[source, frame, group]
                shown[source, frame, group] = power * larger(inner(covariance[source], outer, channels), 0)
                expected[source, frame, group] = larger(power * inner(covariance[source], precision, channels), 1e-20)
                if spatial:
                    add_scaled(shown_sums[source], outer, power, channels)
                    add_scaled(expected_sums[source], precision, power, channels)
        if spatial:
            for source in range(sources):
                _step_covariance(covariance[source], shown_sums[source], expected_sums[source], channels)


@inlined
def _step_covariance(covariance: Lanes, shown: Lanes, expected: Lanes, channels: Channels) -> None:
    """R ← C R Cᴴ with C = 2 (A + B)⁻¹ A, keeping the trace.

    It rests at A = B like the usual geometric-mean update, but needs no eigenvalues and turns a
    nearly rank-one covariance in a few steps where that one crawls.
    """
    size = len(channels)
    turn, turned = local_complexes((size, size)), local_complexes((size, size))
    add_scaled(expected, shown, spread(1), channels)
    load_diagonal(expected, LOADING, channels)
    load_diagonal(shown, LOADING, channels)
    invert(expected, channels)
    for i in range(size):
        for j in range(size):
            turn[i, j] = pair(0, 0)
            for k in range(size):
                turn[i, j] = plus_product(turn[i, j], entry(expected, i, k), entry(shown, k, j))
    for i in range(size):
        for j in range(size):
            turned[i, j] = pair(0, 0)
            for k in range(size):
                turned[i, j] = plus_product(turned[i, j], turn[i, k], entry(covariance, k, j))
    for i in range(size):
        for j in range(i, size):
            total = pair(0, 0)
            for k in range(size):
                total = plus_product(total, turned[i, k], conj(turn[j, k]))
            set_entry(shown, i, j, total)
    load_diagonal(shown, _COVARIANCE_FLOOR, channels)
    scale = trace(covariance, channels) / trace(shown, channels)
    clear(covariance, channels)
    add_scaled(covariance, shown, scale, channels)


@kernel
def step_powers(powers: np.ndarray, swept: np.ndarray, bins: int) -> None:
    """Multiply the lowest `bins` powers by (shown / expected)^¾, both summed over 3 by 3 bins."""
    frames = powers.shape[1]
    sums = np.zeros((2, bins + 2), np.float32)
    shown, expected = sums[0], sums[1]
    for source in range(len(powers)):
        for frame in range(frames):
            for kind in range(2):
                rows, total = swept[kind, source], sums[kind, 1:]
                before, now, after = rows[max(frame - 1, 0)], rows[frame], rows[min(frame + 1, frames - 1)]
                for at in range(bins):
                    total[at] = before[at] + now[at] + after[at]
            row = powers[source, frame]
            for at in range(bins):
                half = np.sqrt(
                    (shown[at] + shown[at + 1] + shown[at + 2]) / (expected[at] + expected[at + 1] + expected[at + 2])
                )
                row[at] = max(row[at] * half * np.sqrt(half), np.float32(POWER_FLOOR))


@kernel
def wiener(
    sound: np.ndarray,
    covariances: np.ndarray,
    powers: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
    channels: Channels,
) -> None:
    """The first sources as one channel hears them, v · row · Σ⁻¹x, into `out` (sources, frames, bins) complex."""
    x, all_covariances, v, all_rows = complexes(sound), reals(covariances), reals(powers), complexes(rows)
    size = len(channels)
    precision, solved = local_reals((size, size)), local_complexes((size,))
    parts = np.empty((1, 2, WIDTH), np.float32)
    heard = complexes(parts)
    for group in range(len(x)):
        covariance, frames, row = all_covariances[group], x[group], all_rows[group]
        for frame in range(len(frames)):
            set_precision(precision, covariance, v, frame, group, channels)
            apply(precision, frames[frame], solved, channels)
            for source in range(len(row)):
                total = pair(0, 0)
                for i in range(size):
                    total = plus_product(total, row[source, i], solved[i])
                prefetch(out, (source, frame + _AHEAD_FRAMES, group * WIDTH))
                heard[0] = total * v[source, frame, group]
                for lane in range(WIDTH):
                    out[source, frame, np.uint64(group * WIDTH + lane)] = complex(parts[0, 0, lane], parts[0, 1, lane])
