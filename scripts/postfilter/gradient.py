"""The Wiener filter as a torch function of its powers."""

from dataclasses import replace

import numpy as np
import torch
from numba import njit

from dsp.separate.kernels.gaussian import set_precision
from dsp.separate.kernels.hermitian import apply
from dsp.separate.kernels.lanes import (
    Channels,
    as_channels,
    by_bin,
    by_group,
    complexes,
    conj,
    dot,
    local_complexes,
    local_reals,
    pair,
    plus_product,
    reals,
    zeroed,
)
from dsp.separate.wiener import WienerFilter


class Filtered(torch.autograd.Function):
    """`powers` are (sources, frames, bins), the noise last."""

    @staticmethod
    def forward(context, powers: torch.Tensor, wiener: WienerFilter) -> torch.Tensor:
        context.wiener = replace(wiener, powers=by_group(powers.detach().numpy()))
        return torch.from_numpy(context.wiener.talkers())

    @staticmethod
    def backward(context, slopes: torch.Tensor) -> tuple[torch.Tensor, None]:
        wiener, parts = context.wiener, slopes.resolve_conj().numpy()
        lanes, out = np.stack([by_group(parts.real), by_group(parts.imag)], axis=3), zeroed(wiener.powers.shape)
        channels = as_channels(wiener.sound.shape[2])
        _power_slopes(wiener.sound, wiener.covariances, wiener.powers, wiener.rows, lanes, out, channels)
        return torch.from_numpy(by_bin(out)), None


@njit(error_model="numpy")
def _power_slopes(
    sound: np.ndarray,
    covariances: np.ndarray,
    powers: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    out: np.ndarray,
    channels: Channels,
) -> None:
    """A talker is v · row · Σ⁻¹x, so a power acts directly, and through dΣ⁻¹ = −Σ⁻¹ R Σ⁻¹ dv on everyone."""
    x, shapes, v, row = complexes(sound), reals(covariances), reals(powers), complexes(rows)
    given, total, size = complexes(slopes), reals(out), len(channels)
    precision, vectors = local_reals((size, size)), local_complexes((4, size))
    solved, pulled, back, shaped = vectors[0], vectors[1], vectors[2], vectors[3]
    for group in range(len(x)):
        for frame in range(x.shape[1]):
            set_precision(precision, shapes[group], v[group, frame], channels)
            apply(precision, x[group, frame], solved, channels)
            for i in range(size):
                pulled[i] = pair(0, 0)
            for talker in range(row.shape[1]):
                slope = given[group, frame, talker]
                for i in range(size):
                    total[group, frame, talker] += dot(slope, row[group, talker, i] * solved[i])
                    pulled[i] = plus_product(pulled[i], slope * v[group, frame, talker], conj(row[group, talker, i]))
            apply(precision, pulled, back, channels)
            for source in range(shapes.shape[1]):
                apply(shapes[group, source], solved, shaped, channels)
                for i in range(size):
                    total[group, frame, source] -= dot(back[i], shaped[i])
