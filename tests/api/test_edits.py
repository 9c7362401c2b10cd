"""Jobs made from other jobs: edits, and what a rerun takes over."""

import io
import json

import numpy as np
import pytest
import soundfile
from sqlalchemy import delete, insert

from dsp.arrays import angle_between
from jobs import holdings, tables
from jobs.database import clock
from tests.listeners import listening
from tests.scenes import SAMPLES
from tests.support.faults import frozen
from tests.support.programs import eventually


@pytest.fixture
def finished(server):
    return server.succeeded(server.submit(SAMPLES / "b-format.flac", method="shujau", talkers=3, metadata='{"a": 1}'))


def post(server, job, route, **request):
    return server.http.post(f"/v1/jobs/{job['id']}/{route}", **request)


def made(server, job, route, **request):
    response = post(server, job, route, **request)
    assert response.status_code == 202, response.text
    return server.succeeded(response.json()["id"])


def name(server, job, talkers):
    return server.http.patch(f"/v1/jobs/{job['id']}", json={"talkers": talkers}).raise_for_status().json()


def guide(*names):
    """The first two turns of the B-format sample."""
    turns = zip(["0.3 2.3", "2.7 2.9"], names, strict=False)
    return (
        "rttm",
        ("who.rttm", "".join(f"SPEAKER a 1 {at} <NA> <NA> {who} <NA> <NA>\n" for at, who in turns).encode()),
    )


def test_an_edit_is_a_new_job_that_keeps_names_and_outlives_its_parent(server, finished):
    before = server.downloads(name(server, finished, {"talker-3": "Cleo"}))
    edits = [{"merge": ["talker-1", "talker-2"]}]
    accepted = post(server, finished, "edits", json={"edits": edits}, headers={"Idempotency-Key": finished["id"]})
    again = post(server, finished, "edits", json={"edits": edits}, headers={"Idempotency-Key": finished["id"]})
    assert (accepted.status_code, again.json()["id"]) == (202, accepted.json()["id"])
    assert server.downloads(server.job(finished["id"])) == before
    server.http.delete(f"/v1/jobs/{finished['id']}").raise_for_status()

    job = server.succeeded(accepted.json()["id"])
    assert (job["parent_id"], job["upload_id"], job["edits"]) == (finished["id"], finished["id"], edits)
    assert job["metadata"] == {"a": 1}
    assert {talker["id"]: talker["name"] for talker in job["result"]["talkers"]} == {
        "talker-1": None,
        "talker-3": "Cleo",
    }
    first, second, merged = (
        soundfile.read(io.BytesIO(content))[0]
        for content in (before["talker-1.wav"], before["talker-2.wav"], server.downloads(job)["talker-1.wav"])
    )
    np.testing.assert_allclose(merged, first + second, atol=1e-4)

    with server.backend.engine.connect() as connection:
        held = {f"{folder}/{file}" for folder, files in holdings.stored_files(connection) for file in files}
    ours = f"jobs/{job['id']}/"
    eventually(lambda: f"{ours}earlier" not in server.stored())
    on_disk = {path for path in server.stored() if path.startswith(ours) and path.count("/") == 3}
    assert on_disk == {path for path in held if path.startswith(ours)}
    assert made(server, job, "rerun")["talker_count"] == 3


def test_a_mix_is_added_kept_and_taken_away(server, finished):
    mixed = made(server, finished, "edits", json={"options": {"mix_lufs": -23}})
    assert (mixed["options"]["mix"], mixed["result"]["mix"]["target_lufs"], mixed["edits"]) == (True, -23, [])
    kept = made(server, mixed, "edits", json={"edits": [{"discard": "talker-2"}]})
    assert kept["result"]["mix"]["target_lufs"] == -23
    assert made(server, kept, "edits", json={"options": {"mix": None}})["result"]["mix"] is None


@pytest.mark.slow
def test_a_finished_job_is_transcribed_and_names_and_edits_reach_its_words(start_server):
    heard = []

    def recognise(request, body):
        heard.append(body)
        return 200, {}, b'{"text": "one two three four", "language": "en"}'

    with listening(recognise) as url:
        server = start_server(whisper_url=f"{url}/v1", warm_up=False)
        assert server.http.get("/v1/features").json()["transcribe"] == {"available": True, "reason": None}
        plain = server.succeeded(server.submit(SAMPLES / "b-format.flac", method="shujau", talkers=3))
        job = name(server, made(server, plain, "edits", json={"options": {"transcribe": True}}), {"talker-2": "Zoe"})
        files = server.downloads(job)
        assert files["talker-2.wav"] == server.downloads(plain)["talker-2.wav"]
        assert {file["name"]: file["size"] for file in job["files"]} == {key: len(one) for key, one in files.items()}
        assert all(b"Zoe" in files[f"transcript.{kind}"] for kind in ("txt", "srt", "vtt", "seglst.json"))
        assert b"three" in files["supervisions.jsonl"]

        heard.clear()
        merged = made(server, job, "edits", json={"edits": [{"merge": ["talker-2", "talker-1", "talker-3"]}]})
        lines = json.loads(server.downloads(merged)["transcript.seglst.json"])
        assert ({line["speaker"] for line in lines} - {"unassigned"}, heard) == ({"Zoe"}, [])


