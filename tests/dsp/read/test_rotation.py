"""Seeed's driver for the Raspberry Pi starts each recording at any pair of channels."""

import re

import numpy as np
import pytest

from benchmarks.rooms import Room, Seat, heard
from dsp.arrays import Omnis
from dsp.devices import DEVICES
from dsp.errors import InputError
from tests.recordings import canonical, codes, encoded, error_db
from tests.scenes import conversation, voice

RING, SQUARE = (Omnis(np.array(DEVICES[name].mic_positions)) for name in ("respeaker-pi-6", "respeaker-pi-4"))
ROOM = conversation(RING, (20, 160), seconds=6.0).mixture / 4
PLAYED = np.r_[voice(2, 4), np.zeros(2 * 16000)] / 4
ECHO = heard(PLAYED, Room().response(RING, Seat(300, 0, 0.3), np.random.default_rng(0)))[:, : len(PLAYED)]
HISS = np.random.default_rng(0).normal(0, 1e-4, (2, len(PLAYED)))
RECORDINGS = {
    "silent playback": np.r_[ROOM, 0 * HISS],
    "hissing playback": np.r_[ROOM, HISS],
    "a call": np.r_[ROOM + ECHO, PLAYED + HISS],
    "a dead microphone": np.r_[ROOM * (np.arange(6) != 2)[:, None], HISS],
}


def loaded_from(folder, samples, shift=0, **options):
    return canonical(folder, encoded(np.roll(samples, shift, axis=0)), **{"device": "respeaker-pi-6"} | options)


@pytest.mark.parametrize("case", RECORDINGS)
def test_every_rotation_gives_the_same_microphones_and_far_end(tmp_path, case):
    plain, expected = loaded_from(tmp_path, RECORDINGS[case], channels="1-6")
    assert bool(plain.far_end) == (case == "a call")
    for shift in (0, 2, 4, 6):
        loaded, samples = loaded_from(tmp_path, RECORDINGS[case], shift)
        assert loaded.input.channels_used == [(number + shift - 1) % 8 + 1 for number in plain.input.channels_used]
        assert codes(loaded.notices) == codes(plain.notices)
        assert (loaded.far_end and loaded.far_end.segments) == (plain.far_end and plain.far_end.segments)
        assert error_db(samples, expected) < -60


def test_the_microphones_are_found_with_playback_turned_off(tmp_path):
    loaded, samples = loaded_from(tmp_path, RECORDINGS["a call"], 2, playback_channels="none")
    assert loaded.far_end is None
    assert error_db(samples[0], (ROOM + ECHO)[0]) < -60


def test_a_dead_pair_beside_an_idle_playback_leaves_the_order_open(tmp_path):
    loaded, _ = loaded_from(tmp_path, np.r_[ROOM[:2], HISS, ROOM[4:], HISS])
    assert loaded.input.channels_used == [1, 2, 5, 6]
    assert re.search("order 1,2,3,4,5,6, but could be .*5,6,7,8,1,2", loaded.notices[0].message)


def test_recordings_in_different_orders_are_not_taken_for_one(tmp_path):
    parts = {f"{shift}.wav": encoded(np.roll(RECORDINGS["hissing playback"], shift, axis=0)) for shift in (0, 2)}
    with pytest.raises(InputError, match=r"order of the channels changes before [78] s"):
        canonical(tmp_path, parts, device="respeaker-pi-6")


def test_the_square_board_fits_both_ways_and_says_so_until_the_order_is_given(tmp_path):
    square = conversation(SQUARE, seconds=6.0).mixture
    [notice] = loaded_from(tmp_path, square, 2, device="respeaker-pi-4")[0].notices
    assert "order 1,2,3,4, but could be 3,4,1,2" in notice.message
    loaded, samples = loaded_from(tmp_path, square, 2, device="respeaker-pi-4", channels="3,4,1,2")
    assert loaded.notices == ()
    assert error_db(samples, square) < -30
