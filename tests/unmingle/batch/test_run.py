import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
import soundfile

from tests.support.deployments import UNMINGLE
from tests.support.programs import free_port
from tests.support.relay import Relay
from unmingle import Client
from unmingle.batch import source
from unmingle.cli import main

QUICK = ("--method", "chen", "--format", "ambix", "--talkers", "2")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, tiny_recording):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    shutil.copy(tiny_recording, "in/a.wav")


@pytest.fixture
def relay(server):
    with Relay(server) as started:
        yield started


@pytest.fixture
def submit(relay, tmp_path, capsys):
    """Gives the exit code and all that was printed."""

    def run(*more, paths=("in",)):
        code = main(["submit", *paths, "--out", "out", "--server", relay.url, "--batch", tmp_path.name, *QUICK, *more])
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def jobs(server, tmp_path):
    with Client(server.url) as client:
        yield lambda: list(client.list(batch=tmp_path.name))


def result(name):
    return json.loads(Path("out", name, "result.json").read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def change_in_place(path):
    """Other sound of the same size, with the old time stamp."""
    status, (sound, rate) = path.stat(), soundfile.read(path)
    soundfile.write(path, sound / 2, rate)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_batch_goes_on_without_repeating_work(server, tmp_path, jobs, how):
    sound, rate = soundfile.read("in/a.wav")
    for number in range(1, 6):
        soundfile.write(f"in/ZOOM{number:04}.WAV", sound[100 * number :], rate)
    Path("in/empty.wav").touch()
    Path("in/text.flac").write_text("not sound")
    soundfile.write("in/copies.wav", sound[:, [0, 0, 0, 0]], rate)
    command = [*UNMINGLE, "submit", "in", "--out", "out", "--batch", tmp_path.name, "--parallel", "2", *QUICK]

    unsignalled = threading.Lock()

    def stall(request, answer):
        if len(list(tmp_path.glob("out/*/result.json"))) >= 2 and request.path.endswith("residual.wav"):
            if unsignalled.acquire(blocking=False):
                first.send_signal(how)
            first.wait()
            answer.cut_after = 0

    with Relay(server, stall) as relay:
        first = subprocess.Popen([*command, "--server", relay.url], stdout=subprocess.PIPE, text=True)
        said = first.communicate(timeout=300)[0]
    assert (first.returncode, "to go" in said) == ((1, True) if how == signal.SIGTERM else (-how, False))

    second = subprocess.run([*command, "--server", server.url], capture_output=True, text=True, timeout=300)
    assert second.returncode == 2
    assert [line.split(": ")[1] for line in second.stderr.splitlines()] == ["copies", "empty", "text"]
    assert "is empty" in second.stderr and "not an audio file" in second.stderr
    assert "9 recordings" in second.stdout and " 0 already done" not in second.stdout
    lengths = [result(f"ZOOM{number:04}")["output"]["samples"] for number in range(1, 6)]
    assert lengths == [len(sound) - 100 * number for number in range(1, 6)]
    assert Counter(job.status for job in jobs()) == {"succeeded": 6, "failed": 1}
    assert not list(tmp_path.glob("out/*/.unmingle-download-*"))


def test_a_rerun_notices_changed_sound_and_options_and_nothing_else(submit, jobs, relay, monkeypatch):
    monkeypatch.setattr(source, "_SETTLED_NS", 0)
    assert submit() == (0, "a: separated\n1 recording: 1 separated, 0 already done, 0 failed\n")
    Path("in/a.wav").touch()
    assert "1 already done" in submit("--format", "AmbiX", "--sample-rate", "16000")[1]
    with monkeypatch.context() as patch:
        patch.delattr(source, "_digest")  # An untouched file is not read through.
        assert "1 already done" in submit()[1]
    assert relay.count("POST") == 1 and relay.count("GET", "/files/result.json") == 1

    before = Path("out/a/mixture.wav").read_bytes()
    change_in_place(Path("in/a.wav"))
    assert "1 separated" in submit("--replace")[1]
    assert Path("out/a/mixture.wav").read_bytes() != before
    assert "1 separated" in submit("--talkers", "1")[1]
    assert [path.name for path in Path("out/a").glob("talker-*.wav")] == ["talker-1.wav"]
    assert len(jobs()) == 3


def test_a_lost_file_comes_back_without_an_upload_and_edits_stay(submit, relay):
    submit()
    Path("out/a/residual.wav").unlink()
    Path("out/a/talkers.rttm").write_text("corrected")
    assert submit()[0] == 0
    assert Path("out/a/residual.wav").exists() and Path("out/a/talkers.rttm").read_text() == "corrected"
    assert relay.count("POST") == 1


def test_another_recording_of_the_same_name_replaces_nothing(submit):
    submit()
    before = Path("out/a/mixture.wav").read_bytes()
    Path("in").rename("moved")
    assert "1 already done" in submit(paths=["moved"])[1]
    shutil.copytree("moved", "tuesday")
    change_in_place(Path("tuesday/a.wav"))
    code, said = submit(paths=["tuesday"])
    assert code == 2 and "the result of another recording" in said
    assert Path("out/a/mixture.wav").read_bytes() == before


@pytest.mark.parametrize("change", ["other sound", "a part less"])
def test_a_reused_name_replaces_nothing_unasked(submit, relay, change):
    Path("in/a.wav").rename("in/a-part1.wav")
    for part in (2, 3):
        shutil.copy("in/a-part1.wav", f"in/a-part{part}.wav")
    assert submit("--delete")[0] == 0
    before = contents("out/a")
    change_in_place(Path("in/a-part2.wav")) if change == "other sound" else Path("in/a-part3.wav").unlink()
    code, said = submit("--delete")
    assert code == 2 and "--replace" in said
    assert contents("out/a") == before and relay.count("POST") == 1
    assert submit("--delete", "--replace")[0] == 0
    assert contents("out/a")["mixture.wav"] != before["mixture.wav"]


def test_other_sound_with_the_same_size_and_times_is_not_taken_for_done(submit):
    submit()
    change_in_place(Path("in/a.wav"))
    status, record = Path("in/a.wav").stat(), Path("out/a/.unmingle-source.json")
    earlier = json.loads(record.read_text())
    earlier["files"][0]["stamp"] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]  # As on another FAT card.
    record.write_text(json.dumps(earlier))
    assert "the result of another recording" in submit()[1]


