"""A job's life over HTTP."""

import io
import json
import re
import secrets
import zipfile
from datetime import datetime, timedelta, timezone
from urllib.parse import quote

import pytest

from tests.scenes import SAMPLES, TRUTH


@pytest.fixture
def finished(server, tiny_recording):
    return server.succeeded(server.submit(tiny_recording, method="chen", talkers=2, iterations=2))


@pytest.mark.parametrize("kind", ["b-format", "triangle"])
def test_a_sample_comes_back_as_its_talkers(server, kind):
    def sample(name):
        return name, server.http.get(f"/samples/{name}").raise_for_status().content

    truth = TRUTH[kind]
    references = [("reference", sample(talker["reference"])) for talker in truth["talkers"]]
    accepted = server.post(sample(truth["file"]), more_files=references, metadata='{"room": "B2"}')
    assert accepted.status_code == 202
    job = server.succeeded(accepted.headers["location"].removeprefix("/v1/jobs/"))

    assert (job["progress"], job["metadata"], job["expires_at"], job["error"]) == (1, {"room": "B2"}, None, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    found = {talker["scores"]["reference"]: talker for talker in job["result"]["talkers"]}
    for talker in truth["talkers"]:
        assert abs((found[talker["reference"]]["azimuth_deg"] - talker["azimuth_deg"] + 180) % 360 - 180) < 15
        assert found[talker["reference"]]["scores"]["sdr_gain_db"] > 3
    files = server.downloads(job)
    assert json.loads(files["result.json"]) == job["result"]
    assert {name: len(content) for name, content in files.items()} == {
        file["name"]: file["size"] for file in job["files"]
    }


def test_the_list_filters_and_pages_and_a_batch_is_counted(idle_server, tiny_recording):
    batch = f"week 7/{secrets.token_hex(4)}/ü"
    job_ids = [idle_server.submit(tiny_recording, batch=batch) for _ in range(5)]
    idle_server.submit(tiny_recording)
    assert idle_server.http.post(f"/v1/jobs/{job_ids[1]}/cancel").json()["status"] == "canceled"

    def pages(**filters):
        while True:
            page = idle_server.http.get("/v1/jobs", params=filters).json()
            yield [job["id"] for job in page["jobs"]]
            if page["next_cursor"] is None:
                return
            filters["cursor"] = page["next_cursor"]

    assert list(pages(batch=batch, limit=3)) == [job_ids[:1:-1], job_ids[1::-1]]
    assert list(pages(batch=batch, status="canceled", limit=1)) == [[job_ids[1]]]
    counts = {"queued": 4, "running": 0, "succeeded": 0, "failed": 0, "canceled": 1}
    assert idle_server.http.get(f"/v1/batches/{batch}").json() == {"batch": batch, "total": 5, "counts": counts}
    assert idle_server.http.get("/v1/jobs?stauts=failed").json()["code"] == "invalid_request"


def test_jobs_are_found_by_name_and_date(idle_server, tiny_recording):
    mark, sound = secrets.token_hex(4), tiny_recording.read_bytes()
    jobs = [
        idle_server.post((f"{mark} {name}.wav", sound)).json() for name in ("ZOE\u0308 100%", "Straße_1", "Strasse 1")
    ]

    def found(search="", **filters):
        listed = idle_server.http.get("/v1/jobs", params={"search": f"{mark} {search}"} | filters).json()["jobs"]
        return [jobs.index(job) for job in jobs if job["id"] in [one["id"] for one in listed]]

    assert [found(text) for text in ("zoë", "STRASSE", "strasse_", "%")] == [[0], [1, 2], [1], []]
    second = datetime.fromisoformat(jobs[1]["created_at"]).astimezone(timezone(timedelta(hours=-8))).isoformat()
    assert (found(created_after=second), found(created_before=second)) == ([1, 2], [0])
    assert (found(created_after=jobs[0]["created_at"][:10]), found(created_before="2001-01-01")) == ([0, 1, 2], [])


def test_a_whole_batch_is_canceled_and_deleted(idle_server, tiny_recording):
    batch = f"{secrets.token_hex(4)}/cancel"
    job_ids, other = (
        [idle_server.submit(tiny_recording, batch=batch) for _ in range(3)],
        idle_server.submit(tiny_recording),
    )
    assert idle_server.http.post(f"/v1/batches/{batch}/cancel").json()["counts"]["canceled"] == 3
    assert [idle_server.http.delete(f"/v1/batches/{batch}").status_code for _ in range(2)] == [204, 404]
    assert not [path for path in idle_server.stored() for job_id in job_ids if job_id in path]
    assert idle_server.job(other)["status"] == "queued"


def test_refusals_are_in_plain_words(server, finished):
    for response in [
        server.http.patch(f"/v1/jobs/{finished['id']}", json={"talkers": {"talker-1": "a\tb"}}),
        server.http.get("/v1/jobs?limit=many&created_after=monday&batch=a%09b&cursor=x"),
    ]:
        assert response.status_code == 422
        assert not re.search("pattern|parse|valid|Input", response.json()["detail"]), response.text


def test_downloads_are_named_after_the_recording_and_the_talker(server, tiny_recording):
    job_id = server.submit(('Café: "7.3".wav', tiny_recording.read_bytes()), method="shujau", talkers=3)
    server.succeeded(job_id)
    url = f"/v1/jobs/{job_id}"
    etag = server.http.get(f"{url}/files/talker-1.wav").headers["etag"]
    names = {"talker-1": "../会議", "talker-2": "Residual"}
    files = {
        file["name"]: file["download_name"] for file in server.http.patch(url, json={"talkers": names}).json()["files"]
    }
    tracks = ["Café 7.3 - 会議.wav", "Café 7.3 - Residual (2).wav", "Café 7.3 - talker-3.wav"]
    assert [files[f"talker-{number}.wav"] for number in (1, 2, 3)] == tracks
    track = server.http.get(f"{url}/files/talker-1.wav", headers={"If-None-Match": etag})
    assert track.headers["content-disposition"] == (
        f"attachment; filename=\"Cafe 7.3 - __.wav\"; filename*=UTF-8''{quote(tracks[0])}"
    )

    zipped = server.http.get(f"{url}/archive?named=true")
    assert 'filename="Cafe 7.3.zip"' in zipped.headers["content-disposition"]
    with zipfile.ZipFile(io.BytesIO(zipped.content)) as archive:
        assert archive.read(tracks[0]) == track.content
        assert [talker["track"] for talker in json.loads(archive.read("result.json"))["talkers"]] == tracks
        assert all(name in archive.read("talkers.rpp").decode() for name in tracks)


def test_a_job_without_a_result_says_so(idle_server, tiny_recording):
    job = idle_server.job(idle_server.submit(tiny_recording), wait=0.05)
    assert (job["status"], job["waiting_for"], job["result"], job["files"]) == ("queued", "worker", None, [])
    for path in ("archive", "files/result.json"):
        assert idle_server.http.get(f"/v1/jobs/{job['id']}/{path}").json()["code"] == "no_result"
    assert idle_server.http.patch(f"/v1/jobs/{job['id']}", json={"talkers": {}}).status_code == 409


def test_an_idempotency_key_returns_the_first_job_for_the_same_content_only(idle_server, tiny_recording):
    key = {"Idempotency-Key": secrets.token_hex(8)}
    job_id = idle_server.submit(tiny_recording, headers=key, talkers=2, metadata='{"a": 1, "b": 2}')
    again = idle_server.post(tiny_recording, headers=key, metadata='{"b":2,"a":1}', talkers=2, method="Spatial")
    assert (again.status_code, again.json()["id"], again.headers["idempotent-replayed"]) == (202, job_id, "true")

    other_sound = tiny_recording.name, tiny_recording.read_bytes()[:-1] + b"\x55"
    for file, talkers in [(tiny_recording, 3), (other_sound, 2)]:
        refused = idle_server.post(file, headers=key, talkers=talkers, metadata='{"a": 1, "b": 2}')
        assert refused.json()["code"] == "idempotency_key_reused"
    listed = idle_server.http.get("/v1/jobs", params={"idempotency_key": key["Idempotency-Key"]}).json()["jobs"]
    assert [job["id"] for job in listed] == [job_id]


@pytest.mark.parametrize("body", ["json", "data", "files"])
def test_a_rerun_changes_what_it_is_told_and_outlives_the_first_job(server, finished, body):
    changes = {"method": (None, "shujau") if body == "files" else "shujau"}
    second = server.http.post(f"/v1/jobs/{finished['id']}/rerun", **{body: changes}).raise_for_status().json()
    assert server.http.delete(f"/v1/jobs/{finished['id']}").status_code == 204
    job = server.succeeded(second["id"])
    assert (job["result"]["method"], job["options"]["talkers"], job["upload_id"]) == ("shujau", 2, finished["id"])


def test_a_rerun_is_checked_like_an_upload(idle_server, tiny_recording):
    guide = ("rttm", ("who.rttm", b"SPEAKER tiny 1 0.1 1.5 <NA> <NA> anna <NA> <NA>\n"))
    rerun = f"/v1/jobs/{idle_server.submit(tiny_recording, more_files=[guide], max_talkers=3)}/rerun"
    assert idle_server.http.post(rerun, json={"method": "chen"}).json()["code"] == "method_mismatch"
    assert idle_server.http.post(rerun, json={"talker": 2}).json()["code"] == "invalid_option"
    job = idle_server.http.post(rerun, json={"method": "chen", "keep_rttm": False, "max_talkers": None}).json()
    assert ([file["role"] for file in job["inputs"]], job["options"]["max_talkers"]) == (["file"], None)


def test_names_reach_the_text_files_and_the_archive(server, finished):
    url = f"/v1/jobs/{finished['id']}"
    before = server.downloads(finished)
    job = server.http.patch(url, json={"talkers": {"talker-2": " Zoë <b> "}}).json()
    assert [talker["name"] for talker in job["result"]["talkers"]] == [None, "Zoë <b>"]
    files = server.downloads(job)
    assert json.loads(files["result.json"]) == job["result"]
    assert {line.split()[7][:3] for line in files["talkers.rttm"].decode().splitlines()} == {"tal", "Zoë"}
    assert [file["size"] for file in job["files"]] == [len(content) for content in files.values()]
    with zipfile.ZipFile(io.BytesIO(server.http.get(f"{url}/archive").content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files

    refused = server.http.patch(url, json={"talkers": {"talker-1": "Anna", "talker-9": "Nobody"}})
    assert refused.json()["code"] == "unknown_talker"
    assert server.downloads(server.http.patch(url, json={"talkers": {"talker-2": None}}).json()) == before


def test_ranges(server, finished):
    url = f"/v1/jobs/{finished['id']}/files/talker-1.wav"
    whole = server.http.get(url)
    size, etag = len(whole.content), whole.headers["etag"]
    for header, start, end in [("0-3", 0, 4), ("100-", 100, size), ("-5", size - 5, size), (f"9-{size * 2}", 9, size)]:
        part = server.http.get(url, headers={"Range": f"bytes={header}", "If-Range": etag})
        assert (part.status_code, part.content) == (206, whole.content[start:end])
        assert part.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"
    for headers in [{"Range": "bytes=5-1"}, {"Range": "lines=1-2"}, {"Range": "bytes=0-3", "If-Range": '"old"'}]:
        assert server.http.get(url, headers=headers).content == whole.content
    beyond = server.http.get(url, headers={"Range": f"bytes={size}-"})
    assert (beyond.status_code, beyond.headers["content-range"]) == (416, f"bytes */{size}")
    for tags, status in {etag: 304, f"W/{etag}": 304, f'"a,b", W/"c" ,{etag}': 304, "*": 304, '"a", "b"': 200}.items():
        assert server.http.get(url, headers={"If-None-Match": tags}).status_code == status
    assert server.http.head(url).headers["content-length"] == str(size)
    assert server.http.get(url.replace("talker-1.wav", "..%2Finput%2Ffile-1")).status_code == 404


def test_canceling_a_finished_job_changes_nothing(server, finished):
    assert server.http.post(f"/v1/jobs/{finished['id']}/cancel").json() == finished


def test_delete_leaves_no_byte_of_the_job(server):
    marker = secrets.token_hex(8)
    recording = f"{marker}.flac", (SAMPLES / "triangle.flac").read_bytes()
    job = server.succeeded(server.submit(recording, method="zhang", batch=marker, metadata=f'{{"a": "{marker}"}}'))
    server.http.patch(f"/v1/jobs/{job['id']}", json={"talkers": {"talker-1": marker}}).raise_for_status()
    assert server.http.delete(f"/v1/jobs/{job['id']}").status_code == 204

    assert server.http.get(f"/v1/jobs/{job['id']}").status_code == 404
    assert not [path for path in server.stored() if job["id"] in path]
    for path in (*server.files.parent.glob("*.db*"), server.folder / "log"):
        assert marker.encode() not in path.read_bytes(), path
