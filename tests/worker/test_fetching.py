"""Fetching by address, from servers on loopback."""

import gzip
import hashlib
import os
import random
import ssl
import subprocess
import tracemalloc
import zlib
from urllib.parse import unquote

import httpx
import pytest

from dsp.errors import CodedError
from jobs import urls
from jobs.settings import Settings
from tests.origin import Origin, answer, cut_after
from tests.support.programs import find
from worker import download, outgoing
from worker.fetching import fetch_inputs

CONTENT = random.Random(0).randbytes(300_000)
SIGNED = "?X-Amz-Signature=very-secret"


@pytest.fixture
def origin(tmp_path_factory):
    with Origin(tmp_path_factory.mktemp("origin")) as started:
        started.file = started.add("a.wav", CONTENT) + SIGNED
        yield started


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(download, "sleep", slept.append)
    return slept


@pytest.fixture
def fetched(tmp_path):
    def fetch(address, role="file", stored_bytes=0, **settings):
        settings = Settings(**{"url_allow_private": True} | settings)
        (file,) = fetch_inputs([urls.input_at(role, address)], tmp_path, settings, stored_bytes, lambda done: None)
        content = (tmp_path / f"{role}-1").read_bytes()
        assert (file.size, file.sha256, file.address) == (len(content), hashlib.sha256(content).hexdigest(), None)
        return content

    return fetch


@pytest.fixture
def refusal(fetched):
    def refused(*arguments, **settings):
        with pytest.raises(CodedError) as raised:
            fetched(*arguments, **settings)
        assert "secret" not in raised.value.message
        return f"{raised.value.code}: {raised.value.message}"

    return refused


def test_a_connection_cut_again_and_again_is_resumed_where_it_broke(origin, fetched, pauses):
    origin.mishaps += [cut_after(20_000)] * 10
    assert fetched(origin.file) == CONTENT
    assert [request.headers["range"] for request in origin.requests[1:]] == [
        f"bytes={n * 20_000}-" for n in range(1, 11)
    ]
    assert not any(pauses)


def test_a_server_without_ranges_is_asked_for_the_whole_again(tmp_path_factory, fetched, refusal):
    with Origin(tmp_path_factory.mktemp("origin"), ranges=False) as origin:
        origin.mishaps.append(cut_after(20_000))
        assert fetched(origin.add("a.wav", CONTENT)) == CONTENT
        origin.mishaps += [cut_after(20_000)] * 99
        assert "broke off" in refusal(f"{origin.url}/a.wav")


@pytest.mark.parametrize("other", [CONTENT[::-1], CONTENT * 2], ids=["as long", "longer"])
def test_a_file_that_changes_meanwhile_is_never_spliced(origin, fetched, other):
    origin.mishaps += [cut_after(20_000), lambda request: (origin.add("a.wav", other), request.serve())]
    assert fetched(origin.file) == other


NOON = "Mon, 04 Jan 2027 12:00:00 GMT"
SETTLED = {"last-modified": NOON, "date": "Mon, 04 Jan 2027 13:00:00 GMT"}


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"etag": 'W/"1"'},
        {"etag": 'W/"1"'} | SETTLED,
        {"last-modified": NOON},
        {"last-modified": NOON, "date": NOON},
    ],
    ids=["nothing", "weak tag", "weak tag and old date", "no clock", "written this second"],
)
def test_without_a_strong_validator_the_file_is_fetched_whole_again(origin, fetched, headers):
    origin.describe = lambda path: headers
    origin.mishaps += [cut_after(20_000), lambda request: (origin.add("a.wav", CONTENT[::-1]), request.serve())]
    assert fetched(origin.file) == CONTENT[::-1]


@pytest.mark.parametrize(("headers", "validator"), [({"etag": '"1"'} | SETTLED, '"1"'), (SETTLED, NOON)])
def test_a_strong_validator_goes_with_the_range(origin, fetched, headers, validator):
    origin.describe = lambda path: headers
    origin.mishaps.append(cut_after(20_000))
    assert fetched(origin.file) == CONTENT
    assert [origin.requests[-1].headers[name] for name in ("range", "if-range")] == ["bytes=20000-", validator]


