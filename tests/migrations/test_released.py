"""What a release has stored opens whole, and its client still works. Its own code comes from git's history."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from contextlib import ExitStack

import pytest

from tests.listeners import listening
from tests.scenes import SAMPLES
from tests.support.containers import Stack, docker, inspect
from tests.support.deployments import ROOT, UNMINGLE, Embedded, kill
from tests.support.manual import examples
from tests.support.programs import free_port, unavailable

RELEASES = ["6d8ba32", "e61d2ab"]
PACKAGES = ["api", "dsp", "jobs", "migrations", "unmingle", "worker"]

pytestmark = pytest.mark.slow


def unpack(commit, folder, *paths):
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=ROOT, capture_output=True)
    if archive.returncode:
        unavailable(f"commit {commit} is not in this clone; git fetch --unshallow brings it")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """The command that runs Python on that version."""
    unpack(request.param, folder := tmp_path_factory.mktemp("release"), *PACKAGES)
    python = "env", f"PYTHONPATH={folder}", sys.executable, "-P"
    found = subprocess.check_output([*python, "-c", "import unmingle; print(unmingle.__file__)"], text=True)
    assert found.startswith(str(folder))
    return python


def assert_kept(old, new, where="job"):
    """Everything that was there is as it was. Fields may have been added."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_kept(value, new[name], f"{where}.{name}")
    elif isinstance(old, list):
        for number, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}[{number}]")
    else:
        assert old == new, where


def test_its_data_opens_whole(release, database_url, tmp_path, tiny_recording):
    settings = {"database_url": database_url or "", "warm_up": False, "webhook_allow_private": True}
    guide = ("rttm", ("a.rttm", b"SPEAKER a 1 0 6 <NA> <NA> ann <NA> <NA>\nSPEAKER a 1 4 7 <NA> <NA> bo <NA> <NA>\n"))
    references = [("reference", (path.name, path.read_bytes())) for path in sorted(SAMPLES.glob("b-format-talker-*"))]
    repeat = {"method": "shujau", "headers": {"Idempotency-Key": "once"}}
    with Embedded(tmp_path, program=(*release, "-m", "unmingle"), keyed=True, **settings) as old:
        scored = old.submit(SAMPLES / "b-format.flac", method="shujau", more_files=references, clips=True, batch="día")
        named = old.submit(tiny_recording, **repeat)
        job_ids = [scored, named, old.http.post(f"/v1/jobs/{named}/rerun").json()["id"]]
        for job_id in job_ids:
            old.succeeded(job_id)
        old.http.patch(f"/v1/jobs/{named}", json={"talkers": {"talker-1": "Änna"}}).raise_for_status()
        old.processes("child")[0].suspend()
        waiting = old.submit(tiny_recording, method="shujau", webhook_url=f"http://127.0.0.1:{free_port()}/")
        job_ids.append(old.submit(SAMPLES / "b-format.flac", more_files=[guide], metadata='{"room": [1]}'))
        old.http.post(f"/v1/jobs/{job_ids[-1]}/cancel").raise_for_status()
        jobs = [old.job(job_id) for job_id in job_ids]
        files = [old.downloads(job) for job in jobs]
        account = old.http.get("/v1/account").json()
        kill(old.processes("serve"), signal.SIGTERM)

    with Embedded(tmp_path, workers=1, **settings) as new:
        new.use_key(old.key)
        assert new.succeeded(waiting)["webhook"]["status"] == "pending"
        for job, contents in zip(jobs, files, strict=True):
            now = new.job(job["id"])
            if job["id"] == named:  # Its text files are written afresh from the rows, and may have gained fields.
                assert_kept(json.loads(contents.pop("result.json")), new.http.get(url_of(now, "result.json")).json())
                for document in (job, now):
                    document["files"] = [file for file in document["files"] if file["name"] != "result.json"]
            assert_kept(job, now)
            assert new.downloads(now) == contents
        assert new.http.get("/v1/account").json()["webhook_secret"] == account["webhook_secret"]
        assert new.submit(tiny_recording, **repeat) == named
        assert [job["id"] for job in new.http.get("/v1/jobs", params={"batch": "día"}).json()["jobs"]] == [scored]
        new.http.patch(f"/v1/jobs/{scored}", json={"talkers": {"talker-2": "Ben"}}).raise_for_status()
        assert new.succeeded(new.http.post(f"/v1/jobs/{scored}/rerun").json()["id"])["talker_count"] == 3
        new.run("backup", tmp_path / "backup")


