import io
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
import tracemalloc
import uuid
from datetime import date

import numpy as np
import pytest
import soundfile

from dsp.devices import DEVICES
from tests.scenes import SAMPLES
from tests.support.relay import Relay
from unmingle import Client, JobFailed, Refused, UnmingleError, WaitTimeout


@pytest.fixture
def idle(idle_server):
    with Client(idle_server.url) as opened:
        yield opened


def test_separate_finds_the_samples_talkers(client, tmp_path):
    references = sorted(SAMPLES.glob("b-format-talker-*.flac"))
    result = client.separate(str(SAMPLES / "b-format.flac"), tmp_path, reference=references, metrics=["sdr"])
    assert [talker.azimuth_deg for talker in result.talkers][:2] == pytest.approx([40, 160], abs=10)
    assert [talker.scores.reference for talker in result.talkers] == [path.name for path in references]
    assert min(talker.scores.sdr_gain_db for talker in result.talkers) > 10
    assert all(soundfile.info(tmp_path / talker.track).duration == 12 for talker in result.talkers)


def test_the_types_hold_all_that_the_server_says(server, finished):
    assert finished.model_dump(mode="json") == server.job(finished.id)


def test_python_values_arrive_as_options(idle, tiny_recording):
    positions = np.array([[0.02, 0, 0], [0, 0.02, 0], [-0.02, 0, 0], [0, -0.02, 0]])
    metadata = {"room": 'Bü "2"', "seats": [1, None]}
    options = {"format": "array", "mic_positions": positions, "azimuths": (10, np.float32(200.5)), "side_cm": None}
    job = idle.submit([tiny_recording] * 2, clips=True, metadata=metadata, **options)
    assert job.options["mic_positions"] == positions.tolist()
    assert (job.options["azimuths"], job.options["clips"], job.metadata) == ([10, 200.5], True, metadata)
    assert job.duration == 4


def test_an_upload_streams_and_reports_its_bytes(idle, tmp_path):
    path, seen = tmp_path / "long.wav", []
    soundfile.write(path, np.zeros((4_000_000, 4), "int16"), 16000)
    tracemalloc.start()
    job = idle.submit(path, progress=lambda *sent: seen.append(sent))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    idle.delete(job)
    size = path.stat().st_size
    assert seen == sorted(seen) and seen[0][0] < size / 100 and seen[-1] == (size, size)
    assert peak < size / 4


def test_file_objects_are_sent_whole_on_every_try_and_left_open(idle_server, tiny_recording):
    def spoil(request, answer):
        if len(relay.requests) % 2:
            answer.status = 503

    def fill(pipe):
        with os.fdopen(pipe, "wb") as end:
            end.write(content)

    content, (reading, writing) = tiny_recording.read_bytes(), os.pipe()
    threading.Thread(target=fill, args=[writing], daemon=True).start()
    just_written = io.BytesIO()
    just_written.write(content)
    with (
        Relay(idle_server, spoil) as relay,
        Client(relay.url) as client,
        tiny_recording.open("rb") as opened,
        os.fdopen(reading, "rb") as pipe,
    ):
        for file, name in ((opened, "tiny.wav"), (just_written, "recording"), (pipe, "recording")):
            (sent,) = client.submit(file).inputs
            assert (sent.name, sent.size, file.closed) == (name, len(content), False)


@pytest.mark.parametrize("given", [io.StringIO("text"), b"RIFF"])
def test_what_is_no_binary_file_is_named(idle, given):
    with pytest.raises(UnmingleError, match="binary mode"):
        idle.submit(given)


def test_a_file_that_grows_during_its_upload_makes_no_job(idle, tiny_recording, tmp_path):
    path = shutil.copy(tiny_recording, tmp_path)

    def grow(sent, total):
        os.truncate(path, total + 1000)

    with pytest.raises(UnmingleError, match="changed while"):
        idle.submit(path, batch="growing", progress=grow)
    assert not list(idle.list(batch="growing"))


def test_a_key_returns_the_first_job_and_refuses_other_content(idle, tiny_recording):
    first = idle.submit(tiny_recording, idempotency_key="monday-1")
    assert idle.submit(tiny_recording, idempotency_key="monday-1").id == first.id
    assert idle.submit(tiny_recording).id != first.id
    with pytest.raises(Refused) as refusal:
        idle.submit(tiny_recording, idempotency_key="monday-1", talkers=2)
    assert (refusal.value.status, refusal.value.code) == (422, "idempotency_key_reused")


def test_waiting_times_out_and_then_sees_the_cancel(idle, tiny_recording, tmp_path):
    job, seen = idle.submit(tiny_recording), []
    with pytest.raises(WaitTimeout) as timeout:
        idle.wait(job, timeout=0.05, progress=seen.append)
    assert timeout.value.job.status == seen[-1].status == "queued"
    with pytest.raises(UnmingleError, match="still queued"):
        idle.download(job, tmp_path)
    assert idle.cancel(job).status == "canceled"
    with pytest.raises(JobFailed) as failure:
        idle.wait(job.id)
    copy = pickle.loads(pickle.dumps(failure.value))
    assert (copy.code, copy.job.id, str(copy)) == ("canceled", job.id, f"job {job.id} was canceled")


def test_a_failed_job_raises_its_own_error(client, tiny_recording, tmp_path):
    sound, rate = soundfile.read(tiny_recording)
    soundfile.write(tmp_path / "copies.wav", sound[:, [0, 0, 0]], rate)
    with pytest.raises(JobFailed) as failure:
        client.separate(tmp_path / "copies.wav", tmp_path / "out", format="triangle")
    error = failure.value.job.error
    assert (failure.value.code, str(failure.value)) == (error.code, error.message)
    assert not (tmp_path / "out").exists()


