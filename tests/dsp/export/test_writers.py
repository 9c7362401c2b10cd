from contextlib import closing

import numpy as np
import pytest
import soundfile

from dsp.export.writers import open_writer

SAMPLES = np.random.default_rng(0).uniform(-0.99, 0.99, 1001).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "bits", "subtype"),
    [("a.wav", 16, "PCM_16"), ("a.wav", 24, "PCM_24"), ("a.wav", 32, "FLOAT"), ("a.flac", 24, "PCM_24")],
)
def test_libsndfile_reads_back_sound_and_skipped_silence(tmp_path, name, bits, subtype):
    with closing(open_writer(tmp_path / name, rate=22050, length=2501, bits=bits)) as writer:
        writer.skip(500)
        writer.write(SAMPLES)
        writer.skip(1000)
    samples, rate = soundfile.read(tmp_path / name)
    assert (rate, soundfile.info(tmp_path / name).subtype) == (22050, subtype)
    np.testing.assert_allclose(samples, np.pad(SAMPLES, (500, 1000)), rtol=0, atol=2.0**-bits)


def test_a_track_past_4_gib_is_rf64(tmp_path):
    length = 2**32 // 3 + 5000
    with closing(open_writer(tmp_path / "long.wav", rate=48000, length=length, bits=24)) as writer:
        writer.skip(length - len(SAMPLES))
        writer.write(SAMPLES)
    info = soundfile.info(tmp_path / "long.wav")
    assert (info.format, info.frames) == ("RF64", length)
    np.testing.assert_allclose(soundfile.read(tmp_path / "long.wav", start=-len(SAMPLES))[0], SAMPLES, atol=1e-7)
