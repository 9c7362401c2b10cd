"""Starting and stopping."""

import re
import signal
import socket

import pytest

from tests.support.deployments import is_alive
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
    assert status == 1 and re.fullmatch(r"unmingle: .* schema is empty, not \d+; run unmingle migrate\n", message)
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