def as_the_first_release_left_it(folder):
    """Its hidden records had only these fields."""
    job, source = (json.loads((folder / f".unmingle-{name}.json").read_text()) for name in ("job", "source"))
    files = [{name: file[name] for name in ("uri", "stamp", "sha256")} for file in source["files"]]
    (folder / ".unmingle-source.json").write_text(json.dumps({"version": 1, "files": files}))
    receipt = {name: job[name] for name in ("version", "job_id", "idempotency_key", "files")}
    (folder / ".unmingle-job.json").write_text(json.dumps(receipt))


def test_the_first_releases_records_still_skip_protect_and_replace(submit, jobs):
    Path("a.rttm").write_text("SPEAKER a 1 0 2 <NA> <NA> Anna <NA> <NA>")
    guided = ("--rttm", "a.rttm", "--method", "spatial", "--talkers", "1")
    submit(*guided)
    as_the_first_release_left_it(Path("out/a"))
    assert "1 already done" in submit(*guided)[1]
    as_the_first_release_left_it(Path("out/a"))
    assert "1 separated" in submit()[1]
    as_the_first_release_left_it(Path("out/a"))
    change_in_place(Path("in/a.wav"))
    assert submit()[0] == 2 and len(jobs()) == 2


def test_the_same_request_has_the_key_that_the_first_release_gave_it(submit, relay):
    Path("in/a.wav").write_bytes(b"sound")
    submit("--batch", "monday", "--clips")
    released = "submit-78d1b12e9dd9e120c85088ac294e2342d9d88adecbb12b361ab32d45341c4444"
    assert relay.requests[-1].headers["idempotency-key"] == released


@pytest.mark.parametrize("released", [False, True])
def test_new_names_reach_a_finished_result_but_not_over_an_edit(submit, jobs, server, relay, released):
    submit()
    if released:
        as_the_first_release_left_it(Path("out/a"))
    Path("out/a/talkers.rttm").write_text("corrected")
    os.utime("out/a/talkers.rttm", (0, time.time() + 5))  # Later than the receipt, however coarse the disk's clock.
    for name in ("Anna", "Ben"):
        server.http.patch(f"/v1/jobs/{jobs()[0].id}", json={"talkers": {"talker-1": name}})
        code, said = submit()
        assert code == 0 and "not in what you have edited: talkers.rttm\n" in said
        assert result("a")["talkers"][0]["name"] == name
    assert Path("out/a/talkers.rttm").read_text() == "corrected"
    assert relay.count("GET", "talker-1.wav") == 1 and "names" not in submit()[1]


def test_a_finished_batch_needs_no_server(submit):
    submit()
    code, said = submit("--server", f"http://127.0.0.1:{free_port()}")
    assert code == 0 and "not checked for new names" in said and "1 already done" in said