def test_listing_goes_through_every_page(idle, tiny_recording):
    label = "../a b/ü?"
    first = idle.submit(tiny_recording, batch=label, talkers=2, clips=True)
    jobs = [first, *(idle.rerun(first, batch=label, talkers=None) for _ in range(51))]
    assert (jobs[-1].options["talkers"], jobs[-1].options["clips"]) == (None, True)
    idle.cancel(first)
    assert [job.id for job in idle.list(batch=label)] == [job.id for job in reversed(jobs)]
    assert [job.id for job in idle.list(batch=label, status="canceled")] == [first.id]
    assert idle.batch(label).counts["queued"] == 51


def test_jobs_are_found_by_name_and_time_and_a_batch_goes_at_once(idle, tiny_recording, tmp_path, monkeypatch):
    label = "week/12"
    first, second = (
        idle.submit(shutil.copy(tiny_recording, tmp_path / name), batch=label) for name in ("Ann.wav", "b")
    )
    other = idle.submit(tiny_recording, batch="week")

    def found(**filters):
        return [job.id for job in idle.list(batch=label, **filters)]

    assert found(search="ann") == found(created_before=second.created_at) == [first.id]
    assert found(created_after=date(2000, 1, 1)) == [second.id, first.id]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-9")
        time.tzset()
        in_local_time = found(created_after=second.created_at.astimezone().replace(tzinfo=None))
    time.tzset()
    assert in_local_time == [second.id]
    assert idle.cancel_batch(label).counts["canceled"] == 2
    idle.delete_batch(label)
    assert not found() and idle.get(other).status == "queued"


def test_urls_are_left_for_the_service_to_fetch(idle, tiny_recording):
    parts = [f"https://recordings.invalid/a-part{number}.wav" for number in (1, 2)]
    guide = io.BytesIO(b"SPEAKER a 1 0 2 <NA> <NA> Anna <NA> <NA>")
    by_address = idle.submit(f"{parts[0]}?signature=1", rttm="https://recordings.invalid/a.rttm", azimuths=[30])
    assert [(file.role, file.name) for file in by_address.inputs] == [("file", "a-part1.wav"), ("rttm", "a.rttm")]
    mixed = idle.submit(parts, rttm=guide, metadata={"on": date(2024, 5, 3), "id": uuid.UUID(int=1)})
    assert [file.url for file in mixed.inputs if file.role == "file"] == parts
    assert mixed.metadata == {"on": "2024-05-03", "id": str(uuid.UUID(int=1))}


def test_a_rerun_swaps_references(idle, tiny_recording):
    old, new = sorted(SAMPLES.glob("b-format-talker-*.flac"))[:2]
    job = idle.submit(tiny_recording, reference=old, talkers=2)
    again = idle.rerun(job, reference=new, drop_references=[old.name], talkers=None)
    assert ([file.name for file in again.inputs], again.options["talkers"]) == (["tiny.wav", new.name], None)


def test_an_edit_merges_and_mixes(client, finished, tmp_path):
    job = client.edit(finished, [{"merge": ["talker-1", "talker-2"]}], mix=True, batch="edited")
    result = client.download(client.wait(job), tmp_path)
    assert (job.parent_id, job.batch, [talker.id for talker in result.talkers]) == (finished.id, "edited", ["talker-1"])
    assert soundfile.info(tmp_path / result.mix.file).duration == 2


@pytest.mark.slow
def test_a_finished_job_gets_a_transcript(client, finished):
    pytest.importorskip("faster_whisper")
    with pytest.raises(UnmingleError, match="transcribe=True"):
        client.transcript(finished)
    lines = client.transcript(client.wait(client.edit(finished, transcribe=True, language="en"))).lines
    assert lines and all(line.text == "".join(word.text for word in line.words).strip() for line in lines)


@pytest.mark.slow
def test_people_are_kept_renamed_and_deleted(start_server, voice_model_file):
    with Client(start_server(voice_model=voice_model_file, warm_up=False).url) as client:
        anna = client.add_person("Anna", SAMPLES / "b-format-talker-1.flac")
        job = client.wait(client.submit(SAMPLES / "b-format.flac"))
        (known,) = (talker for talker in job.result.talkers if talker.name)
        stranger = next(talker for talker in job.result.talkers if not talker.name)
        ben = client.add_person_from(job, stranger.id, "B")
        assert (known.name, client.rename_person(ben, "Ben").name) == ("Anna", "Ben")
        client.delete_person(anna)
        assert [person.id for person in client.people()] == [ben.id]


def test_devices_are_listed(idle):
    assert [device.name for device in idle.devices()] == list(DEVICES)


def test_a_deleted_job_is_gone(idle, tiny_recording):
    job = idle.submit(tiny_recording)
    idle.delete(job)
    for call in (idle.get, idle.delete):
        with pytest.raises(Refused) as refusal:
            call(job)
        assert refusal.value.code == "not_found"


@pytest.mark.parametrize(
    ("code", "unloaded"),
    [
        ("from unmingle import Client", {"api", "dsp", "jobs", "worker", "numpy", "pydantic", "boto3"}),
        ("import unmingle.cli.submit", {"httpx", "tqdm", "unmingle.client", "unmingle.batch"}),
    ],
)
def test_imports_stay_light(code, unloaded):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert not unloaded & set(subprocess.check_output(command, text=True).split())
