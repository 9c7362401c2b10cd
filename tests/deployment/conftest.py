import numpy as np
import pytest
import soundfile

from tests.scenes import SAMPLES


@pytest.fixture(scope="session")
def long_recording(tmp_path_factory):
    """Five minutes, which leave a test some seconds to interfere."""
    sound, rate = soundfile.read(SAMPLES / "b-format.flac", dtype="int16")
    path = tmp_path_factory.mktemp("long") / "long.wav"
    soundfile.write(path, np.tile(sound, (25, 1)), rate)
    return path
