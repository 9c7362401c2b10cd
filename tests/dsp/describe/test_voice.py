import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from dsp.describe.voice import VoiceModel, voice_model
from dsp.models import ModelError
from tests.scenes import sentences, voice


def similarities(model):
    """Between each voice's first two sentences and each voice's last two."""
    first, last = ([model.embed(np.concatenate(sentences(t)[at : at + 2])) for t in range(3)] for at in (0, 2))
    return np.array(first) @ np.array(last).T


def assert_tells_voices_apart(model):
    found = similarities(model)
    assert found.diagonal().min() > 0.65
    assert found[~np.eye(3, dtype=bool)].max() < 0.4


def test_a_voice_is_like_itself_and_unlike_others(with_voice_model):
    assert_tells_voices_apart(with_voice_model)


def test_an_export_that_ends_in_a_relu_has_the_same_scale_but_another_name(
    with_voice_model, voice_model_file, tmp_path
):
    network = onnx.load(voice_model_file)
    network.graph.node.append(onnx.helper.make_node("Relu", [network.graph.output[0].name], ["rectified"]))
    network.graph.output[0].name = "rectified"
    onnx.save(network, tmp_path / "rectified.onnx")

    rectified = VoiceModel(tmp_path / "rectified.onnx")

    assert_tells_voices_apart(rectified)
    assert rectified.name != with_voice_model.name


def test_neither_level_nor_threads_change_an_embedding(with_voice_model):
    speech = voice(0, 1.5)
    alone = with_voice_model.embed(speech)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(one, alone) for one in pool.map(with_voice_model.embed, [speech] * 3))
    assert with_voice_model.embed(speech * 1e-5) @ alone == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(8000), voice(0, 0.01), voice(0, 11)], ids=len)
def test_any_sound_gives_a_unit_vector(with_voice_model, samples):
    assert np.linalg.norm(with_voice_model.embed(samples)) == pytest.approx(1)


def test_off_means_no_model(monkeypatch):
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", " Off")
    assert voice_model() is None


@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>"])
def test_a_path_that_does_not_load_is_an_error(monkeypatch, tmp_path, content):
    if content is not None:
        (tmp_path / "mine.onnx").write_bytes(content)
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", str(tmp_path / "mine.onnx"))
    with pytest.raises(ModelError, match=r"mine\.onnx.*Set UNMINGLE_VOICE_MODEL"):
        voice_model()


def test_the_runtime_keeps_no_record_to_report_home(with_voice_model, tmp_path):
    env = {"UNMINGLE_VOICE_MODEL": os.environ["UNMINGLE_VOICE_MODEL"], "HOME": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", "from dsp.describe.voice import *; assert voice_model()"], env=env, check=True
    )
    assert list(tmp_path.iterdir()) == []