@pytest.mark.parametrize(
    ("first", "part"),
    [
        ({"etag": '"1"'}, {}),
        ({"etag": '"1"'}, {"etag": 'W/"1"'}),
        ({"etag": '"1"'}, {"etag": '"1"', "content_range": "bytes 20000-299999/300001"}),
        ({"etag": '"1"'}, {"etag": '"1"', "content_range": "bytes 0-279999/300000"}),
        ({"etag": '"1"'}, {"etag": '"1"', "content_encoding": "gzip"}),
        (SETTLED, {}),
        (SETTLED, {"last_modified": SETTLED["date"]}),
    ],
)
def test_a_part_that_does_not_show_that_it_belongs_is_thrown_away(origin, fetched, first, part):
    origin.describe = lambda path: first
    part = {"content_range": "bytes 20000-299999/300000"} | part
    origin.mishaps += [cut_after(20_000), answer(206, bytes(280_000), **part)]
    assert fetched(origin.file) == CONTENT


@pytest.mark.parametrize(
    ("coding", "encode"),
    [
        ("gzip", gzip.compress),
        ("GZIP, aws-chunked", lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:])),
        ("deflate", zlib.compress),
        ("utf-8", bytes),
    ],
)
@pytest.mark.parametrize("content", [CONTENT, CONTENT + bytes(2**22)], ids=["grows", "shrinks"])
def test_an_encoded_body_is_decoded_across_a_broken_connection(origin, fetched, coding, encode, content):
    origin.describe = lambda path: {"etag": '"1"', "content-encoding": coding}
    origin.mishaps.append(cut_after(20_000))
    assert fetched(origin.add("a.wav", encode(content)), max_bytes=len(content)) == content
    assert origin.requests[-1].headers["range"] == "bytes=20000-"


def test_limits_count_decoded_bytes_which_take_little_memory(origin, refusal, tmp_path):
    origin.mishaps.append(answer(200, gzip.compress(bytes(2**26)), content_encoding="gzip"))
    tracemalloc.start()
    try:
        assert refusal(origin.file, max_bytes=2**22).startswith("too_large")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
    assert (tmp_path / "file-1").stat().st_size <= 2**22


@pytest.mark.parametrize(
    ("coding", "body", "words"),
    [
        ("gzip", gzip.compress(CONTENT)[:-9], "only a part"),
        ("gzip", gzip.compress(CONTENT)[:-8] + bytes(8), "damaged"),
        ("gzip", CONTENT, "is not gzip"),
        ("br", CONTENT, "compresses it with br"),
        ("gzip, gzip", gzip.compress(gzip.compress(CONTENT)), "gzip and gzip"),
    ],
    ids=["cut short", "wrong sum", "plain", "brotli", "twice"],
)
def test_a_body_that_cannot_be_decoded_is_refused(origin, refusal, coding, body, words):
    origin.describe = lambda path: {"content-encoding": coding}
    assert words in refusal(origin.add("a.wav", body))


