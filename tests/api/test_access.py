"""Keys, sessions, the open service's defences, and each key's caps."""

import socket
from contextlib import ExitStack

import httpx
import pytest

from jobs import accounts
from tests.support.programs import Nginx, eventually


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture
def stranger(keyed_server):
    with httpx.Client(base_url=keyed_server.url, trust_env=False, timeout=60) as client:
        yield client


def test_every_route_with_data_needs_a_key(keyed_server, stranger):
    public = {"/v1/methods", "/v1/devices", "/healthz", "/readyz"}
    for path, operations in stranger.get("/openapi.json").json()["paths"].items():
        for method in operations:
            for headers in ({}, bearer("um_wrong"), {"Cookie": "unmingle_session=wrong"}):
                status = stranger.request(method, path, headers=headers).status_code
                assert status == (200 if path in public else 401), (method, path)


def test_the_key_is_checked_before_the_body_is_read(keyed_server):
    with socket.create_connection(("127.0.0.1", keyed_server.port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/jobs HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 999999\r\n\r\n"
        )
        assert connection.recv(99).startswith(b"HTTP/1.1 401")


def test_a_key_sees_nothing_of_another(keyed_server, stranger, tiny_recording):
    same_key = {"Idempotency-Key": "monday"}
    job = keyed_server.succeeded(keyed_server.submit(tiny_recording, batch="ours", method="shujau", headers=same_key))
    other = bearer(accounts.create_key(keyed_server.backend.engine, "other"))
    stranger.headers.update(other)

    for method, path in [
        *(("GET", path) for path in ("", "/files/result.json", "/archive")),
        *(("POST", path) for path in ("/rerun", "/cancel")),
        ("HEAD", "/files/result.json"),
        ("PATCH", ""),
        ("DELETE", ""),
    ]:
        assert stranger.request(method, f"/v1/jobs/{job['id']}{path}", json={"talkers": {}}).status_code == 404
    assert stranger.get("/v1/batches/ours").status_code == 404
    for filters in ({}, {"batch": "ours"}, {"upload_id": job["id"]}, {"idempotency_key": "monday"}):
        assert stranger.get("/v1/jobs", params=filters).json()["jobs"] == []
    assert keyed_server.submit(tiny_recording, batch="ours", method="shujau", headers=same_key | other) != job["id"]
    assert keyed_server.job(job["id"]) == job
    secrets = [client.get("/v1/account").json()["webhook_secret"] for client in (stranger, keyed_server.http)]
    assert secrets[0] != secrets[1]


def test_a_session_stands_in_for_its_key_on_our_own_page_only(keyed_server, stranger):
    key = accounts.create_key(keyed_server.backend.engine, "browser")
    cookie = stranger.post("/v1/session", headers=bearer(key)).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and key not in cookie
    assert stranger.get("/v1/account", headers={"Origin": keyed_server.url}).json()["name"] == "browser"
    assert stranger.get("/v1/account", headers={"Sec-Fetch-Site": "same-site"}).json()["code"] == "cross_site"
    assert "set-cookie" not in stranger.post("/v1/session").headers

    stranger.delete("/v1/session").raise_for_status()
    assert stranger.get("/v1/account", headers={"Cookie": cookie.split(";")[0]}).status_code == 401
    stranger.post("/v1/session", headers=bearer(key)).raise_for_status()
    accounts.rotate_key(keyed_server.backend.engine, "browser")
    assert stranger.get("/v1/account").status_code == 401


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.invalid"}, "foreign_host"),
        ({"Host": "127.0.0.1.rebound.invalid:8000"}, "foreign_host"),
        ({"X-Forwarded-For": "192.0.2.1"}, "foreign_host"),
        ({"X-Real-IP": "192.0.2.1"}, "foreign_host"),
        ({"Via": "1.1 proxy"}, "foreign_host"),
        ({"Origin": "https://other.invalid"}, "cross_site"),
        ({"Origin": "http://127.0.0.1:1"}, "cross_site"),
        ({"Origin": "null"}, "cross_site"),
        ({"Sec-Fetch-Site": "cross-site"}, "cross_site"),
    ],
)
def test_an_open_service_turns_away_other_hosts_and_sites(idle_server, tiny_recording, headers, code):
    assert idle_server.http.get("/v1/jobs", headers=headers).json()["code"] == code
    assert idle_server.post(tiny_recording, headers=headers | bearer("anything")).json()["code"] == code


