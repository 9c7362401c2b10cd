"""A delete that comes in the middle of another request ends it in a 404, on SQLite and on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event

from api.app import create_app
from dsp.result import Input, Output, PlacedSegment, Result, Scores, Talker
from jobs import attempts, endings, folders, queries, results, storage
from tests.support.programs import eventually

RESULT = Result(
    method="spatial",
    input=Input(format="ambix", format_from="option", channels=4, sample_rate=16000, duration=2),
    output=Output(samples=32000),
    talkers=[
        Talker(
            id="talker-1",
            track="talker-1.wav",
            azimuth_deg=0,
            elevation_deg=0,
            segments=[PlacedSegment(start=0, end=1)],
            scores=Scores(speaking_s=1),
        )
    ],
)


@pytest.fixture
def http(backend):
    return TestClient(create_app(backend, may_be_open=True), "http://localhost", client=("127.0.0.1", 1))


@pytest.fixture
def finished(backend, http, tiny_recording):
    def finish():
        http.post("/v1/jobs", files={"file": ("a.wav", tiny_recording.read_bytes())}).raise_for_status()
        job = attempts.claim(backend)
        folder, names = storage.attempt_folder(job.id, job.attempt), ["talker-1.wav", "residual.wav", "result.json"]
        for name in names:
            (backend.storage.scratch / name).write_bytes(b"track")
        folders.reserve(backend, folder, 15)
        backend.storage.put(folder, [backend.storage.scratch / name for name in names])
        endings.succeed(backend, job, RESULT, dict.fromkeys(names, 5))
        return queries.get(backend.engine, "local", job.id)

    return finish


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/archive", None),
        ("GET", "/files/talker-1.wav", None),
        ("POST", "/rerun", {}),
        ("POST", "/edits", {"edits": [{"discard": "talker-1"}]}),
        ("PATCH", "", {"talkers": {"talker-1": "Anna"}}),
    ],
)
def test_a_delete_at_any_step_gives_a_404_or_the_whole_answer(backend, http, finished, method, path, body):
    countdown, statuses = [], []

    @event.listens_for(backend.engine, "checkout")
    def delete_in_time(*_):
        if countdown and not countdown.pop():
            endings.remove(backend, "local", job.id)

    while not countdown:  # One step later each time, until the request is over first.
        job = finished()
        countdown += range(len(statuses) + 1)
        response = http.request(method, f"/v1/jobs/{job.id}{path}", json=body)
        statuses.append(response.status_code)
        assert response.status_code == 404 or (
            response.is_success and (body is not None or b"track" in response.content)
        )
        left, countdown[:] = list(countdown), []
        if response.status_code == 202:
            endings.remove(backend, "local", response.json()["id"])
        countdown += left
    assert statuses[0] == 404 != statuses[-1]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_rename_and_a_delete_do_not_deadlock(backend, finished):
    """The delete starts when the rename has its first lock, and the rename goes on once the delete waits for it."""
    job, deleting = finished(), []

    def waits_for_a_lock():
        with backend.engine.connect() as connection:
            return connection.exec_driver_sql("SELECT count(*) FROM pg_locks WHERE NOT granted").scalar()

    with ThreadPoolExecutor(1) as pool:

        @event.listens_for(backend.engine, "after_cursor_execute")
        def start_the_delete(connection, cursor, statement, *_):
            if (
                statement.startswith("UPDATE")
                and threading.current_thread() is threading.main_thread()
                and not deleting
            ):
                deleting.append(pool.submit(endings.remove, backend, "local", job.id))
                eventually(waits_for_a_lock)

        results.name_talkers(backend, job, {"talker-1": "Anna"})
        assert deleting[0].result()