def test_each_folder_takes_the_nearest_settings(submit):
    for folder in ("one", "one/deep", "typo", "broken"):
        Path("in", folder).mkdir()
        shutil.copy("in/a.wav", f"in/{folder}")
    Path("in/one/unmingle.toml").write_text("talkers = 1\r\noutput-format = 'flac'\r\n", "utf-8-sig")
    Path("in/one/deep/unmingle.toml").write_text("output_format = 'wav'")
    Path("in/typo/unmingle.toml").write_text("batch = 'no option'")
    Path("in/broken/unmingle.toml").write_text("device = uma-8")
    code, said = submit()
    assert code == 2 and "3 separated, 0 already done, 2 failed" in said and "left out" not in said
    assert "broken/unmingle.toml cannot be used" in said and "typo/unmingle.toml" in said
    tracks = {name: [talker["track"] for talker in result(name)["talkers"]] for name in ("a", "one/a", "one/deep/a")}
    assert tracks == {"a": ["talker-1.wav", "talker-2.wav"], "one/a": ["talker-1.flac"], "one/deep/a": ["talker-1.wav"]}
    assert "talkers=1" in submit("--dry-run", paths=["in/one/deep"])[1]


def test_json_is_all_that_standard_output_holds(server, capsys):
    Path("in/empty.wav").touch()
    Path("in/notes.txt").touch()
    assert main(["submit", "in", "--out", "out", "--server", server.url, "--json", *QUICK]) == 2
    summary = json.loads(capsys.readouterr().out)
    done, failed = summary["recordings"]
    assert summary["counts"] == {"separated": 1, "already_done": 0, "failed": 1, "pending": 0}
    assert (done["state"], done["out"], server.job(done["job_id"])["status"]) == ("separated", "out/a", "succeeded")
    assert (failed["name"], failed["error"]["code"]) == ("empty", "empty_file")
    assert [Path(entry["path"]).name for entry in summary["left_out"]] == ["notes.txt"]


def test_deleted_jobs_are_not_sent_again(submit, jobs):
    assert submit("--delete")[0] == 0
    assert "1 already done" in submit("--delete")[1]
    assert not jobs()


def test_a_canceled_job_is_tried_again_once_for_each_run(submit, idle_server, tmp_path):
    def cancel_what_is_awaited(request, answer):
        if "?wait=" in request.path:
            client.cancel(json.loads(answer.body)["id"])

    with Client(idle_server.url) as client, Relay(idle_server, cancel_what_is_awaited) as relay:
        for count in (1, 2, 3):
            code, said = submit("--server", relay.url)
            assert code == 1 and "was canceled" in said
            assert client.batch(tmp_path.name).total == count
        assert len({job.upload_id for job in client.list(batch=tmp_path.name)}) == 1


def test_parts_and_channels_give_the_whole_files_result(submit, jobs):
    sound, rate = soundfile.read("in/a.wav")
    for number, part in enumerate([sound[:rate], sound[rate:]], 1):
        soundfile.write(f"in/split-part{number}.wav", part, rate)
    for role, channel in zip("WYZX", sound.T, strict=True):
        soundfile.write(f"in/mono_{role}.wav", channel, rate)
    joins = "split <- split-part1.wav + split-part2.wav (parts, by their names)\n"
    code, said = submit("--dry-run")
    assert code == 0 and joins in said and "a <- a.wav\n" in said
    assert not jobs() and not Path("out").exists()
    code, said = submit("--metadata", '{"room": "B2"}')
    assert code == 0 and joins in said
    assert result("split")["talkers"] == result("mono")["talkers"] == result("a")["talkers"] != []
    assert [job.metadata for job in jobs()] == [{"room": "B2"}] * 3


def test_each_recording_takes_its_own_guide(submit):
    shutil.copy("in/a.wav", "in/b.wav")
    turns = ["SPEAKER a 1 0 0.7 <NA> <NA> Anna <NA> <NA>", "SPEAKER a 1 0 2 <NA> <NA> Ben <NA> <NA>"]
    Path("in/a.rttm").write_text("\n".join(turns))
    code, said = submit("--rttm", "in", "--method", "spatial")
    assert code == 0 and "b: warning: in/b.rttm is missing" in said and result("b")["talkers"]
    assert {talker["name"] for talker in result("a")["talkers"]} == {"Anna", "Ben"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--talkers", "many"], "talkers is 'many'"),
        (["--reference", "in/a.wav"], "belongs to one recording"),
        (["--rttm", "in/a.wav"], "must be a folder"),
        (["--server", "localhost:8000"], "must be a URL"),
        (["--out", "in/a.wav"], "cannot make the folder"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_sent(submit, relay, flags, cause):
    shutil.copy("in/a.wav", "in/b.wav")
    code, said = submit(*flags)
    assert code == 2 and cause in said and said.count("\n") == 1
    assert not relay.requests


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["key", "webhook_url"])
def test_what_would_spoil_every_job_stops_the_batch_with_one_message(submit, keyed_server, monkeypatch, cause):
    shutil.copy("in/a.wav", "in/b.wav")
    monkeypatch.setenv("UNMINGLE_API_KEY", "wrong" if cause == "key" else keyed_server.key)
    code, said = submit("--server", keyed_server.url, "--webhook-url", f"{keyed_server.url}/hook")
    assert code == 1 and said.count("unmingle:") == 1 and cause in said and "2 to go" in said
