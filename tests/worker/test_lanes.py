"""A suspended child holds its job in `running` for as long as a test likes."""

import pytest

from tests.scenes import SAMPLES
from tests.support.deployments import is_alive
from tests.support.programs import eventually
from worker.runner import _is_worth_warming_ahead


def test_a_short_job_passes_a_batch_of_long_ones(start_server, tiny_recording):
    server = start_server(short_job_seconds=5, warm_up=False)
    (child,) = server.processes("child")
    child.suspend()
    long_jobs = [server.submit(SAMPLES / "b-format.flac", method="shujau") for _ in range(2)]
    server.succeeded(server.submit(tiny_recording, method="shujau"))
    assert [server.job(job_id)["status"] for job_id in long_jobs] == ["running", "queued"]
    child.resume()
    assert [server.succeeded(job_id)["attempt"] for job_id in long_jobs] == [1, 1]


def test_a_job_shows_progress_and_keeps_it_when_it_is_stopped(start_server):
    server = start_server(warm_up=False)
    job_id = server.submit_slow()
    eventually(lambda: server.job(job_id)["progress"] > 0)
    job = server.http.post(f"/v1/jobs/{job_id}/cancel").json()
    assert job["status"] == "canceled"
    assert 0 < job["progress"] < 1


def test_a_job_is_stopped_at_its_time_limit(start_server, tiny_recording):
    server = start_server(time_limit_seconds=1, time_limit_factor=0.5, warm_up=False)
    (child,) = server.processes("child")
    child.suspend()
    job = server.ended(server.submit(tiny_recording))
    assert job["error"] == {"code": "time_limit", "message": "the job ran past its time limit of 2 s"}
    assert not is_alive(child)


@pytest.mark.parametrize(
    ("recording_seconds", "running_seconds", "expected"),
    [(3600, 0, True), (120, 99, False), (None, 1, False), (None, 99, True)],
)
def test_a_second_child_is_warmed_only_beside_a_job_known_to_be_long(recording_seconds, running_seconds, expected):
    assert _is_worth_warming_ahead(recording_seconds, running_seconds) == expected
