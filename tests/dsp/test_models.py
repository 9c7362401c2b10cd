"""Fetching the voice model, from a hub of the test's own."""

import os
import threading
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from dsp import models
from dsp.errors import InputError
from dsp.models import ModelError, check_transcription, fetch_voice_model, voice_model_file, voice_status
from tests.listeners import listening
from tests.support.programs import eventually
from unmingle.cli import main


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = SimpleNamespace(status=200, content=b"weights", awake=threading.Event(), asked=[], said=[])
    hub.awake.set()
    hub.fetch = lambda **settings: fetch_voice_model(hub.said.append, **settings)

    def answer(request, _):
        hub.asked.append(request.command)
        hub.awake.wait()
        return hub.status, {"X-Repo-Commit": "a" * 40, "ETag": "b" * 40}, hub.content

    with listening(answer) as url:
        monkeypatch.delenv("UNMINGLE_VOICE_MODEL")
        monkeypatch.setattr(models, "_HUB_PATIENCE_S", 60)
        monkeypatch.setattr(models, "_SLOW_HUB_PATIENCE_S", 60)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        yield hub
        hub.awake.set()


def test_the_default_is_fetched_once_with_a_message_and_only_when_told(hub):
    assert (voice_model_file(), voice_status().state, hub.asked) == (None, "missing", [])

    hub.fetch()
    asked = len(hub.asked)
    hub.fetch()

    assert (voice_model_file().read_bytes(), voice_status().state) == (b"weights", "ready")
    assert len(hub.asked) == asked
    assert len(hub.said) == 1 and "Fetching" in hub.said[0]


def test_a_hub_that_refuses_is_left_alone_for_a_day(hub):
    hub.status = 403
    hub.fetch()
    hub.status = 200
    hub.fetch()
    assert (hub.asked, voice_status().state) == (["HEAD"], "missing")
    assert len(hub.said) == 1 and "403" in hub.said[0] and "unmingle models" in hub.said[0]

    os.utime(models._memo("failed"), (0, 0))
    hub.fetch()
    assert voice_status().state == "ready"


def test_a_silent_hub_is_not_waited_for_until_it_proves_to_be_only_slow(hub, monkeypatch):
    monkeypatch.setattr(models, "_HUB_PATIENCE_S", 0.05)
    hub.awake.clear()
    hub.fetch()
    hub.fetch()
    assert (len(hub.said), voice_status().state) == (1, "missing")

    hub.awake.set()
    eventually(models._memo("answered").exists)
    monkeypatch.setattr(models, "_HUB_PATIENCE_S", 0)
    hub.fetch()
    assert voice_status().state == "ready"


def test_a_cache_that_cannot_be_written_costs_only_the_model(hub, tmp_path):
    (tmp_path / "assets").touch()
    hub.fetch()
    assert (hub.asked, voice_status().state) == ([], "missing")


def test_the_operators_own_hub_file_is_fetched_or_an_error(hub, monkeypatch):
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", "someone/voices/onnx/mine.onnx")
    hub.status = 403
    with pytest.raises(ModelError, match=r"mine\.onnx.*403"):
        hub.fetch()

    hub.status = 200
    hub.fetch()
    assert voice_model_file().read_bytes() == b"weights"


@pytest.mark.parametrize("name", ["/no/such/model.onnx", "model.onnx", "./a/b/model.onnx"])
def test_a_path_that_is_not_there_is_an_error_without_asking_the_hub(hub, monkeypatch, name):
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", name)
    with pytest.raises(ModelError):
        hub.fetch()
    assert hub.asked == []


def test_the_models_command_tries_again_and_says_what_is_there(hub, voice_model_file, monkeypatch, capsys):
    monkeypatch.setenv("UNMINGLE_WHISPER_URL", "http://127.0.0.1:1/v1")
    hub.status, hub.content = 403, voice_model_file.read_bytes()
    hub.fetch()
    assert main(["models"]) == 1
    assert "403" in capsys.readouterr().out

    hub.status = 200
    assert main(["models"]) == 0
    voice, transcription = capsys.readouterr().out.splitlines()
    assert "sha256:" in voice and "UNMINGLE_WHISPER_URL" in transcription


def test_transcription_needs_the_extra_or_an_endpoint(monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="--extra transcribe"):
        check_transcription()
    monkeypatch.setenv("UNMINGLE_WHISPER_URL", "http://127.0.0.1:1/v1")
    check_transcription()
