import numpy as np
import pytest

from dsp.arrays import Omnis, angle_between, unit_vectors
from dsp.metrics.irr import irr
from dsp.options import Options
from dsp.papers import oracles, zhang
from dsp.papers.primitives.bearings import pair_phases, towards
from dsp.papers.primitives.blocks import paper_stft
from dsp.separation import BASE_RATE
from dsp.signals import MemorySignal
from tests.scenes import overlapped

STFT = paper_stft(BASE_RATE, 1024)


def spectra_of(samples):
    return STFT.analyse(MemorySignal(samples), 0, STFT.frame_count(samples.shape[1]))


@pytest.mark.parametrize("side_cm", [1, 4, 20, 50])
def test_base_models_are_repeatable_and_peak_in_their_own_direction(side_cm):
    models, again = (zhang.base_models(Omnis.triangle(side_cm), count=8, components=4) for _ in range(2))
    assert [model.azimuth_deg for model in models] == list(range(0, 360, 45))
    for (azimuth, gmm), (_, other) in zip(models, again, strict=True):
        assert np.array_equal(gmm.moments, other.moments)
        assert angle_between(gmm.log_density(towards(np.arange(360))).argmax(), azimuth) <= 2


def test_masks_hold_above_the_frequency_where_phases_wrap():
    triangle, hertz = Omnis.triangle(4), np.linspace(200, 8000, 100)
    models = zhang.base_models(triangle, count=3, components=4)
    waves = triangle.steering(hertz, unit_vectors([0, 120, 240])).T
    masks = zhang.bayes_masks(pair_phases(waves), models, triangle, hertz)
    assert np.array_equal(masks, np.tile(np.eye(3, dtype=bool)[:, None], (1, len(hertz), 1)))


@pytest.mark.parametrize("side_cm", [2, 4, 10])
def test_two_talkers_who_share_a_base_model_are_told_apart(side_cm):
    scene = overlapped(Omnis.triangle(side_cm), (25, 65), t60_s=0.16)
    masks = zhang.block_masks(scene.recording, Options(method="zhang"))(spectra_of(scene.mixture), np.array([25, 65]))
    images = spectra_of(scene.images)
    assert masks.sum(axis=0).max() == 1
    assert min(irr(images[1], masks[0]), irr(images[0], masks[1])) > 0.75


def test_unblind_masks_remove_the_other_source():
    scene = overlapped("triangle", (30, 150), t60_s=0.16)
    alone = {at: spectra_of(overlapped("triangle", (at,), t60_s=0.16).mixture) for at in scene.azimuths_deg}
    models = [oracles.unblind_model(own, at, scene.array, STFT.hertz, components=4) for at, own in alone.items()]
    masks = oracles.unblind_masks(spectra_of(scene.mixture), models, scene.array, STFT.hertz)
    images = spectra_of(scene.images)
    assert min(irr(images[1], masks[0]), irr(images[0], masks[1])) > 0.85


def test_the_ideal_mask_needs_a_source_louder_than_the_sum_of_the_others():
    sources = np.array([[3, 3, 1], [2, 2, 0], [2, -2, 2j]])[:, None]
    assert oracles.ideal_binary_masks(sources)[:, 0].tolist() == [[0, 1, 0], [0, 1, 0], [0, 0, 1]]
