import io
import os
import pickle
import shutil
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile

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
