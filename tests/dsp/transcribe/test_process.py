"""Whatever becomes of the recogniser's process, the job keeps its tracks and the words so far."""

import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest

from dsp.options import EditOptions
from dsp.pipeline import edit
from dsp.transcribe import process
from tests.dsp.transcribe.tones import assert_said, failure, gaps, heard, sung_result, tone_endpoint, trickle, verbose
from tests.listeners import listening
from tests.scenes import SAMPLES
from tests.support.deployments import UNMINGLE, is_alive
from tests.support.programs import eventually


@pytest.fixture
def endpoint(monkeypatch):
    with tone_endpoint(monkeypatch) as started:
        yield started


@pytest.fixture
def over():
    yield (event := threading.Event())
    event.set()


@pytest.fixture
def skipped(monkeypatch):
    """Seconds that are added to this list pass at once for the caller of the process."""
    seconds = []
    monkeypatch.setattr(process, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + sum(seconds)))
    return seconds


def recognisers(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if is_alive(child) and process.__name__ in " ".join(child.cmdline())]


@pytest.mark.parametrize(("how", "cause"), [(signal.SIGSEGV, "crashed"), (signal.SIGKILL, "lack of memory")])
def test_a_window_that_kills_the_recogniser_costs_only_its_words(endpoint, tmp_path, how, cause):
    def reply(_, words):
        if words[0]["word"] == "w30":
            eventually(lambda: shares[-1] > 0)
            recognisers()[0].send_signal(how)
        return verbose(words)

    endpoint.reply, shares = reply, [0]
    error = failure(tmp_path, [5, 20], [30], progress=shares.append)

    assert_said(error.transcript, "talker-1", [5, 20])
    assert gaps(error.transcript) == [("talker-2", 30)] and cause in error.message


def test_a_recogniser_that_dies_once_costs_nothing(endpoint, tmp_path):
    def reply(_, words):
        if len(endpoint.requests) == 1:
            recognisers()[0].kill()
        return verbose(words)

    endpoint.reply = reply
    assert_said(heard(tmp_path, [5]), "talker-1", [5])


@pytest.mark.parametrize(("seconds", "cause"), [(700, "no progress for 600 s"), (7200, "time limit")])
def test_a_recogniser_that_hangs_is_stopped(endpoint, tmp_path, over, skipped, seconds, cause):
    def progress(share):
        if share:
            recognisers()[0].suspend()
            skipped.append(seconds)

    endpoint.reply = lambda _, words: trickle(over) if len(words) == 1 else verbose(words)
    error = failure(tmp_path, [5, 20], [30], progress=progress, deadline=time.monotonic() + 3600)

    assert_said(error.transcript, "talker-1", [5, 20])
    assert gaps(error.transcript) == [("talker-2", 30)] and cause in error.message
    assert not recognisers()


def test_a_download_that_stalls_costs_only_the_words(tmp_path, monkeypatch, over, skipped):
    def stall(*_):
        skipped.append(700)
        over.wait()
        return 503, {}, b""

    with listening(stall) as hub:
        for name, value in {"HF_ENDPOINT": hub, "HF_HOME": tmp_path / "hub", "UNMINGLE_WHISPER_MODEL": "a/b"}.items():
            monkeypatch.setenv(name, str(value))
        sung_result(tmp_path, [5])
        result = edit(tmp_path, tmp_path / "out", options=EditOptions(transcribe=True))

    assert "no progress" in result.warnings[-1].message and (tmp_path / "out" / "talker-1.wav").exists()


def test_cancelling_ends_the_process(endpoint, tmp_path, over):
    def cancel(_):
        if endpoint.requests:
            raise KeyboardInterrupt

    endpoint.reply = lambda *_: trickle(over)
    with pytest.raises(KeyboardInterrupt):
        heard(tmp_path, [5], progress=cancel)
    assert not recognisers()


def test_one_process_serves_job_after_job_from_any_thread_until_the_settings_change(endpoint, tmp_path, monkeypatch):
    with ThreadPoolExecutor() as pool:
        pool.submit(heard, tmp_path, [5]).result()
    (first,) = recognisers()
    heard(tmp_path, [5])
    assert recognisers() == [first]

    monkeypatch.setenv("UNMINGLE_WHISPER_KEY", "another")
    heard(tmp_path, [5])
    assert endpoint.requests[-1]["key"] == "Bearer another" and not is_alive(first)


def test_the_working_folder_may_be_one_that_the_user_cannot_enter(endpoint, tmp_path, monkeypatch):
    def refuse():
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(process, "Path", lambda: SimpleNamespace(stat=refuse))  # Real modes would not bind root.
    assert_said(heard(tmp_path, [5]), "talker-1", [5])


def test_an_idle_process_ends_and_the_next_job_starts_another(endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_IDLE_S", 0.1)
    heard(tmp_path, [5])
    eventually(lambda: not recognisers(), 60)
    assert_said(heard(tmp_path, [5]), "talker-1", [5])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can end a frozen process with its parent")
def test_the_process_dies_with_its_parent(endpoint, tmp_path, over):
    endpoint.reply = lambda *_: trickle(over)
    sung_result(tmp_path, [5])
    command = [*UNMINGLE, "edit", tmp_path, "--out", tmp_path / "out", "--transcribe"]
    with subprocess.Popen(command) as parent:
        try:
            eventually(lambda: endpoint.requests)
            (child,) = recognisers(parent.pid)
            child.suspend()
        finally:
            parent.kill()
    eventually(lambda: not is_alive(child), 60)


@pytest.mark.slow
def test_the_service_stops_a_recogniser_at_the_time_limit_and_an_edit_fills_the_gap(start_server, over):
    requests = []

    def recognise(*_):
        requests.append(mine := object())
        if requests[0] is mine:
            status, drops, headers = trickle(over)
            return status, headers, drops
        words = [{"word": "word", "start": step / 2, "end": step / 2 + 0.4} for step in range(24)]
        return 200, {}, json.dumps(verbose(words)[1]).encode()

    with listening(recognise) as url:
        server = start_server(whisper_url=url, warm_up=False, time_limit_seconds=30, time_limit_factor=0)
        options = {"method": "shujau", "talkers": 3, "transcribe": True, "mix": True}
        job = server.succeeded(server.submit(SAMPLES / "b-format.flac", **options))
        files = server.downloads(job)
        partly = json.loads(files["transcript.json"])
        (unheard,) = {gap["talker"] for gap in partly["missing"]}
        assert {"talker-1.wav", "talker-2.wav", "talker-3.wav", job["result"]["mix"]["file"]} <= set(files)
        assert any("time limit" in warning["message"] for warning in job["result"]["warnings"])
        assert partly["lines"] and unheard not in {line["talker"] for line in partly["lines"]}

        asked = server.http.post(f"/v1/jobs/{job['id']}/edits", json={"options": {"transcribe": True}})
        whole = json.loads(server.downloads(server.succeeded(asked.json()["id"]))["transcript.json"])
        assert [line for line in whole["lines"] if line["talker"] != unheard] == partly["lines"]
        assert "missing" not in whole and len(whole["lines"]) > len(partly["lines"])