@pytest.mark.parametrize("release", ["e61d2ab"], indirect=True)
def test_its_backups_restore_and_are_checked(release, tmp_path, tiny_recording):
    for name in ("old", "from folder", "from stream"):
        (tmp_path / name).mkdir()
    with Embedded(tmp_path / "old", program=(*release, "-m", "unmingle"), warm_up=False) as old:
        job = old.succeeded(old.submit(tiny_recording, method="shujau", clips=True))
        contents = old.downloads(job)
        old.run("backup", tmp_path / "backup")
        with (tmp_path / "tar").open("wb") as file:
            old.run("backup", "-", stdout=file)

    from_folder, from_stream = (Embedded(tmp_path / name, workers=0) for name in ("from folder", "from stream"))
    from_folder.run("restore", tmp_path / "backup")
    with (tmp_path / "tar").open("rb") as file:
        from_stream.run("restore", "-", stdin=file)
    for new in (from_folder, from_stream):
        with new:
            assert new.downloads(new.job(job["id"])) == contents

    sums = tmp_path / "backup/SHA256SUMS"
    sums.write_text("".join(line for line in sums.read_text().splitlines(True) if "talker-1.wav" not in line))
    refused = from_folder.run("restore", sums.parent, "--replace", check=False)
    assert refused.returncode == 2 and "talker-1.wav; nothing was changed" in refused.stderr


@pytest.mark.parametrize("release", ["e61d2ab"], indirect=True)
def test_its_transcripts_edits_and_people_open_whole(release, database_url, tmp_path, voice_model_file):
    def endpoint(*_):
        words = [{"word": "Hello", "start": 1.0, "end": 1.4}]
        return 200, {}, json.dumps({"text": "Hello.", "language": "english", "words": words}).encode()

    def edited(service, job_id, *edits):
        answer = service.http.post(f"/v1/jobs/{job_id}/edits", json={"edits": edits})
        return service.succeeded(answer.raise_for_status().json()["id"])

    with listening(endpoint) as url:
        settings = {"database_url": database_url or "", "voice_model": voice_model_file, "whisper_url": url}
        with Embedded(tmp_path, program=(*release, "-m", "unmingle"), warm_up=False, **settings) as old:
            first = old.succeeded(old.submit(SAMPLES / "b-format.flac", method="chen", transcribe=True))["id"]
            old.http.post("/v1/people", json={"job_id": first, "talker": "talker-2", "name": "Bo"}).raise_for_status()
            jobs = [old.job(first), edited(old, first, {"discard": "talker-3"})]
            files, people = [old.downloads(job) for job in jobs], old.http.get("/v1/people").json()
            kill(old.processes("serve"), signal.SIGTERM)

        with Embedded(tmp_path, warm_up=False, **settings) as new:
            for job, contents in zip(jobs, files, strict=True):
                assert_kept(job, now := new.job(job["id"]))
                assert new.downloads(now) == contents
            assert_kept(people, new.http.get("/v1/people").json())
            renamed = new.downloads(edited(new, jobs[1]["id"], {"rename": {"talker-1": "Änna"}}))
            assert json.loads(renamed["transcript.json"])["lines"] == json.loads(files[1]["transcript.json"])["lines"]
            assert "Änna: Hello." in renamed["transcript.txt"].decode()
            again = new.succeeded(new.submit(SAMPLES / "b-format.flac", method="chen"))
            assert [talker["name"] for talker in again["result"]["talkers"]] == [None, "Bo", None]


