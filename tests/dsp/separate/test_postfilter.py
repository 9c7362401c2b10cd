"""The network never heard these voices."""

from dataclasses import replace

import numpy as np
import pytest

from dsp.separate import sources
from dsp.separate.blocks import FRAMES_PER_S, cut_blocks, spatial_stft
from dsp.separate.effort import SHORT
from dsp.separate.postfilter import postfiltered
from tests.recordings import error_db
from tests.scenes import overlapped, scripted, sdr_gains_db

STFT = spatial_stft(16000)


@pytest.fixture
def wiener_of(monkeypatch):
    def fitted(scene):
        seen = []
        monkeypatch.setattr(sources, "postfiltered", lambda wiener, **_: seen.append(wiener) or wiener.talkers())
        (block,) = cut_blocks(STFT.frame_count(scene.mixture.shape[1]))
        sources.BlockFit(scene.recording, block, SHORT).separate([], [])
        return seen[0]

    return fitted


def tracks(spectra, scene):
    whole = np.pad(spectra, ((0, 0), (0, 0), (4, 0))).swapaxes(1, 2)
    return STFT.synthesise(whole)[:, -STFT.first_sample(0) :][:, : scene.mixture.shape[1]]


@pytest.mark.parametrize("array", ["b-format", "triangle"])
def test_it_parts_overlapping_voices_better_than_the_wiener_filter(wiener_of, array):
    scene = overlapped(array, (20, 100, 170, 260), seconds=8.0, t60_s=0.35, snr_db=20)
    wiener = wiener_of(scene)
    plain, corrected = (
        sdr_gains_db(scene, tracks(one, scene)) for one in (wiener.talkers(), postfiltered(wiener, everywhere=True))
    )
    assert (corrected - plain).mean() > 0.6


def test_it_leaves_a_clean_voice_nearly_as_it_is(wiener_of):
    scene = overlapped(azimuths=(70,), t60_s=0, snr_db=50)
    wiener = wiener_of(scene)
    assert error_db(tracks(postfiltered(wiener, everywhere=True), scene), tracks(wiener.talkers(), scene)) < -25


def test_in_a_meeting_only_the_overlap_is_corrected(wiener_of):
    wiener = wiener_of(scripted("triangle", (40, 160), ((0, 0.2, 5), (1, 3, 8)), seconds=8.0))
    changed = (postfiltered(wiener, everywhere=False) != wiener.talkers()).any(axis=(0, 2))
    seconds = np.flatnonzero(changed) / FRAMES_PER_S
    assert (seconds[0], seconds[-1]) == pytest.approx((3, 5), abs=0.4)


def test_it_makes_no_sound_out_of_silence(wiener_of):
    wiener = wiener_of(overlapped())
    assert not postfiltered(replace(wiener, sound=0 * wiener.sound, heard=0 * wiener.heard), everywhere=True).any()
