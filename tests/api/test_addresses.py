"""Jobs that name their files by address."""

import json
import threading
import time
from datetime import timedelta

import pytest
from sqlalchemy import update

from jobs import grants
from jobs.database import now
from jobs.tables import jobs
from tests.origin import Origin, answer, cut_after
from tests.support.deployments import Embedded
from tests.support.programs import eventually

SIGNED = "?X-Amz-Date=1&X-Amz-Signature=very-secret"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("fetching"), url_allow_private=True, warm_up=False) as started:
        yield started


@pytest.fixture
def origin(tmp_path, tiny_recording):
    with Origin(tmp_path) as started:
        started.file = started.add("tiny.wav", tiny_recording.read_bytes())
        yield started


def submit(service, headers=None, **fields):
    response = service.http.post("/v1/jobs", json={"method": "shujau"} | fields, headers=headers)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def stored_bytes(service):
    return service.http.get("/v1/account").json()["stored_bytes"]


def test_a_url_gives_what_an_upload_gives_and_its_query_is_kept_nowhere(service, origin, tiny_recording):
    before = stored_bytes(service)
    origin.mishaps += [answer(302, location="tiny.wav?also-very-secret"), cut_after(9000)]
    job = service.succeeded(submit(service, url=origin.file + SIGNED))
    (file,) = job["inputs"]
    assert (file["name"], file["size"], file["url"]) == ("tiny.wav", tiny_recording.stat().st_size, origin.file)
    assert stored_bytes(service) - before == file["size"] + sum(file["size"] for file in job["files"])
    assert "very-secret" not in json.dumps(job) + service.log

    origin.requests.clear()
    again = service.succeeded(service.http.post(f"/v1/jobs/{job['id']}/rerun").json()["id"])
    uploaded = service.succeeded(service.submit(tiny_recording, method="shujau"))
    assert service.downloads(job) == service.downloads(again) == service.downloads(uploaded)
    assert not origin.requests
    for done in (again, uploaded):
        service.http.delete(f"/v1/jobs/{done['id']}")
    assert not [path for path in service.files.parent.glob("*.db*") if b"very-secret" in path.read_bytes()]
    service.http.delete(f"/v1/jobs/{job['id']}")
    assert stored_bytes(service) == before


def test_fetched_and_uploaded_files_go_together(service, origin, tiny_recording):
    fields = {"url": [origin.file] * 2, "reference_url": origin.add("b,2.wav", tiny_recording.read_bytes())}
    uploaded = [("reference", ("a.wav", tiny_recording.read_bytes()))]
    job = service.succeeded(service.submit(more_files=uploaded, method="shujau", talkers=2, metrics="si_sdr", **fields))
    assert [file["name"] for file in job["inputs"]] == ["a.wav", "tiny.wav", "tiny.wav", "b,2.wav"]
    assert job["duration"] == 4
    assert service.post(tiny_recording, url=origin.file).json()["code"] == "invalid_option"


def test_a_failed_fetch_says_why_and_a_rerun_fetches_again(service, origin, tiny_recording):
    job = service.ended(submit(service, url=f"{origin.url}/late.wav{SIGNED}"))
    assert (job["error"]["code"], job["attempt"]) == ("fetch_failed", 1)
    assert "'late.wav' was not fetched: the other server answered 404" in job["error"]["message"]
    origin.add("late.wav", tiny_recording.read_bytes())
    again = service.succeeded(service.http.post(f"/v1/jobs/{job['id']}/rerun").json()["id"])
    assert origin.requests[-1].path.endswith(SIGNED)
    assert "very-secret" not in json.dumps([job, again]) + service.log


