"""What the client sends to an S3 server, and makes of its answers. tests/unmingle/batch has a real server."""

import gzip
import os
from contextlib import ExitStack

import pytest

from tests.listeners import listening
from unmingle.batch.headers import read_header
from unmingle.client import s3
from unmingle.client.upload import request_body

OBJECT = s3.S3Path("bucket", "a.wav")


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Points the client at a server that gives these answers."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)

    def start(answer, **variables):
        variables |= {"ENDPOINT_URL": servers.enter_context(listening(answer)), "EC2_METADATA_DISABLED": "true"}
        variables |= {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "CONFIG_FILE": str(tmp_path / "none")}
        for name, value in variables.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        s3._connect.cache_clear()

    with ExitStack() as servers:
        yield start
    s3._connect.cache_clear()


def holding(content, **headers):
    def answer(request, body):
        start = int(request.headers.get("range", "bytes=0-")[6:-1])
        return 206 if start else 200, {"ETag": '"1"'} | headers, content[start:]

    return answer


def headers_sent(serve, file, **variables):
    sent = []
    serve(lambda request, body: sent.append(str(request.headers).lower()) or (200, {}, b""), **variables)
    OBJECT.write_bytes(b"text")
    OBJECT.upload(file)
    OBJECT.read_bytes()
    return sent


@pytest.mark.parametrize(
    ("variables", "region"),
    [({"REGION": "eu-west-2", "DEFAULT_REGION": "us-west-1"}, "eu-west-2"), ({"DEFAULT_REGION": "auto"}, "auto")],
)
def test_the_region_is_the_one_that_the_service_would_take(serve, tiny_recording, variables, region):
    assert [f"/{region}/s3/" in headers for headers in headers_sent(serve, tiny_recording, **variables)] == [True] * 3


def test_checksums_are_sent_only_when_asked_for(serve, tiny_recording):
    assert ["checksum" in headers for headers in headers_sent(serve, tiny_recording)] == [False] * 3
    asked = headers_sent(serve, tiny_recording, REQUEST_CHECKSUM_CALCULATION="when_supported")
    assert ["checksum" in headers for headers in asked] == [True, True, False]


def test_a_gzipped_object_is_read_and_sent_as_its_content(serve, tiny_recording):
    content = tiny_recording.read_bytes()
    serve(holding(gzip.compress(content), **{"Content-Encoding": "gzip"}))
    assert OBJECT.read_bytes() == content
    assert read_header(OBJECT) == read_header(tiny_recording)
    with request_body({"file": OBJECT}, {}) as body:
        ((_, (_, upload)),) = body["files"]
        upload.seek(0)
        assert upload.read(upload.size) == content

    serve(holding(gzip.compress(content)[:-9], **{"Content-Encoding": "gzip"}))
    with pytest.raises(OSError, match=r"damaged.*a\.wav"):
        OBJECT.open("rb")


@pytest.mark.parametrize(
    ("later", "words"),
    [(holding(b"b" * 99_999, ETag='"2"'), "changed while"), (lambda *_: (200, {}, b"a" * 99_999), "did not send")],
    ids=["If-Match", "Range"],
)
def test_a_server_that_ignores_a_condition_is_found_out(serve, later, words):
    answers = [holding(b"a" * 99_999)]
    serve(lambda *request: answers[-1](*request))
    with OBJECT.open("rb") as file:
        file.read(10)
        answers.append(later)
        file.seek(50_000)
        with pytest.raises(OSError, match=words):
            file.read()
