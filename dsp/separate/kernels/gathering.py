"""Kernels that bring spectra into the lanes layout, (groups, frames, channels), and look at them there."""

import numpy as np

from dsp.separate.kernels.compiling import kernel
from dsp.separate.kernels.gaussian import TILE_FRAMES
from dsp.separate.kernels.hermitian import add_scaled, set_outer
from dsp.separate.kernels.lanes import (
    WIDTH,
    Channels,
    complexes,
    dot,
    load_bins,
    local_complexes,
    local_reals,
    pair,
    plus_product,
    reals,
    spread,
    unset,
    zeroed,
)


@kernel
def gather(spectra: np.ndarray, first_bin: int, groups: int, channels: Channels) -> tuple[np.ndarray, np.ndarray]:
    """Some bins of `spectra` (channels, frames, bins) in lanes, and their packed mean covariance."""
    size, frames = len(channels), spectra.shape[1]
    sound = unset((groups, frames, size, 2, WIDTH))
    covariance = zeroed((groups, size, size, WIDTH))
    x, sums, outer = complexes(sound), reals(covariance), local_reals((size, size))
    for start in range(0, frames, TILE_FRAMES):
        for group in range(groups):
            for frame in range(start, min(start + TILE_FRAMES, frames)):
                for i in range(size):
                    x[group, frame, i] = load_bins(spectra, (i, frame, first_bin + group * WIDTH))
                set_outer(outer, x[group, frame], channels)
                add_scaled(sums[group], outer, spread(1 / frames), channels)
    return sound, covariance


@kernel
def mixed(matrices: np.ndarray, sound: np.ndarray, channels: Channels) -> np.ndarray:
    """Each frequency's matrix times its channels."""
    size, result = len(channels), unset((*sound.shape[:2], matrices.shape[1], 2, WIDTH))
    mixing, x, y, given = complexes(matrices), complexes(sound), complexes(result), local_complexes((size,))
    for group in range(len(x)):
        for frame in range(x.shape[1]):
            for i in range(size):
                given[i] = x[group, frame, i]
            for i in range(mixing.shape[1]):
                total = pair(0, 0)
                for j in range(size):
                    total = plus_product(total, mixing[group, i, j], given[j])
                y[group, frame, i] = total
    return result


@kernel
def power(sound: np.ndarray, channels: Channels) -> np.ndarray:
    """The sum over channels, shaped (frames, bins)."""
    groups, frames = sound.shape[:2]
    result = unset((frames, groups, WIDTH))
    x, out = complexes(sound), reals(result)
    for group in range(groups):
        for frame in range(frames):
            total = spread(0)
            for i in range(len(channels)):
                total += dot(x[group, frame, i], x[group, frame, i])
            out[frame, group] = total
    return result.reshape(frames, groups * WIDTH)


def with_neighbours(powers: np.ndarray) -> np.ndarray:
    """`powers` (frames, bins), each but the outermost summed with the bins beside it."""
    sums = powers.copy()
    sums[:, 1:-1] += powers[:, :-2] + powers[:, 2:]
    return sums


@kernel
def neighbourhoods(sound: np.ndarray, bins: np.ndarray, frames: np.ndarray, channels: Channels) -> np.ndarray:
    """For each bin and frame, the packed covariance of it and its two neighbours in frequency, with trace 1."""
    size = len(channels)
    result = np.zeros((len(bins), size, size), np.float32)
    for point in range(len(bins)):
        total = np.float32(1e-30)
        for at in range(bins[point] - 1, bins[point] + 2):
            x, lane = sound[at // WIDTH, frames[point]], np.uint64(at % WIDTH)
            for i in range(size):
                for j in range(size):
                    if j >= i:
                        result[point, i, j] += x[i, 0, lane] * x[j, 0, lane] + x[i, 1, lane] * x[j, 1, lane]
                    else:
                        result[point, i, j] += x[j, 1, lane] * x[i, 0, lane] - x[j, 0, lane] * x[i, 1, lane]
        for i in range(size):
            total += result[point, i, i]
        for i in range(size):
            for j in range(size):
                result[point, i, j] /= total
    return result
