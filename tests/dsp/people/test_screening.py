"""What is kept as one person's voice, from a sample and from a track."""

import numpy as np
import pytest
import soundfile

from dsp.errors import InputError
from dsp.people import voiceprint_of_sample, voiceprint_of_talker
from tests.scenes import SAMPLES
from tests.stored import result_of, written
from unmingle.cli import main

RATE = 16000
TIMES = np.arange(10 * RATE) / RATE

pytestmark = pytest.mark.usefixtures("with_voice_model")


def voice(number):
    return soundfile.read(SAMPLES / f"b-format-talker-{number}.flac")[0]


def pink_noise():
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(len(TIMES)))
    return 10 * np.fft.irfft(spectrum / np.sqrt(np.arange(20, 20 + len(spectrum))))


def tone(hertz):
    return np.sin(2 * np.pi * np.cumsum(hertz + 0 * TIMES) / RATE)


def siren():
    """The speech detector alone is sure that this is speech."""
    return sum(tone(partial * 300 * 2 ** (0.5 * np.sin(12 * TIMES))) / partial for partial in (1, 2, 3))


def in_a_hall(speech):
    tail = np.random.default_rng(0).standard_normal(RATE) * 10 ** (-3 * TIMES[:RATE] / 0.8)
    return np.convolve(speech, np.r_[np.linalg.norm(tail), tail])


@pytest.fixture(params=["sample", "track"])
def voiceprint(request, tmp_path):
    def of(sound):
        sound, seconds = 0.5 * sound / np.abs(sound).max(), len(sound) // RATE
        if request.param == "sample":
            soundfile.write(tmp_path / "Anna.wav", sound, RATE)
            return voiceprint_of_sample(tmp_path / "Anna.wav").embedding
        written(tmp_path, result := result_of([(0, seconds)], seconds=seconds), [sound[: seconds * RATE]])
        return voiceprint_of_talker(tmp_path / "talker-1.wav", result, "talker-1").embedding

    return of


@pytest.mark.parametrize(
    ("sound", "code"),
    [
        pytest.param(pink_noise, "not_speech", id="pink noise"),
        pytest.param(lambda: tone(440), "not_speech", id="a tone"),
        pytest.param(siren, "not_speech", id="a siren"),
        pytest.param(lambda: np.r_[voice(1), voice(2)], "several_voices", id="two in turn"),
        pytest.param(lambda: soundfile.read(SAMPLES / "triangle.flac")[0][:, 0], "several_voices", id="a meeting"),
    ],
)
def test_what_is_not_one_voice_is_refused(voiceprint, sound, code):
    with pytest.raises(InputError, match=r"Anna\.wav|talker-1") as refusal:
        voiceprint(sound())
    assert refusal.value.code == code


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize(
    "changed",
    [
        pytest.param(lambda speech: speech[np.argmax(np.abs(speech) > 0.01) :][: 3 * RATE], id="short"),
        pytest.param(in_a_hall, id="in a hall"),
        pytest.param(lambda speech: np.tile(speech[: 8 * RATE], 3), id="looped"),
        pytest.param(lambda speech: np.r_[np.tile(0.1 * tone(440), 2), speech], id="after a long tone"),
    ],
)
def test_one_voice_is_kept(voiceprint, number, changed):
    kept = voiceprint(changed(voice(number)))
    assert kept @ voiceprint(voice(number)) / (kept @ kept) > 0.6


def test_the_command_line_refuses_a_sample_before_any_work(tmp_path, capsys):
    flags = ["--out", str(tmp_path / "out"), "--voice", str(SAMPLES / "b-format.flac")]

    assert main(["separate", str(SAMPLES / "triangle.flac"), *flags]) != 0
    assert "'b-format.flac' seems to hold several voices" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
