"""What an upload may hold, and that it is treated as the command line treats it."""

import hashlib
import io
import json
import socket
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile

from tests.scenes import SAMPLES
from tests.support.deployments import Embedded
from unmingle.cli import main

SOUND, RATE = soundfile.read(SAMPLES / "b-format.flac", frames=4 * 16000 * 3)
SOUND = SOUND[: 4 * RATE]


def encoded(sound, kind="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, sound, RATE, subtype, format=kind)
    return file.getvalue()


WAV = encoded(SOUND)
INPUTS = {
    "plain": ({"a.wav": WAV}, {}),
    "misnamed": ({"a.mp3": encoded(SOUND, "FLAC")}, {}),
    "odd name": ({"Zoë's <b>take; 2 & 100%.wav": WAV}, {}),
    "parts": ({"a.wav": encoded(SOUND[:RATE]), "b.wav": encoded(SOUND[RATE:])}, {}),
    "mono files": ({f"{n}.wav": encoded(SOUND[:, n]) for n in range(4)}, {"format": "AmbiX"}),
    "picked channels": ({"a.wav": encoded(SOUND[:, [3, 0, 0, 1, 2]])}, {"channels": "2,4,5,1", "format": "ambix"}),
    "unfinished header": ({"a.wav": WAV[:40] + bytes(4) + WAV[44:]}, {}),
    "cut short": ({"a.wav": WAV[:-20_001]}, {}),
    "silence": ({"a.wav": encoded(SOUND * 0)}, {"format": "ambix"}),
    "stereo": ({"a.wav": encoded(SOUND[:, :2])}, {}),
    "identical channels": ({"a.wav": encoded(SOUND[:, [0, 0, 0, 0]])}, {}),
    "not finite": ({"a.wav": encoded(np.vstack([SOUND, [[np.nan] * 4]]), subtype="FLOAT")}, {}),
    "too short": ({"a.wav": encoded(SOUND[:50])}, {}),
    "empty": ({"a.wav": b""}, {}),
    "not audio": ({"a.wav": b"minutes of the meeting\n" * 20}, {}),
    "parts that differ": ({"a.wav": WAV, "b.wav": encoded(SOUND[:, :3])}, {}),
    "wrong method": ({"a.wav": WAV}, {"method": "zhang", "format": "ambix"}),
    "bad option": ({"a.wav": WAV}, {"talkers": "many"}),
}


@pytest.mark.parametrize("case", INPUTS)
def test_http_treats_an_input_as_the_command_line_does(server, tmp_path, monkeypatch, capsys, case):
    files, options = INPUTS[case]
    options = {"method": "shujau"} | options
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    status = main(["separate", *files, "--out", "out", *(f"--{name}={value}" for name, value in options.items())])

    response = server.post(*files.items(), **options)
    job = server.ended(response.json()["id"]) if response.status_code == 202 else None
    if status == 0:
        assert server.downloads(job) == {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    else:
        assert response.status_code in (202, 422)
        message = job["error"]["message"] if job else response.json()["detail"]
        assert (status, capsys.readouterr().err) == (2, f"unmingle: {message}\n")


@pytest.mark.parametrize(
    ("sent", "shown"),
    [("../../up.wav", "up.wav"), ("C:\\takes\\1.wav", "1.wav"), ('"会議".wav', '"会議".wav'), ("a" * 999, "a" * 255)],
    ids=["path", "windows", "quotes", "long"],
)
def test_a_file_name_is_only_ever_shown(idle_server, sent, shown):
    job = idle_server.job(idle_server.submit((sent, WAV)))
    assert job["inputs"] == [{"role": "file", "name": shown, "size": len(WAV), "sha256": None, "url": None}]
    assert (idle_server.files / "jobs" / job["id"] / "input" / "file-1").read_bytes() == WAV


@pytest.mark.parametrize(
    "parameters",
    [
        "filename*=UTF-8''Zo%C3%AB.wav",
        "filename=\"Zo_.wav\"; filename*=utf-8'de'Zo%C3%AB.wav",
        "filename*=ISO-8859-1''..%2FZo%EB.wav; filename=other.wav",
    ],
)
def test_an_extended_file_name_counts(idle_server, parameters):
    body = f'--b\r\nContent-Disposition: form-data; name="file"; {parameters}\r\n\r\n'.encode() + WAV + b"\r\n--b--"
    response = idle_server.http.post(
        "/v1/jobs", content=body, headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert response.json()["inputs"][0]["name"] == "Zoë.wav"


def test_an_upload_with_a_key_tells_each_files_digest(idle_server):
    files = [("a.wav", WAV), ("b.wav", encoded(SOUND[::-1]))]
    job = idle_server.post(*files, headers={"Idempotency-Key": "digests"}).json()
    assert [file["sha256"] for file in job["inputs"]] == [hashlib.sha256(content).hexdigest() for _, content in files]


def test_a_form_as_browsers_and_libraries_send_it(idle_server):
    untouched = [("reference", ("", b"")), ("metadata", ("facts.json", b'\xef\xbb\xbf{"a": [1]}'))]
    job = idle_server.job(idle_server.submit(("a.wav", WAV), more_files=untouched, talkers="", azimuths=["30", "150"]))
    assert (job["options"]["azimuths"], job["metadata"], len(job["inputs"])) == ([30, 150], {"a": [1]}, 1)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_bytes": 2 * len(WAV) + 9, "max_parts": 3, "max_guide_bytes": 99}
    with Embedded(tmp_path_factory.mktemp("strict"), workers=0, max_seconds=6, **limits) as started:
        yield started


@pytest.mark.parametrize(
    ("files", "fields", "status", "code"),
    [
        (1, {"talker": 2}, 422, "invalid_option"),
        (1, {"talkers": [2, 3]}, 422, "invalid_option"),
        (1, {"metadata": "[1]"}, 422, "invalid_option"),
        (1, {"metadata": '{"a": 1e999}'}, 422, "invalid_option"),
        (1, {"metadata": '{"a":' * 5000 + "1" + "}" * 5000}, 422, "invalid_option"),
        (1, {"metadata": json.dumps({"a": "x" * 20_000})}, 422, "invalid_option"),
        (1, {"batch": "a\0b"}, 422, "invalid_option"),
        (1, {"batch": "x" * 70_000}, 413, "too_large"),
        (1, {"azimuths": [1] * 1000}, 413, "too_large"),
        (1, {"webhook_url": "ftp://receiver.invalid"}, 422, "invalid_option"),
        (1, {"reference": "anna.wav"}, 422, "not_a_file"),
        (1, {"more_files": [("rttm", ("a.rttm", bytes(100)))]}, 413, "too_large"),
        (0, {"more_files": [("reference", ("a.wav", WAV))]}, 422, "no_recording"),
        (0, {"more_files": [("file", ("a.wav", b"x"))] * 4}, 422, "too_many_files"),
        (2, {"more_files": [("file", ("a.wav", bytes(10)))]}, 413, "too_large"),
        (2, {}, 422, "too_long"),
        (0, {"talkers": 2}, 415, "unsupported_media_type"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refused_upload_names_the_cause_and_leaves_nothing(strict, files, fields, status, code):
    response = strict.post(*[("a.wav", WAV)] * files, **fields)
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response.headers["content-type"] == "application/problem+json"
    assert strict.stored() == set()


START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'


@contextmanager
def upload_begun(server, length):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        head = "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\n"
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + START)
        yield connection


@pytest.mark.parametrize("body", [START + WAV, b"no boundary at all"], ids=["cut off", "garbage"])
def test_a_broken_body_makes_no_job(strict, body):
    response = strict.http.post("/v1/jobs", content=body, headers={"Content-Type": "multipart/form-data; boundary=b"})
    assert (response.status_code, strict.stored()) == (400, set())


def test_an_option_in_the_address_is_refused(strict):
    response = strict.http.post("/v1/jobs?talkers=2", files={"file": ("a.wav", WAV)})
    assert (response.json()["code"], strict.stored()) == ("invalid_option", set())


def test_an_oversized_upload_is_refused_before_it_is_sent(strict):
    with upload_begun(strict, 10**12) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/v1/job", 404),
        ("POST", "/v1/jobs/", 404),
        ("POST", "/jobs", 404),
        ("PUT", "/v1/jobs", 405),
        ("POST", "/", 405),
        ("POST", "/samples/triangle.flac", 405),
        ("POST", "/v1/options", 413),
        ("POST", "/v1/jobs/0/cancel", 413),
    ],
)
def test_an_upload_is_too_large_only_for_a_route_that_exists(idle_server, method, path, status):
    assert idle_server.http.request(method, path, files={"file": bytes(2**22)}).status_code == status


def test_other_bodies_are_small_even_without_a_length(idle_server):
    job_id = idle_server.submit(("a.wav", WAV))
    for method, path in [("PATCH", ""), ("POST", "/rerun")]:
        response = idle_server.http.request(method, f"/v1/jobs/{job_id}{path}", content=iter([b" " * 2**17] * 4))
        assert response.json()["code"] == "too_large"


def test_a_stalled_upload_times_out(start_server):
    server = start_server(workers=0, upload_stall_seconds=1)
    with upload_begun(server, len(WAV)) as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 408")
    assert server.stored() == set()
