import gzip
import json
from functools import partial

import pytest
import soundfile

from tests.support.relay import Relay
from unmingle import Client, UnmingleError, Unreachable


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".unmingle-job.json"}


def test_the_folder_holds_the_jobs_files(server, client, finished, tmp_path):
    seen = []
    assert client.download(finished, tmp_path, progress=lambda *got: seen.append(got)) == finished.result
    assert contents(tmp_path) == server.downloads(server.job(finished.id))
    assert seen == sorted(seen) and seen[-1] == (sum(file.size for file in finished.files),) * 2


@pytest.mark.parametrize("has_etag", [True, False])
def test_a_broken_download_is_taken_up_again(server, finished, tmp_path, has_etag):
    def spoil(request, answer):
        if request.path.endswith("talker-1.wav") and relay.count("GET", "talker-1.wav") < 3:
            answer.cut_after = 1000
            if not has_etag:
                del answer.headers["etag"]

    with Relay(server, spoil) as relay, Client(relay.url) as client:
        client.download(finished, tmp_path)
    assert contents(tmp_path) == server.downloads(server.job(finished.id))
    ranges = [request.headers["range"] for request in relay.requests if "range" in request.headers]
    assert ranges == (["bytes=1000-", "bytes=2000-"] if has_etag else [])


@pytest.mark.parametrize("proxy", ["weak tag", "other file", "other range", "compresses"])
def test_only_the_rest_of_the_same_file_is_joined_on(server, finished, tmp_path, proxy):
    files = server.downloads(server.job(finished.id))
    track = files["talker-1.wav"]

    def spoil(request, answer):
        if not request.path.endswith("talker-1.wav"):
            return
        start = int(request.headers.get("range", "bytes=0-")[6:-1])
        is_first = relay.count("GET", "talker-1.wav") == 1
        answer.cut_after = 1000 if is_first else None
        answer.body = track[::-1] if is_first and proxy in ("weak tag", "other file") else track
        if proxy == "compresses":
            answer.headers["content-encoding"], answer.body = "gzip", gzip.compress(track)
        answer.headers["etag"] = {"weak tag": 'W/"1"', "other file": f'"{is_first}"'}.get(proxy, '"1"')
        if start:
            first, size = 0 if proxy == "other range" else start, len(answer.body)
            answer.status, answer.body = 206, answer.body[first : first + size - start]
            answer.headers["content-range"] = f"bytes {first}-{first + len(answer.body) - 1}/{size}"

    with Relay(server, spoil) as relay, Client(relay.url) as client:
        client.download(finished, tmp_path)
    assert contents(tmp_path) == files


def test_a_failed_download_changes_nothing(server, client, finished, tmp_path):
    def spoil(request, answer):
        if request.path.endswith("talker-2.wav"):
            answer.cut_after = 10

    client.download(finished, tmp_path / "old")
    (tmp_path / "old/talker-1.wav").write_bytes(b"edited")
    before = contents(tmp_path / "old")
    with Relay(server, spoil) as relay, Client(relay.url, retries=1) as unlucky:
        for folder in ("old", "new"):
            with pytest.raises(Unreachable):
                unlucky.download(finished, tmp_path / folder)
    assert contents(tmp_path / "old") == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("spoiled", [lambda body: body[:-1], lambda body: body + b"more"])
def test_a_file_of_the_wrong_size_is_refused(server, finished, tmp_path, spoiled):
    def spoil(request, answer):
        if request.path.endswith("residual.wav"):
            answer.body = spoiled(answer.body)

    with Relay(server, spoil) as relay, Client(relay.url) as client, pytest.raises(UnmingleError, match="residual"):
        client.download(finished, tmp_path)
    assert not contents(tmp_path)


@pytest.mark.parametrize("name", ["../escaped", "..", "a/b", "..\\escaped", "C:x", ".unmingle-job.json", "a\n", ""])
def test_a_servers_names_stay_in_the_folder(server, finished, tmp_path, name):
    def spoil(request, answer):
        answer.body = answer.body.replace(b'"name":"residual.wav"', b'"name":' + json.dumps(name).encode())

    with Relay(server, spoil) as relay, Client(relay.url) as client, pytest.raises(UnmingleError, match="plain file"):
        client.download(finished, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_new_result_replaces_the_old_and_nothing_else(server, client, finished, tmp_path):
    client.download(finished, tmp_path)
    (tmp_path / "notes.txt").write_bytes(b"mine")
    (tmp_path / ".unmingle-download-killed").mkdir()
    other = client.wait(client.rerun(finished, talkers=1, clips=False))
    client.download(other, tmp_path)
    assert contents(tmp_path) == server.downloads(server.job(other.id)) | {"notes.txt": b"mine"}
    assert not (tmp_path / "talker-2.wav").exists()


def test_the_result_of_other_sound_is_replaced_only_when_asked(client, tiny_recording, tmp_path):
    sound, rate = soundfile.read(tiny_recording)
    soundfile.write(same_name := tmp_path / tiny_recording.name, sound / 2, rate)
    separate = partial(client.separate, out=tmp_path / "out", method="chen", format="ambix")
    separate(tiny_recording, talkers=1)
    separate(tiny_recording, talkers=2)
    before = contents(tmp_path / "out")
    other = client.wait(client.submit(same_name, method="chen", format="ambix"))
    with pytest.raises(UnmingleError, match="another recording"):
        client.download(other, tmp_path / "out")
    assert contents(tmp_path / "out") == before
    client.download(other, tmp_path / "out", replace=True)
    assert contents(tmp_path / "out")["mixture.wav"] != before["mixture.wav"]


def test_a_users_file_with_a_results_name_is_kept(client, finished, tmp_path):
    (tmp_path / "mixture.wav").write_bytes(b"mine")
    with pytest.raises(UnmingleError, match="not from an earlier download"):
        client.download(finished, tmp_path)
    assert contents(tmp_path) == {"mixture.wav": b"mine"}


def test_work_saved_in_reaper_is_never_replaced(client, finished, tmp_path):
    client.download(finished, tmp_path)
    (tmp_path / "talkers.rpp").write_bytes(b"an evening's work")
    before = contents(tmp_path)
    client.download(finished, tmp_path, only_missing=True)
    for replace in (False, True):
        with pytest.raises(UnmingleError, match="saved in Reaper"):
            client.download(finished, tmp_path, replace=replace)
    assert contents(tmp_path) == before
    (tmp_path / "talkers.rpp").rename(tmp_path / "mine.rpp")
    client.download(finished, tmp_path)
    assert contents(tmp_path)["talkers.rpp"].startswith(b"<REAPER_PROJECT")


def test_a_tampered_receipt_deletes_nothing_outside(client, finished, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/.unmingle-job.json").write_text('{"files": ["../mine"]}')
    (tmp_path / "mine").touch()
    client.download(finished, tmp_path / "out")
    assert (tmp_path / "mine").exists()
