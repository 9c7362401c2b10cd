"""A call: the far end is in the playback channel, and its echo in the microphones."""

import numpy as np
import pytest
import soundfile

from benchmarks.calls import ARRAY, DEVICE, LINES, Line, six_channels
from dsp.options import Options
from dsp.pipeline import separate
from tests.recordings import canonical, encoded, error_db, saved
from tests.scenes import scripted, voice

ROOM = scripted(ARRAY, (40, 160), ((0, 3.5, 7.0), (1, 7.0, 10.0), (0, 10.5, 12.0)), seconds=12.0)
PLAYED = np.r_[voice(2, 6), np.zeros(2 * 16000), voice(2, 3, start_s=6), np.zeros(16000)]
ALONE, TOGETHER = slice(8000, 3 * 16000), slice(4 * 16000, 6 * 16000)


def call(line=Line()):  # noqa: B008
    return six_channels(ROOM, PLAYED, line, np.random.default_rng(0)) / 4


def db_below(samples, other):
    return 10 * np.log10(np.square(other).sum() / (np.square(samples).sum() + 1e-20))


@pytest.mark.parametrize("line", LINES)
def test_the_echo_leaves_the_microphones_and_the_room_stays(tmp_path, line):
    recorded = call(LINES[line])
    loaded, samples = canonical(tmp_path, encoded(recorded), device=DEVICE.name)
    assert loaded.notices == ()
    assert db_below(samples[:, ALONE], recorded[1:5, ALONE]) > 30
    assert error_db(samples[0, TOGETHER], ROOM.mixture[0, TOGETHER] / 4) < -12


def test_with_headphones_the_microphones_stay_as_they_are(tmp_path):
    content = encoded(np.r_[[PLAYED], ROOM.mixture])
    loaded, samples = canonical(tmp_path, content, mic_positions=DEVICE.mic_positions, playback_channels=1)
    assert error_db(samples[0], ROOM.mixture[0]) < -80
    np.testing.assert_allclose(loaded.far_end.segments, [(0, 6), (8, 11)], atol=0.3)


def test_the_hiss_of_an_idle_playback_channel_is_nobody(tmp_path):
    recorded = np.r_[ROOM.mixture[:1], ROOM.mixture, np.random.default_rng(0).normal(0, 1e-3, (1, len(PLAYED)))]
    assert canonical(tmp_path, encoded(recorded), device=DEVICE.name)[0].far_end is None
    assert canonical(tmp_path, encoded(call()), device=DEVICE.name, playback_channels="none")[0].far_end is None


@pytest.mark.slow
def test_the_far_end_is_one_clean_talker_and_is_gone_from_the_others(tmp_path):
    recorded, out = call(), tmp_path / "out"
    result = separate(saved(tmp_path, encoded(recorded)), out, Options(device=DEVICE.name))
    far_end, *room = result.talkers
    assert (far_end.name, far_end.azimuth_deg) == ("Far end", None)
    assert [one.azimuth_deg for one in room] == pytest.approx([40, 160], abs=8)
    clean, *others = (
        soundfile.read(out / name)[0] for name in (*(one.track for one in result.talkers), "residual.wav")
    )
    assert error_db(clean, recorded[5]) < -60
    assert db_below(np.array(others)[:, ALONE], recorded[1, ALONE]) > 25