def test_transcription_is_refused_at_once_where_no_worker_can_do_it(idle_server, tiny_recording):
    rerun = {"id": idle_server.submit(tiny_recording)}
    worker = {"host": "elsewhere", "pid": 1, "role": "worker", "transcribes": False}
    with idle_server.backend.engine.begin() as connection:
        connection.execute(insert(tables.processes).values(alive_until=clock() + 600, **worker))
    try:
        answers = (
            idle_server.post(tiny_recording, transcribe=True),
            post(idle_server, rerun, "rerun", json={"transcribe": True}),
        )
        assert [(one.status_code, one.json()["code"]) for one in answers] == [(422, "transcription_unavailable")] * 2
        assert "extra transcribe" in idle_server.http.get("/v1/features").json()["transcribe"]["reason"]
    finally:
        with idle_server.backend.engine.begin() as connection:
            connection.execute(delete(tables.processes).filter_by(host="elsewhere"))


def test_bad_edits_are_refused_at_once(server, finished, idle_server, tiny_recording):
    for body, code, words in [
        ({"edits": [{"discard": "talker-9"}]}, "unknown_talker", "talker-9"),
        ({"edits": [{"shuffle": 1}]}, "invalid_edit", "merge"),
        ({"edits": []}, "invalid_edit", "nothing to do"),
        ({"options": {"talkers": 2}}, "invalid_option", "/rerun"),
        ({"options": {"mix_lufs": "loud"}}, "invalid_option", "mix_lufs"),
        ({"options": {"mix": True}, "edit": []}, "invalid_option", "'edit'"),
    ]:
        problem = post(server, finished, "edits", json=body).json()
        assert (problem["code"], words in problem["detail"]) == (code, True), problem
    queued = {"id": idle_server.submit(tiny_recording)}
    assert post(idle_server, queued, "edits", json={"options": {"mix": True}}).json()["code"] == "no_result"


def test_a_rerun_keeps_given_names_whatever_the_rotation_and_through_a_canceled_run(server, finished):
    names = {"talker-1": "Anna", "talker-3": "Cleo"}
    before = {talker["name"]: talker for talker in name(server, finished, names)["result"]["talkers"]}
    with frozen(server, server.processes("worker")):
        canceled = post(server, finished, "rerun", json={"method": "chen", "iterations": 500}).json()
        assert post(server, canceled, "cancel").json()["status"] == "canceled"
    job = made(server, canceled, "rerun", json={"method": "shujau", "rotation_deg": 120})
    after = {talker["name"]: talker for talker in job["result"]["talkers"]}
    assert after.keys() == before.keys()
    assert all(angle_between(after[who]["azimuth_deg"], before[who]["azimuth_deg"] + 120) < 5 for who in after)
    assert json.loads(server.downloads(job)["result.json"]) == job["result"]


def test_a_rerun_of_a_merge_gives_each_voice_its_own_name(server, finished):
    def rerun_names(job):
        return [talker["name"] for talker in made(server, job, "rerun")["result"]["talkers"]]

    name(server, finished, {"talker-1": "Anna", "talker-2": "Ben"})
    merged = made(server, finished, "edits", json={"edits": [{"merge": ["talker-1", "talker-2"]}]})
    assert rerun_names(merged) == ["Anna", "Ben", None]

    assert "Ben" not in json.dumps(name(server, merged, {"talker-1": "Both"}))
    assert rerun_names(merged) == [None] * 3


@pytest.mark.slow
def test_a_new_guide_outranks_the_old_guides_labels_but_not_given_names(server):
    first = server.succeeded(server.submit(SAMPLES / "b-format.flac", more_files=[guide("S0", "S1")]))
    name(server, first, {"talker-1": "Anna"})
    second = made(server, first, "rerun", files=[guide("A", "Ben")])
    assert [talker["name"] for talker in second["result"]["talkers"]][:2] == ["Anna", "Ben"]
    name(server, second, {"talker-1": "Ben", "talker-2": "A"})
    assert [talker["name"] for talker in made(server, second, "rerun")["result"]["talkers"]][:2] == ["Ben", "A"]


def test_a_rerun_drops_a_reference_and_takes_new_files(idle_server, tiny_recording):
    def reference(name):
        return ("reference", (name, tiny_recording.read_bytes() + name.encode() * 2))

    first = {
        "id": idle_server.submit(tiny_recording, more_files=[guide("old"), reference("a,1.wav"), reference("b.wav")])
    }
    files = [reference("c.wav"), reference("d.wav"), guide("new")]
    job = post(idle_server, first, "rerun", data={"drop_references": "a,1.wav"}, files=files).json()
    assert [file["name"] for file in job["inputs"]] == ["tiny.wav", "b.wav", "c.wav", "d.wav", "who.rttm"]
    folder = idle_server.files / "jobs" / job["id"] / "input"
    assert [(folder / f"reference-{n}").read_bytes()[-5:] for n in (1, 2, 3)] == [b"b.wav", b"c.wav", b"d.wav"]
    assert b"new" in (folder / "rttm-1").read_bytes()

    stored = idle_server.stored()
    assert post(idle_server, first, "rerun", json={"drop_references": ["z.wav"]}).json()["code"] == "invalid_option"
    assert post(idle_server, first, "rerun", files=[("file", ("a.wav", b"x"))]).json()["code"] == "invalid_option"
    assert post(idle_server, first, "rerun", files=[("rttm", ("a.rttm", b"minutes"))]).status_code == 422
    assert idle_server.stored() == stored
