"""Starting and stopping."""

import re
import signal
import socket
from contextlib import closing

import pytest

from dsp.pinned import sha256
from tests.hub import Hub
from tests.support.deployments import Embedded, is_alive, kill
from tests.support.faults import fill, small_disk
from tests.support.programs import eventually
from unmingle.cli import main


@pytest.fixture
def unmingle(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("UNMINGLE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr("jobs.logs.configure", lambda *_: None)  # It would take over pytest's own logging.
    return lambda *arguments: (main(arguments), capsys.readouterr().err)


@pytest.mark.parametrize("command", ["serve", "api"])
def test_it_refuses_to_start_open_beyond_loopback(unmingle, command):
    unmingle("migrate")
    status, message = unmingle(command, "--host", "0.0.0.0")
    assert status == 2 and "unmingle keys create" in message


def test_mistakes_get_one_clear_message(unmingle):
    status, message = unmingle("worker")
    assert status == 1 and re.fullmatch(r"unmingle: there is no database at .* run unmingle migrate\n", message)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, message = unmingle("serve", "--port", str(taken.getsockname()[1]))
    assert status == 2 and "already in use" in message
    assert unmingle("keys", "create", "anna")[0] == 0
    assert "rotate anna" in unmingle("keys", "create", "anna")[1]
    assert "no key named ben" in unmingle("keys", "revoke", "ben")[1]
    assert unmingle("health", "worker")[0] == 1


def test_ctrl_c_answers_pollers_and_stops_everything(start_server, tiny_recording):
    server = start_server(warm_up=False)
    eventually(lambda: f"ready at {server.url}" in server.log)
    (serve,), (child,), everything = server.processes("serve"), server.processes("child"), server.processes()
    assert server.files.parent.stat().st_mode & 0o077 == 0
    child.suspend()
    job_id = server.submit(tiny_recording)
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as poller:
        poller.sendall(f"GET /v1/jobs/{job_id}?wait=3000 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        server.job(job_id, wait=0.5)
        serve.send_signal(signal.SIGINT)
        assert poller.recv(99).startswith(b"HTTP/1.1 200")
    assert serve.wait() == 0
    assert not any(map(is_alive, everything))
    assert "Traceback" not in server.log


@pytest.mark.slow
def test_on_a_full_disk_it_starts_and_jobs_can_be_deleted(tmp_path, tiny_recording):
    (data := tmp_path / "data").mkdir()
    with small_disk(data, megabytes=24), Embedded(tmp_path, warm_up=False) as server:
        job_ids = [server.succeeded(server.submit(tiny_recording, method="shujau"))["id"] for _ in range(3)]
        fill(data)
        server.http.delete(f"/v1/jobs/{job_ids[0]}").raise_for_status()
        kill(server.processes("serve"), signal.SIGTERM)
        ballast = fill(data)
        server.spawn("serve", "--port", str(server.port))
        server.wait_until_answering("/healthz")
        fill(data)
        assert server.post(tiny_recording).json()["code"] == "storage_full"
        assert server.http.get("/readyz").status_code == 503
        server.http.delete(f"/v1/jobs/{job_ids[1]}").raise_for_status()
        assert [path.name for path in server.files.glob("jobs/*")] == job_ids[2:]
        ballast.unlink()
        server.succeeded(server.submit(tiny_recording, method="shujau"))


@pytest.mark.parametrize("command", ["serve", "api", "worker"])
def test_a_voice_model_that_is_not_there_stops_the_start(unmingle, monkeypatch, tmp_path, command):
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", str(tmp_path / "missing.onnx"))
    unmingle("migrate")
    status, message = unmingle(command, *(["--port", "0"] if command != "worker" else []))
    assert status == 2 and "UNMINGLE_VOICE_MODEL" in message


@pytest.mark.slow
def test_the_operators_voice_model_is_fetched_before_the_service_is_ready(tmp_path, voice_model_file, server):
    fetching = Embedded(tmp_path, warm_up=False, voice_model="owner/repository/voice.onnx")
    with Hub(voice_model_file.read_bytes()) as hub:
        fetching.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "models")}
        with fetching:
            assert fetching.http.get("/readyz").json()["voice_model"] == "ready"
    assert hub.asked.count(("GET", "/owner/repository/resolve/main/voice.onnx", 0)) == 1, hub.asked
    assert server.http.get("/readyz").json()["voice_model"] == "off"


# The service, with the default pinned to the tests' own build of that network, and a hub that may take its time.
REPINNED = """
import dataclasses, dsp.models as models, dsp.pinned as pinned
models.CAM_PLUS_PLUS = dataclasses.replace(models.CAM_PLUS_PLUS, size={size}, sha256={sha256!r})
pinned._SILENCE_S = 600
"""


@pytest.mark.slow
def test_uploads_are_taken_while_the_default_is_on_its_way_and_jobs_wait_for_it(
    tmp_path, voice_model_file, tiny_recording
):
    pin = REPINNED.format(size=voice_model_file.stat().st_size, sha256=sha256(voice_model_file))
    (tmp_path / "sitecustomize.py").write_text(pin)
    with Hub(voice_model_file.read_bytes()) as hub, closing(Embedded(tmp_path, warm_up=False, voice_model="")) as slow:
        slow.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "models"), "PYTHONPATH": str(tmp_path)}
        hub.awake.clear()
        slow.spawn("serve", "--port", str(slow.port))
        slow.wait_until_answering("/healthz")
        job_id = slow.submit(tiny_recording)
        eventually(lambda: "waiting for the voice model" in slow.log)
        assert slow.job(job_id)["status"] == "queued"

        hub.awake.set()
        assert slow.succeeded(job_id)["result"]["voice_model"] == "used"
    assert len(hub.asked) == 1
