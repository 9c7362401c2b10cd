import re
import subprocess

import numpy as np
import pytest
import soundfile
import soxr

import dsp.export.mix
from dsp.export.loudness import Limited, loudness_lufs, true_peaks
from dsp.options import EditOptions
from dsp.pipeline import edit
from dsp.signals import MemorySignal
from tests.dsp.made_results import sounds_in, stored
from tests.recordings import codes
from tests.support.programs import find


def mixed(folder, made=None, edits=(), **options):
    result = edit(stored(folder / "source", **made or {}), folder / "out", edits, EditOptions(mix=True, **options))
    return result, folder / "out" / result.mix.file


def by_ffmpeg(path):
    """Integrated loudness and true peak."""
    command = [find("ffmpeg"), "-nostats", "-i", path, "-af", "ebur128=peak=true", "-f", "null", "-"]
    summary = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return [float(re.findall(rf"{name}: +(\S+)", summary)[-1]) for name in ("I", "Peak")]


def gains_db(path, sounds):
    """How much of each sound is in each channel of the mix, shaped (sounds, channels)."""
    weights = np.linalg.lstsq(np.column_stack(sounds), soundfile.read(path, always_2d=True)[0])[0]
    return 20 * np.log10(np.abs(weights) + 1e-9)


@pytest.mark.parametrize(
    ("made", "options"),
    [
        ({}, {}),
        ({"rate": 48000}, {"mix_lufs": -23, "mix_stereo": True, "mix_format": "flac", "mix_room_tone": 1}),
        ({"rate": 44100}, {"mix_format": "mp3", "mix_stereo": True}),
        ({"rate": 9000}, {"mix_format": "mp3", "mix_lufs": -14, "mix_peak_db": -2}),
        ({"peaks": (4e-6, 1e-6, 2e-7), "subtype": "FLOAT"}, {"mix_lufs": -13}),
    ],
)
def test_ffmpeg_finds_the_target_loudness_and_no_peak_above_the_limit(tmp_path, capfd, made, options):
    result, path = mixed(tmp_path, made, **options)
    assert capfd.readouterr().err == ""
    lufs, peak_db = by_ffmpeg(path)
    assert lufs == pytest.approx(options.get("mix_lufs", -16), abs=0.5)
    assert peak_db <= options.get("mix_peak_db", -1)
    assert (result.mix.lufs, result.mix.true_peak_db) == pytest.approx((lufs, peak_db), abs=0.31)
    assert soundfile.info(path).duration == pytest.approx(12, abs=0.001)


def test_a_long_mix_whose_excerpt_misleads_is_written_again(tmp_path, monkeypatch):
    monkeypatch.setattr(dsp.export.mix, "_EXCERPT_S", 1)
    assert by_ffmpeg(mixed(tmp_path)[1])[0] == pytest.approx(-16, abs=0.5)


def test_talkers_26_db_apart_come_out_equally_loud_by_the_stated_gains(tmp_path):
    result, path = mixed(tmp_path, mix_lufs=-30)
    tracks = [sounds_in(tmp_path / "out")[talker.id] for talker in result.talkers]
    gains = gains_db(path, tracks)[:, 0]
    np.testing.assert_allclose(gains, list(result.mix.gains_db.values()), atol=0.1)
    levels = [loudness_lufs([track[None]], 16000) + gain for track, gain in zip(tracks, gains, strict=True)]
    assert np.ptp(levels) < 0.5


def test_talkers_are_panned_to_their_side(tmp_path):
    _, path = mixed(tmp_path, mix_lufs=-30, mix_stereo=True)
    gains = gains_db(path, [sounds_in(tmp_path / "out")[f"talker-{number}"] for number in (1, 2, 3)])
    left, right, front = gains[:, 0] - gains[:, 1]
    assert left > 10 and right < -10 and -3 < front < 0


@pytest.mark.parametrize("share", [0, 0.25])
def test_room_tone_is_its_share_of_the_residual_and_unassigned_speech_stays(tmp_path, share):
    result, path = mixed(tmp_path, mix_lufs=-30, mix_room_tone=share)
    mix, residual = soundfile.read(path)[0], sounds_in(tmp_path / "out")["residual"]
    gain, pause, speech = 10 ** (result.mix.gains_db["talker-2"] / 20), slice(0, 3000), slice(171000, 181000)
    np.testing.assert_allclose(mix[pause], share * gain * residual[pause], rtol=0.01, atol=2e-5)
    np.testing.assert_allclose(mix[speech], gain * residual[speech], rtol=0.01, atol=2e-5)


def test_a_recorders_offset_stays_out_of_the_mix(tmp_path):
    source = stored(tmp_path / "source")
    soundfile.write(source / "residual.wav", sounds_in(source)["residual"] + 0.05, 16000, "PCM_24")
    edit(source, tmp_path / "out", options=EditOptions(mix_room_tone=1))
    assert abs(soundfile.read(tmp_path / "out" / "mix.wav")[0][:3000].mean()) < 1e-3


def test_a_target_out_of_reach_is_reported_and_the_limit_holds(tmp_path):
    result, path = mixed(tmp_path, mix_lufs=-10, mix_peak_db=-9)
    assert "mix_off_target" in codes(result.warnings)
    assert by_ffmpeg(path)[1] <= -9


def test_a_result_without_speech_has_a_silent_mix(tmp_path):
    result, path = mixed(tmp_path, {"talkers": [], "unassigned": []})
    assert (result.mix.lufs, codes(result.warnings)) == (None, ["mix_off_target"])
    assert not soundfile.read(path)[0].any()


def test_the_meter_reads_the_standards_sine():
    sine = np.sin(2 * np.pi * 997 * np.arange(96000) / 48000)[None]
    assert loudness_lufs(np.split(sine, 3, axis=1), 48000) == pytest.approx(-3.01, abs=0.02)


def test_a_peak_between_samples_is_found():
    wave = np.sin(np.pi / 2 * np.arange(400) + np.pi / 4).astype(np.float32)[None]
    assert (wave.max(), true_peaks(wave, above=0.9).max()) == pytest.approx((0.707, 1), abs=0.005)


def test_the_limiter_holds_true_peaks_in_pieces_as_in_one_and_leaves_the_rest():
    noise = soxr.resample(np.random.default_rng(0).normal(0, 0.004, (42000, 2)), 14, 16).T.astype(np.float32)
    noise[0, 20000:20500] *= 100
    limited = Limited(MemorySignal(noise), 16000, gain_db=20, ceiling_db=-6)
    whole = limited.read(0, 48000)
    assert 0.48 < np.abs(soxr.resample(whole.T, 1, 16)).max() < 0.51
    np.testing.assert_allclose(
        np.hstack([limited.read(at, at + 1000) for at in range(0, 48000, 1000)]), whole, atol=1e-6
    )
    np.testing.assert_array_equal(whole[:, :19000], 10 * noise[:, :19000])