@pytest.fixture
def in_s3(origin, monkeypatch):
    """The address of an object that `origin` serves."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {"ENDPOINT_URL": origin.url, "ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "REGION": "us-west-1"}
    for name, value in (variables | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    (origin.folder / "bucket").mkdir()
    origin.add("bucket/a.wav", CONTENT)
    return "s3://bucket/a.wav"


@pytest.mark.parametrize(
    "elsewhere",
    [
        answer(301, b"<Error><Code>PermanentRedirect</Code></Error>", x_amz_bucket_region="eu-west-2"),
        answer(307, location="/moved", x_amz_bucket_region="eu-west-2"),
        answer(400, b"<Error><Code>AuthorizationQueryParametersError</Code><Region>eu-west-2</Region></Error>"),
    ],
    ids=["301", "307", "400"],
)
def test_a_bucket_in_another_region_is_asked_there(origin, in_s3, fetched, refusal, elsewhere):
    origin.mishaps += [elsewhere, cut_after(20_000)]
    assert fetched(in_s3) == CONTENT
    assert ["/eu-west-2/s3/" in unquote(request.path) for request in origin.requests] == [False, True, True]

    origin.mishaps += [elsewhere, answer(301, x_amz_bucket_region="eu-west-3")]
    assert "is in the region eu-west-3" in refusal(in_s3)


def test_a_gzipped_object_that_is_replaced_midway_comes_whole_from_a_real_s3(s3, in_s3, fetched, monkeypatch):
    for name, value in s3.variables.items():
        monkeypatch.setenv(name, value)
    versions = [CONTENT[::-1], CONTENT]
    pieces = httpx.Response.iter_raw

    def store():
        s3.store().put("replaced.wav", gzip.compress(versions.pop()), attributes={"Content-Encoding": "gzip"})

    def break_once(response):
        for piece in pieces(response):
            yield piece
            if versions:
                store()
                raise httpx.ReadError("cut")

    store()
    monkeypatch.setattr(httpx.Response, "iter_raw", break_once)
    assert fetched(f"{s3.url}/replaced.wav") == CONTENT[::-1]


def test_a_busy_server_is_given_the_time_it_asks_for(origin, fetched, pauses):
    origin.mishaps += [answer(503, retry_after=7), answer(500), lambda request: None, answer(429, retry_after=10**9)]
    assert fetched(origin.file) == CONTENT
    assert pauses == [7, 1, 2, 60]


@pytest.mark.parametrize(
    ("mishaps", "words"),
    [
        ([answer(404)], "answered 404; there is no such file"),
        ([answer(403, b"<Error><Code>AccessDenied</Code>very-secret")], "403 (AccessDenied); if the URL is presigned"),
        ([answer(502)] * 7, "answered 502, 7 times in a row"),
        ([answer(302, location=SIGNED)] * 11, "redirects more than 10 times"),
    ],
)
def test_a_failure_names_the_file_and_the_cause(origin, refusal, mishaps, words):
    origin.mishaps += mishaps
    message = refusal(origin.file)
    assert message.startswith("fetch_failed: 'a.wav' was not fetched")
    assert words in message
    assert len(origin.requests) == len(mishaps)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"max_bytes": 100_000}, "too_large"),
        ({"role": "rttm", "max_guide_bytes": 100_000}, "too_large"),
        ({"stored_bytes": 900_000, "max_stored_bytes": 1_000_000}, "storage_quota"),
    ],
)
def test_the_limits_of_an_upload_hold(origin, refusal, tmp_path, declared, settings, code):
    origin.mishaps += [] if declared else [answer(200, CONTENT)]
    assert refusal(origin.file, **settings).startswith(code)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= (0 if declared else 100_000)


def test_a_private_address_is_refused_after_a_look_up_and_after_a_redirect(origin, fetched, refusal, monkeypatch):
    judge = outgoing.filter_host  # One name stands in for a public server.
    monkeypatch.setattr(
        outgoing, "filter_host", lambda host, *a, **k: "127.0.0.1" if host == "public.test" else judge(host, *a, **k)
    )
    public, by_name = (origin.file.replace("127.0.0.1", host) for host in ("public.test", "localhost"))
    origin.mishaps.append(answer(307, location=public))
    assert fetched(public, url_allow_private=False) == CONTENT

    origin.requests.clear()
    assert refusal(by_name, url_allow_private=False).startswith("url_refused")
    assert not origin.requests
    for target in (origin.file, by_name):
        origin.mishaps.append(answer(302, location=target))
        assert "UNMINGLE_URL_ALLOW_PRIVATE" in refusal(public, url_allow_private=False)
    assert len(origin.requests) == 2


def test_a_password_does_not_follow_a_redirect_to_another_server(origin, fetched, tmp_path_factory):
    with Origin(tmp_path_factory.mktemp("first")) as first:
        first.mishaps.append(answer(302, location=origin.file))
        assert fetched(first.url.replace("//", "//me:secret@") + "/a.wav") == CONTENT
    assert ["authorization" in server.requests[0].headers for server in (first, origin)] == [True, False]


def test_https_needs_a_trusted_certificate_and_stays_https(origin, fetched, refusal, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("tls")
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out certificate"
    subprocess.run(
        [find("openssl"), *command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "certificate", folder / "key")
    with Origin(folder, tls=tls) as secure:
        address = secure.add("a.wav", CONTENT) + SIGNED
        assert "certificate" in refusal(address)
        monkeypatch.setattr(outgoing, "_trusted", lambda: ssl.create_default_context(cafile=folder / "certificate"))
        assert fetched(address) == CONTENT
        secure.mishaps.append(answer(302, location=origin.file))
        assert "not https://" in refusal(address)
    assert not origin.requests