@pytest.mark.thorough
def test_its_compose_stack_upgrades_by_the_changelogs_steps(tmp_path, voice_model_file, long_recording):
    def remove_packages():
        for name in PACKAGES:
            shutil.rmtree(tmp_path / name)

    stack = Stack(tmp_path)
    if docker("images", "--quiet", "unmingle:local"):
        pytest.skip("that release builds under the name unmingle:local, which is taken")
    remove_packages()
    unpack("e61d2ab", tmp_path)
    with ExitStack() as cleaning:
        cleaning.callback(docker, "rmi", "--no-prune", "unmingle:local", check=False)
        cleaning.enter_context(stack).use_voice_model(voice_model_file)
        stack.use_key(stack.by_the_manual("api unmingle keys create"))
        first = stack.succeeded(stack.submit(SAMPLES / "b-format.flac", batch="día"))["id"]
        stack.http.post("/v1/people", json={"job_id": first, "talker": "talker-2", "name": "Bo"}).raise_for_status()
        edit = {"edits": [{"discard": "talker-3"}], "options": {"mix": True}}
        edited = stack.http.post(f"/v1/jobs/{first}/edits", json=edit).raise_for_status().json()["id"]
        jobs = [stack.succeeded(job_id) for job_id in (first, edited)]
        files, people = [stack.downloads(job) for job in jobs], stack.http.get("/v1/people").json()
        unfinished = [stack.submit(*[long_recording] * 3) for _ in range(2)]
        stack.under_way(unfinished[0])

        before, after = examples("CHANGELOG.md", "sh")[0].split("git pull\n")
        stack.shell(before)
        remove_packages()
        stack.check_out()
        stack.shell(after)
        stack.wait_until_ready()

        for job, contents in zip(jobs, files, strict=True):
            assert_kept(job, now := stack.job(job["id"]))
            assert stack.downloads(now) == contents
        assert_kept(people, stack.http.get("/v1/people").json())
        assert [stack.succeeded(job_id)["attempt"] for job_id in unfinished] == [2, 1]
        again = stack.succeeded(stack.submit(SAMPLES / "b-format.flac"))
        assert [talker["name"] for talker in again["result"]["talkers"]] == [None, "Bo", None]
        assert inspect(*stack.containers("worker"))["Config"]["Image"] == stack.image


def url_of(job, name):
    return next(file["url"] for file in job["files"] if file["name"] == name)


CLIENT = """
import sys
from unmingle import Client
url, key, recording = sys.argv[1:]
with Client(url, key) as client:
    job = client.wait(client.submit(recording, method="shujau", batch="released"))
    client.name_talkers(job, {"talker-1": "Anna"})
    assert client.download(job, "one").talkers[0].name == "Anna"
    client.delete(client.wait(client.rerun(job, talkers=2)))
    assert [listed.id for listed in client.list(batch="released")] == [job.id]
    assert client.batch("released").total == 1
"""


def test_its_client_works_and_ours_resumes_its_folders(release, keyed_server, tiny_recording, tmp_path):
    key = keyed_server.new_key(tmp_path.name)  # Each release has its own batches.

    def run(*command):
        env = os.environ | {"UNMINGLE_SERVER": keyed_server.url, "UNMINGLE_API_KEY": key}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def results():
        return {path: path.read_bytes() for path in tmp_path.glob("many/**/[!.]*.*")}

    run(*release, "-c", CLIENT, keyed_server.url, key, tiny_recording)
    assert (tmp_path / "one/talker-1.wav").is_file()

    submit = "submit", tiny_recording, "--out", "many", "--method", "shujau", "--batch", "released folder"
    run(*release, "-m", "unmingle", *submit)
    before = results()
    next(path for path in before if path.name == "talker-1.wav").unlink()
    run(*UNMINGLE, *submit)
    assert results() == before
    batch = keyed_server.http.get("/v1/batches/released folder", headers={"Authorization": f"Bearer {key}"})
    assert batch.json()["total"] == 1