@pytest.mark.slow
def test_the_sweeper_forgets_a_failed_urls_secret_after_a_day(start_server, origin):
    service = start_server(workers=0, url_allow_private=True)
    old, plain, recent = (submit(service, url=origin.file + query) for query in (SIGNED, "", "?signed=lately"))
    for job_id in (old, plain, recent):
        service.http.post(f"/v1/jobs/{job_id}/cancel")
    with service.backend.engine.begin() as connection:
        connection.execute(update(jobs).where(jobs.c.id != recent).values(finished_at=now() - timedelta(hours=25)))
    service.spawn("sweeper")

    eventually(lambda: not any(b"very-secret" in path.read_bytes() for path in service.files.parent.glob("*.db*")))
    reruns = [service.http.post(f"/v1/jobs/{job_id}/rerun") for job_id in (old, plain, recent)]
    assert [rerun.status_code for rerun in reruns] == [422, 202, 202]
    assert "send it again" in reruns[0].json()["detail"]


def test_a_fetch_shows_its_progress_and_a_delete_leaves_nothing_of_it(service, origin):
    release = threading.Event()
    origin.mishaps.append(lambda request: (request.serve(9000), release.wait(600)))
    job_id = submit(service, url=origin.file)
    eventually(lambda: service.job(job_id)["stage"] == "fetching" or service.job(job_id)["finished_at"])
    assert service.job(job_id)["status"] == "running"
    service.http.delete(f"/v1/jobs/{job_id}").raise_for_status()
    eventually(lambda: not [path for path in service.stored() if job_id in path or "fetched" in path])
    release.set()


@pytest.mark.slow
def test_a_server_that_sends_drop_by_drop_does_not_hold_the_worker(start_server, origin):
    service = start_server(url_allow_private=True, warm_up=False, time_limit_seconds=1)

    def drip(request):
        request.answer(200, {"content-length": 9999})
        while not time.sleep(0.1):
            request.wfile.write(b"x")

    origin.mishaps.append(drip)
    assert "sent less than" in service.ended(submit(service, url=origin.file))["error"]["message"]


def test_a_url_that_is_only_signed_anew_is_the_same_request(service, origin):
    key = {"Idempotency-Key": "signed anew"}
    job_id = submit(service, key, url=f"{origin.file}{SIGNED}&take=1")
    service.succeeded(job_id)
    assert submit(service, key, url=[f"{origin.file}?X-Amz-Date=2&X-Amz-Signature=new&take=1"]) == job_id
    other = service.http.post("/v1/jobs", json={"url": f"{origin.file}?take=2", "method": "shujau"}, headers=key)
    assert other.json()["code"] == "idempotency_key_reused"


def test_by_default_private_addresses_and_s3_are_refused_at_once(idle_server, origin, tiny_recording):
    for fields in [{"url": origin.file}, {"url": "s3://recordings/a.wav"}, {"url": "meeting.wav"}]:
        assert idle_server.http.post("/v1/jobs", json=fields).json()["code"] == "url_refused"
    assert idle_server.post(tiny_recording, rttm_url=origin.file).json()["code"] == "url_refused"
    rerun = f"/v1/jobs/{idle_server.submit(tiny_recording)}/rerun"
    assert idle_server.http.post(rerun, json={"reference_url": origin.file}).json()["code"] == "url_refused"


@pytest.mark.slow
def test_a_recording_in_s3_is_separated_and_edited_with_no_shared_disk(s3, tmp_path, tiny_recording):
    service = Embedded(tmp_path, storage_url=f"{s3.url}/own", warm_up=False)
    service.env |= s3.variables
    s3.store().put("in/Zoë 50%25 #1?+.wav", tiny_recording)
    with service:
        grants.grant(service.backend, "local", s3.url)
        job = service.succeeded(submit(service, url=f"{s3.url}/in/Zoë 50%25 #1?+.wav", talkers=2))
        assert job["inputs"][0]["name"] == "Zoë 50%25 #1?+.wav"
        edited = service.http.post(f"/v1/jobs/{job['id']}/edits", json={"edits": [{"discard": "talker-1"}]})
        assert service.succeeded(edited.json()["id"])["talker_count"] == 1

        missing = service.ended(submit(service, url=f"{s3.url}/in/none.wav"))
        assert "404 (NoSuchKey)" in missing["error"]["message"]
        own = service.http.post("/v1/jobs", json={"url": f"{s3.url}/own/jobs/{job['id']}/input-1/file-1"})
        assert "own storage" in own.json()["detail"]
        assert "X-Amz" not in service.log
