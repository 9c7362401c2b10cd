"""Fetching the voice model, from a hub of the test's own."""

import hashlib
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from dsp import models, pinned
from dsp.errors import InputError
from dsp.models import ModelError, check_transcription, fetch_voice_model, voice_model_file, voice_status
from tests.hub import Hub
from tests.support.programs import eventually
from unmingle.cli import main

WEIGHTS = random.Random(0).randbytes(900_000)
REVISION = models.CAM_PLUS_PLUS.revision


@pytest.fixture
def hub(monkeypatch, tmp_path):
    def pin(content):
        hub.content, digest = content, hashlib.sha256(content).hexdigest()
        monkeypatch.setattr(models, "CAM_PLUS_PLUS", replace(models.CAM_PLUS_PLUS, size=len(content), sha256=digest))

    with Hub(WEIGHTS) as hub:
        hub.said, hub.pin = [], pin
        hub.fetch = lambda **settings: fetch_voice_model(hub.said.append, **settings)
        pin(WEIGHTS)
        monkeypatch.delenv("UNMINGLE_VOICE_MODEL")
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield hub


@pytest.fixture
def skip_ahead(monkeypatch):
    def skip(seconds):
        clock = SimpleNamespace(monotonic=time.monotonic, time=lambda: time.time() + seconds)
        monkeypatch.setattr(pinned, "time", clock)

    return skip


def put_in_cache(tmp_path, revision, content):
    folder = tmp_path / "hub/models--csukuangfj--speaker-embedding-models/snapshots" / revision
    folder.mkdir(parents=True)
    (folder / models.CAM_PLUS_PLUS.file).write_bytes(content)


def test_the_default_is_fetched_once_at_its_revision_and_only_when_told(hub):
    assert (voice_model_file(), voice_status().state, hub.asked) == (None, "missing", [])

    with ThreadPoolExecutor(4) as parts:
        list(parts.map(lambda _: hub.fetch(), range(4)))
    hub.fetch()

    assert (voice_model_file().read_bytes(), voice_status().state) == (WEIGHTS, "ready")
    assert hub.asked == [("GET", f"/{models.CAM_PLUS_PLUS.repository}/resolve/{REVISION}/{voice_model_file().name}", 0)]
    assert len(hub.said) == 1 and "Fetching" in hub.said[0]


@pytest.mark.parametrize("other", [WEIGHTS[::-1], WEIGHTS[:-1], WEIGHTS * 2], ids=["same size", "shorter", "longer"])
def test_another_file_than_the_pinned_one_is_never_used(hub, tmp_path, other):
    hub.content = other
    hub.fetch()
    assert voice_status().state == "missing" and "another file" in hub.said[-1]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size]


def test_a_cached_copy_counts_by_its_content_and_not_by_its_revision(hub, tmp_path):
    put_in_cache(tmp_path, "0" * 40, b"a later export")
    put_in_cache(tmp_path, REVISION, b"damaged")
    assert voice_status().state == "missing"

    put_in_cache(tmp_path, "f" * 40, WEIGHTS)
    hub.fetch()
    assert (voice_model_file().read_bytes(), hub.asked) == (WEIGHTS, [])


def test_a_slow_link_that_keeps_breaking_still_brings_it_at_the_first_run(hub):
    hub.delay_s, hub.piece = 0.7, 400_000
    hub.fetch()
    assert voice_model_file().read_bytes() == WEIGHTS
    assert [first for *_, first in hub.asked] == [0, 400_000, 800_000]


@pytest.mark.parametrize("then", ["cut", "stall", "trickle"])
def test_a_download_that_gets_no_further_is_given_up_and_later_resumed(hub, monkeypatch, then):
    hub.piece, hub.then, hub.ranges = 400_000, then, False
    with monkeypatch.context() as impatient:
        impatient.setattr(pinned, "_SILENCE_S", 1)
        hub.fetch()
    assert voice_status().state == "missing" and len(hub.asked) <= 2

    hub.piece, hub.then, hub.ranges = None, "cut", True
    hub.fetch(insist=True)
    assert voice_model_file().read_bytes() == WEIGHTS


def test_a_name_look_up_that_gets_no_answer_is_given_up(hub, monkeypatch):
    over, ended = threading.Event(), threading.Event()

    def silent(*_, **__):
        over.wait(5)
        ended.set()
        raise socket.gaierror

    monkeypatch.setattr(pinned, "_SILENCE_S", 0.1)
    monkeypatch.setattr(socket, "getaddrinfo", silent)
    hub.fetch()
    assert not ended.is_set() and "did not answer" in hub.said[-1]
    over.set()


def test_a_failure_leaves_the_hub_alone_for_an_hour_for_each_second_that_it_cost(hub, skip_ahead):
    hub.status, hub.delay_s = 403, 0.1
    hub.fetch()
    hub.status = 200
    skip_ahead(300)
    hub.fetch()
    assert (len(hub.asked), voice_status().state) == (1, "missing")
    assert "403" in hub.said[-1] and "unmingle models" in hub.said[-1]

    skip_ahead(23 * 3600)
    hub.fetch()
    assert voice_status().state == "ready"


def test_a_service_goes_on_asking_until_it_has_the_default(hub, monkeypatch, skip_ahead):
    monkeypatch.setattr(models, "_ASK_AGAIN_S", 0.01)
    hub.status = 503
    hub.awake.clear()
    tried = models.keep_fetching_voice_model(hub.said.append)
    eventually(lambda: hub.asked)
    assert not tried.is_set()

    hub.awake.set()
    eventually(tried.is_set)
    assert voice_status().state == "missing"
    hub.status = 200
    skip_ahead(24 * 3600)
    eventually(lambda: voice_status().state == "ready")


def test_a_cache_that_cannot_be_written_costs_only_the_model(hub, tmp_path):
    (tmp_path / "hub").touch()
    hub.fetch()
    assert (hub.asked, voice_status().state) == ([], "missing")


def test_the_operators_own_hub_file_is_fetched_or_an_error(hub, monkeypatch):
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", "someone/voices/onnx/mine.onnx")
    hub.status = 403
    with pytest.raises(ModelError, match=r"mine\.onnx.*403"):
        hub.fetch()

    hub.status = 200
    hub.fetch()
    assert voice_model_file().read_bytes() == WEIGHTS


@pytest.mark.parametrize("name", ["/no/such/model.onnx", "model.onnx", "./a/b/model.onnx"])
def test_a_path_that_is_not_there_is_an_error_without_asking_the_hub(hub, monkeypatch, name):
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", name)
    with pytest.raises(ModelError):
        hub.fetch()
    assert hub.asked == []


def test_the_models_command_tries_again_and_says_what_is_there(hub, voice_model_file, monkeypatch, capsys):
    monkeypatch.setenv("UNMINGLE_WHISPER_URL", "http://127.0.0.1:1/v1")
    hub.status = 403
    hub.pin(voice_model_file.read_bytes())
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
