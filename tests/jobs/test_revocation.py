"""A request whose key is taken back while it is under way gets a 401 and leaves nothing, on both databases."""

import asyncio

import httpx
import pytest
from sqlalchemy import select

from api.waiting import Waiting
from dsp.people import Voiceprint
from jobs import accounts, tables
from tests.jobs.test_races import finished, http

__all__ = ["finished", "http"]


@pytest.fixture(params=["revoked", "rotated", "rotated under a session", "first key"])
def take_back(request, backend, http, job):
    """Lets `http` in, and gives the call that ends that."""
    if request.param == "first key":
        return lambda: accounts.create_key(backend.engine, "anna")
    http.headers["Authorization"] = f"Bearer {accounts.rotate_key(backend.engine, 'local')}"
    if "session" in request.param:
        http.post("/v1/session").raise_for_status()
        del http.headers["Authorization"]
    return lambda: (accounts.revoke_key if request.param == "revoked" else accounts.rotate_key)(backend.engine, "local")


@pytest.fixture
def job(finished):
    return finished()


@pytest.fixture
def makers(job, tiny_recording, monkeypatch):
    """The requests that store something."""
    monkeypatch.setattr("api.routes.people.voiceprint_of_talker", lambda *_, **__: Voiceprint("model", bytes(8)))
    return [
        ("POST", "/v1/jobs", {"files": {"file": ("a.wav", tiny_recording.read_bytes())}}),
        ("POST", f"/v1/jobs/{job.id}/rerun", {"json": {}}),
        ("POST", f"/v1/jobs/{job.id}/edits", {"json": {"edits": [{"discard": "talker-1"}]}}),
        ("POST", "/v1/people", {"json": {"job_id": job.id, "talker": "talker-1", "name": "Anna"}}),
    ]


def held(backend):
    with backend.engine.connect() as connection:
        kinds = tables.jobs, tables.talkers, tables.people, tables.loose_folders, tables.accounts.c.stored_bytes
        rows = [connection.execute(select(kind)).all() for kind in kinds]
    stored_bytes = sum(size for (size,) in rows.pop())
    return rows, stored_bytes, set(backend.storage.root.glob("*/**/*"))


def before_each(monkeypatch, holder, name, action):
    original = getattr(holder, name)
    monkeypatch.setattr(holder, name, lambda *arguments: (action(), original(*arguments))[1])


@pytest.mark.parametrize("which", ["upload", "names"])
def test_while_the_body_comes(backend, http, job, makers, take_back, which):
    naming = "PATCH", f"/v1/jobs/{job.id}", {"json": {"talkers": {"talker-1": "Anna"}}}
    method, path, body = makers[0] if which == "upload" else naming
    before, request = held(backend), http.build_request(method, path, **body)
    content = request.read()

    async def halves():
        yield content[:9]
        take_back()
        yield content[9:]

    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(http.app)) as client:
            return await client.request(method, str(request.url), headers=dict(request.headers), content=halves())

    assert asyncio.run(send()).json().get("code") == "unauthorized"
    assert held(backend) == before


@pytest.mark.parametrize("which", range(4), ids=["upload", "rerun", "edits", "person"])
def test_while_the_files_are_stored(backend, http, makers, take_back, which, monkeypatch):
    (method, path, body), before, pending = makers[which], held(backend), [take_back]
    for name in ("put", "copy"):
        before_each(monkeypatch, backend.storage, name, lambda: pending and pending.pop()())
    assert http.request(method, path, **body).json().get("code") == "unauthorized"
    assert held(backend) == before


def test_while_it_waits_for_a_job(http, job, take_back, monkeypatch):
    waiting = http.post(f"/v1/jobs/{job.id}/rerun").json()["id"]
    before_each(monkeypatch, Waiting, "until_ended", take_back)
    assert http.get(f"/v1/jobs/{waiting}?wait=0.01").status_code == 401


@pytest.mark.parametrize(
    ("path", "call"), [("/v1/session", "start_session"), ("/v1/account/webhook-secret", "rotate_webhook_secret")]
)
def test_an_old_key_gets_no_session_or_secret_of_the_new(backend, http, path, call, monkeypatch):
    key = accounts.create_key(backend.engine, "anna")
    before_each(monkeypatch, accounts, call, lambda: accounts.rotate_key(backend.engine, "anna"))
    assert http.post(path, headers={"Authorization": f"Bearer {key}"}).status_code == 401
