"""Each compiled kernel against its plain numpy form."""

import numpy as np
import pytest

from dsp.separate.kernels import gathering
from dsp.separate.kernels.gaussian import step_levels, step_powers, sweep, wiener
from dsp.separate.kernels.hermitian import packed, unpacked
from dsp.separate.kernels.lanes import WIDTH, as_channels, by_bin, by_group, from_lanes, to_lanes, unset
from dsp.separate.kernels.wpe import DELAY_FRAMES, dereverberate

BINS, FRAMES, SOURCES = 2 * WIDTH, 75, 5


def gaussian(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(np.complex64)


class Model:
    def __init__(self, size):
        self.rng = rng = np.random.default_rng(size)
        self.channels = as_channels(size)
        self.sound = gaussian(rng, BINS, FRAMES, size)
        roots = gaussian(rng, BINS, SOURCES, size, size - 1)
        self.shapes = roots @ roots.conj().swapaxes(2, 3)
        self.powers = rng.uniform(0.05, 1, (SOURCES, FRAMES, BINS)).astype(np.float32)
        self.precision = np.linalg.inv(np.einsum("ntf,fnij->ftij", self.powers, self.shapes))
        self.solved = np.einsum("ftij,ftj->fti", self.precision, self.sound)


@pytest.fixture(params=[3, 4, 6])
def model(request):
    return Model(request.param)


def test_a_sweep_measures_each_power_and_steps_each_shape(model):
    shapes, out = packed(model.shapes), unset((BINS // WIDTH, FRAMES, SOURCES, 2, WIDTH))
    sweep(to_lanes(model.sound), shapes, by_group(model.powers), out, True, model.channels)

    outer = model.solved[..., None] * model.solved[..., None, :].conj()
    for got, matrices in zip(map(by_bin, np.moveaxis(out, 3, 0)), (outer, model.precision), strict=True):
        plain = model.powers * np.einsum("fnij,ftji->ntf", model.shapes, matrices).real
        np.testing.assert_allclose(got, plain, rtol=5e-3, atol=1e-4)
    shown, expected = (np.einsum("ntf,ftij->fnij", model.powers, one) for one in (outer, model.precision))
    turn = np.linalg.solve(shown + expected, shown)
    turned = turn @ model.shapes @ turn.conj().swapaxes(2, 3)
    turned *= (np.einsum("fnii->fn", model.shapes) / np.einsum("fnii->fn", turned))[..., None, None]
    np.testing.assert_allclose(unpacked(shapes), turned, atol=0.02)


def stepped(step, powers, swept):
    lanes = by_group(powers)
    step(lanes, np.stack([by_group(one) for one in swept], axis=3))
    return by_bin(lanes)


@pytest.mark.parametrize("bins", [WIDTH, BINS])
def test_powers_step_by_their_neighbourhoods_ratio_and_only_in_the_swept_bins(model, bins):
    swept = model.rng.uniform(0.1, 1, (2, SOURCES, FRAMES, bins)).astype(np.float32)
    powers = stepped(step_powers, model.powers, swept)

    shown, expected = np.lib.stride_tricks.sliding_window_view(swept, (3, 3), (2, 3)).sum(axis=(-1, -2))
    inside = np.s_[:, 1:-1, 1 : bins - 1]
    np.testing.assert_allclose(powers[inside], model.powers[inside] * (shown / expected) ** 0.75, rtol=1e-5)
    np.testing.assert_array_equal(powers[..., bins:], model.powers[..., bins:])


def test_levels_step_all_bins_by_the_ratio_of_the_swept_ones(model):
    swept = model.rng.uniform(0.1, 1, (2, SOURCES, FRAMES, WIDTH)).astype(np.float32)

    shown, expected = swept.sum(axis=3, keepdims=True)
    plain = model.powers * (shown / expected) ** 0.8
    np.testing.assert_allclose(stepped(step_levels, model.powers, swept), plain, rtol=1e-5)


def test_the_wiener_filters_of_all_sources_add_up_to_the_channel(model):
    out = np.empty(model.powers.shape, np.complex64)
    rows = model.shapes[:, :, 1]
    wiener(to_lanes(model.sound), packed(model.shapes), by_group(model.powers), to_lanes(rows), out, model.channels)

    np.testing.assert_allclose(out, model.powers * np.einsum("fni,fti->ntf", rows, model.solved), atol=5e-3)
    np.testing.assert_allclose(out.sum(axis=0), model.sound[..., 1].T, atol=5e-3)


def test_dereverberation_reaches_the_exact_weighted_least_squares_solution(model):
    size, taps, history = len(model.channels), np.array([3, 2]), 6
    heard = np.concatenate([gaussian(model.rng, BINS, history, size), model.sound], axis=1)
    sound = to_lanes(model.sound)
    dereverberate(to_lanes(heard), sound, packed(model.shapes), by_group(model.powers), taps, 12, model.channels)

    for at in range(BINS):
        lags = range(DELAY_FRAMES, DELAY_FRAMES + taps[at // WIDTH])
        past = np.hstack([heard[at, history - lag : history - lag + FRAMES] for lag in lags])
        weight = np.linalg.cholesky(model.precision[at]).conj().swapaxes(1, 2)
        design = np.einsum("tij,tk->tijk", weight, past).reshape(FRAMES * size, -1)
        filters = np.linalg.lstsq(design, np.einsum("tij,tj->ti", weight, model.sound[at]).ravel())[0]
        exact = model.sound[at] - past @ filters.reshape(size, -1).T
        np.testing.assert_allclose(from_lanes(sound)[at], exact, atol=5e-3)


def test_the_layout_kernels(model):
    size = len(model.channels)
    spectra = gaussian(model.rng, size, FRAMES, BINS + 7)
    sound, covariance = gathering.gather(spectra, 4, BINS // WIDTH, model.channels)
    plain = spectra[..., 4 : 4 + BINS].transpose(2, 1, 0)
    np.testing.assert_array_equal(from_lanes(sound), plain)
    np.testing.assert_allclose(unpacked(covariance), plain.swapaxes(1, 2) @ plain.conj() / FRAMES, atol=1e-4)
    np.testing.assert_allclose(gathering.power(sound, model.channels), np.square(abs(plain)).sum(axis=2).T, rtol=1e-5)

    matrices = gaussian(model.rng, BINS, size, size)
    mixed = gathering.mixed(to_lanes(matrices), sound, model.channels)
    np.testing.assert_allclose(from_lanes(mixed), plain @ matrices.swapaxes(1, 2), atol=1e-4)

    around = plain[WIDTH - 1 : WIDTH + 2, 5]
    outer = around.T @ around.conj() / np.square(abs(around)).sum()
    got = gathering.neighbourhoods(sound, np.array([WIDTH]), np.array([5]), model.channels)
    np.testing.assert_allclose(got[0], packed(np.tile(outer, (WIDTH, 1, 1)))[0, ..., 0], atol=1e-6)
