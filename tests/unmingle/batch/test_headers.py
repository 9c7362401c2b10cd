import numpy as np
import pytest
import soundfile

from unmingle.batch.headers import Header, read_header


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64", "CAF", "AIFF", "FLAC", "OGG"])
def test_headers_say_what_was_written(tmp_path, container, channels):
    soundfile.write(tmp_path / "a", np.zeros((4800, channels)), 44100, format=container)
    assert read_header(tmp_path / "a") == Header(44100, channels, 4800)


def test_an_unfinished_wav_is_as_long_as_its_file(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros((4800, 4)), 16000)
    content = path.read_bytes()
    path.write_bytes(content[:40] + bytes(4) + content[44:])
    assert read_header(path) == Header(16000, 4, 4800)


@pytest.mark.parametrize("container", ["WAV", "W64", "CAF", "AIFF", "FLAC", "OGG"])
def test_a_cut_header_is_no_error(tmp_path, container):
    soundfile.write(path := tmp_path / "a", np.zeros((100, 4)), 16000, format=container)
    content = path.read_bytes()
    for length in range(0, 120, 3):
        path.write_bytes(content[:length])
        header = read_header(path)
        assert header is None or (header.rate, header.channels) == (16000, 4)
