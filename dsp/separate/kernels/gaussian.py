"""Kernels of the sound model: each bin is Gaussian with covariance Σ = Σₙ vₙ(f, t) Rₙ(f) (Duong et al. 2010).

`sound` is (groups, frames, channels) complex lanes. The spatial `covariances` Rₙ are (groups, sources) packed
matrices. The `powers` vₙ are (groups, frames, sources) real lanes. So a kernel reads memory in order.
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
    bins_above,
    bins_below,
    complexes,
    conj,
    larger,
    local_complexes,
    local_reals,
    pair,
    plus_product,
    reals,
    root,
    spread,
    store_bins,
    unset,
    zeroed,
)

# What float32 can still invert.
LOADING = 1e-5
# A talker's covariance keeps this much in every direction, so that it can still turn.
_COVARIANCE_FLOOR = 1e-4
POWER_FLOOR = 1e-6
# A whole step of the levels overshoots.
_LEVEL_STEP = np.float32(0.8)
# So many frames of every group stay in the second-level cache, while they change layout.
TILE_FRAMES = 32


@inlined
def set_precision(precision: Lanes, covariances: Lanes, powers: Lanes, channels: Channels) -> None:
    """Σ⁻¹ of one bin, from each source's covariance and power there."""
    clear(precision, channels)
    for source in range(len(covariances)):
        add_scaled(precision, covariances[source], powers[source], channels)
    load_diagonal(precision, LOADING, channels)
    invert(precision, channels)


@kernel
def sweep(
    sound: np.ndarray, covariances: np.ndarray, powers: np.ndarray, out: np.ndarray, spatial: bool, channels: Channels
) -> None:
    """One pass of the fit. With `spatial`, the covariances take a step towards the likelihood's maximum.

    `out` gets a pair for each power: how much of that source the bin shows, v xᴴΣ⁻¹RΣ⁻¹x, and how much the model
    expects, v tr(Σ⁻¹R). Their ratio says how far the power is off.
    """
    x, all_covariances, v, swept = complexes(sound), reals(covariances), reals(powers), complexes(out)
    size, sources = len(channels), covariances.shape[1]
    precision, outer, solved = local_reals((size, size)), local_reals((size, size)), local_complexes((size,))
    sums = reals(unset((2, sources, size, size, WIDTH)))
    shown_sums, expected_sums = sums[0], sums[1]
    for group in range(len(x)):
        covariance, frames = all_covariances[group], x[group]
        for source in range(sources):
            clear(shown_sums[source], channels)
            clear(expected_sums[source], channels)
        for frame in range(len(frames)):
            set_precision(precision, covariance, v[group, frame], channels)
            apply(precision, frames[frame], solved, channels)
            set_outer(outer, solved, channels)
            for source in range(sources):
                power = v[group, frame, source]
                shown = power * larger(inner(covariance[source], outer, channels), 0)
                expected = larger(power * inner(covariance[source], precision, channels), 1e-20)
                swept[group, frame, source] = pair(shown, expected)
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
def step_levels(powers: np.ndarray, swept: np.ndarray) -> None:
    """Multiply each source's powers in a frame by (shown / expected)^0.8, both summed over the swept bins."""
    frames, sources = powers.shape[1:3]
    totals = zeroed((frames, sources, 2, WIDTH))
    v, pairs, sums = reals(powers), complexes(swept), complexes(totals)
    for group in range(len(pairs)):
        for frame in range(frames):
            for source in range(sources):
                sums[frame, source] += pairs[group, frame, source]
    steps = np.empty((frames, sources), np.float32)
    for frame in range(frames):
        for source in range(sources):
            steps[frame, source] = (totals[frame, source, 0].sum() / totals[frame, source, 1].sum()) ** _LEVEL_STEP
    for group in range(len(v)):
        for frame in range(frames):
            for source in range(sources):
                v[group, frame, source] = larger(v[group, frame, source] * steps[frame, source], POWER_FLOOR)


@kernel
def step_powers(powers: np.ndarray, swept: np.ndarray) -> None:
    """Multiply the powers of the swept bins by (shown / expected)^¾, both summed over 3 by 3 bins."""
    frames, sources = powers.shape[1:3]
    v, pairs, sums = reals(powers), complexes(swept), complexes(unset((frames, sources, 2, WIDTH)))
    for group in range(len(pairs)):
        for frame in range(frames):
            for source in range(sources):
                own = pairs[group, frame, source]
                lower = pairs[group - 1, frame, source] if group else pair(0, 0)
                upper = pairs[group + 1, frame, source] if group + 1 < len(pairs) else pair(0, 0)
                below = pair(bins_below(lower.real, own.real), bins_below(lower.imag, own.imag))
                above = pair(bins_above(own.real, upper.real), bins_above(own.imag, upper.imag))
                sums[frame, source] = below + own + above
        for frame in range(frames):
            before, after = max(frame - 1, 0), min(frame + 1, frames - 1)
            for source in range(sources):
                around = sums[before, source] + sums[frame, source] + sums[after, source]
                half = root(around.real / around.imag)
                v[group, frame, source] = larger(v[group, frame, source] * half * root(half), POWER_FLOOR)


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
    size, frames = len(channels), sound.shape[1]
    precision, solved = local_reals((size, size)), local_complexes((size,))
    for start in range(0, frames, TILE_FRAMES):
        for group in range(len(x)):
            covariance, row = all_covariances[group], all_rows[group]
            for frame in range(start, min(start + TILE_FRAMES, frames)):
                set_precision(precision, covariance, v[group, frame], channels)
                apply(precision, x[group, frame], solved, channels)
                for source in range(len(row)):
                    total = pair(0, 0)
                    for i in range(size):
                        total = plus_product(total, row[source, i], solved[i])
                    store_bins(out, (source, frame, group * WIDTH), total * v[group, frame, source])