@pytest.mark.parametrize(
    "more", ["", "proxy_http_version 1.1; proxy_set_header X-Forwarded-Proto $scheme;"], ids=["bare", "with a header"]
)
def test_nginx_reaches_only_a_service_that_has_keys(idle_server, keyed_server, more):
    with Nginx(f"proxy_pass {idle_server.url}; {more}") as proxy:
        assert httpx.get(f"{proxy.url}/v1/jobs", trust_env=False).json()["code"] == "foreign_host"
        assert httpx.get(f"{proxy.url}/healthz", trust_env=False).status_code == 200
    with Nginx(f"proxy_pass {keyed_server.url}; {more}") as proxy:
        assert httpx.get(f"{proxy.url}/v1/jobs", headers=bearer(keyed_server.key), trust_env=False).status_code == 200


@pytest.mark.slow
def test_half_sent_requests_are_hung_up_on_and_pollers_are_not(start_server, tiny_recording):
    server = start_server(workers=0, upload_stall_seconds=5)
    job_id = server.submit(tiny_recording)
    head = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
    refused = "POST /v1/jobs HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999\r\n\r\n"
    with ExitStack() as stack:

        def connected(text):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
            connection.sendall(text.encode())
            return connection

        def is_closed_while_dripping(connection):
            try:
                connection.sendall(b"a")
            except OSError:
                return True
            return False

        poller = connected(f"GET /v1/jobs/{job_id}?wait=600 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        silent = [connected(text) for text in ("", head) * 100]
        answered, dripping = connected(head + "\r\n"), [connected(head + "X: "), connected(refused)]
        answered.recv(999)
        answered.sendall(f"{head}X: ".encode())
        eventually(lambda: sum(map(is_closed_while_dripping, (answered, *dripping))) == 3, 60)
        assert {connection.recv(99) for connection in silent} == {b""}
        server.http.post(f"/v1/jobs/{job_id}/cancel")
        assert poller.recv(99).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "[::1]:8000", "127.0.0.1"])
def test_an_open_service_answers_at_loopback_names(idle_server, host):
    assert idle_server.http.get("/v1/jobs", headers={"Host": host}).status_code == 200


def test_keys_from_first_to_last_and_their_caps(start_server, tiny_recording):
    size = tiny_recording.stat().st_size
    server = start_server(workers=0, max_queued_jobs=2, max_stored_bytes=int(3.5 * size))
    early = server.submit(tiny_recording)
    server.use_key(server.new_key("anna"))
    assert server.http.get("/v1/jobs", headers={"Authorization": ""}).status_code == 401

    repeat = {"Idempotency-Key": "one"}
    first, second = server.submit(tiny_recording, headers=repeat), server.submit(tiny_recording)
    refused = server.post(tiny_recording)
    assert (refused.status_code, refused.json()["code"], refused.headers["retry-after"]) == (429, "too_many_jobs", "30")
    assert server.submit(tiny_recording, headers=repeat) == first
    for job_id in (first, second):
        server.http.post(f"/v1/jobs/{job_id}/cancel")
    server.submit(tiny_recording)
    assert server.post(tiny_recording).json()["code"] == "storage_quota"
    assert server.http.post(f"/v1/jobs/{first}/rerun").json()["code"] == "storage_quota"
    server.http.delete(f"/v1/jobs/{first}")
    server.submit(tiny_recording)

    server.run("keys", "revoke", "anna")
    for headers in ({}, {"Authorization": ""}):
        assert server.http.get("/v1/jobs", headers=headers).status_code == 401
    for path in (*server.files.parent.glob("*.db*"), server.folder / "log"):
        assert server.key.encode() not in path.read_bytes()
    server.use_key(server.run("keys", "rotate", "local").stdout.strip())
    assert [job["id"] for job in server.http.get("/v1/jobs").json()["jobs"]] == [early]
    assert [line.split()[:2] for line in server.run("keys", "list").stdout.splitlines()] == [
        ["local", "active"],
        ["anna", "revoked"],
    ]


def test_places_in_s3_are_granted_listed_and_taken_back(keyed_server):
    keyed_server.run("keys", "grant", "first", "s3://bucket/in")
    assert keyed_server.run("keys", "list").stdout.count("\ts3://bucket/in/\n") == 1
    keyed_server.run("keys", "ungrant", "first", "s3://bucket/in")
    assert accounts.get(keyed_server.backend.engine, "first").s3_prefixes == []
