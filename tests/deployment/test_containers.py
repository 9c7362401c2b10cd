"""The manual's Docker commands, on a real engine. test_hosts.py has the faults."""

import subprocess

import pytest

from tests.scenes import SAMPLES
from tests.support.containers import Single, Stack, attempts_in, docker, inspect, log_of
from tests.support.programs import eventually, find

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as started:
        yield started


def test_a_new_stack_separates_a_video_at_once_and_is_healthy(stack, tmp_path):
    """A video, since its decoder is the dependency that changes most."""
    picture, sound = ["-f", "lavfi", "-i", "color=size=16x16"], ["-i", SAMPLES / "b-format.flac"]
    video = ["-shortest", "-c:a", "flac", "-strict", "-2", tmp_path / "a.mp4"]
    subprocess.run([find("ffmpeg"), "-v", "error", *picture, *sound, *video], check=True)

    assert stack.succeeded(stack.submit(tmp_path / "a.mp4", format="ambix"))["talker_count"] == 3
    assert "Compiling" not in stack.log
    assert stack.compose("exec", "worker", "id", "-un") == "unmingle"
    for service in ("api", "worker", "sweeper", "redis", "postgres"):
        (container,) = stack.containers(service)
        eventually(lambda container=container: inspect(container)["State"]["Health"]["Status"] == "healthy")
    secrets = [line.partition("=")[2] for line in (stack.folder / ".env").read_text().split()]
    assert [secret for secret in secrets if secret in stack.compose("logs")] == []


def test_any_user_finds_the_compiled_code_in_a_read_only_container(stack):
    flags = ["--rm", "--user=4242", "--read-only", "--tmpfs=/tmp", "--network=none", "--env=UNMINGLE_VOICE_MODEL=off"]
    separate = "unmingle separate /opt/unmingle/lib/*/site-packages/api/samples/triangle.flac --out /tmp/result"
    said = docker("run", *flags, "--entrypoint=sh", stack.image, "-c", f"cd /tmp && {separate} 2>&1 && ls result")
    assert "talker-3.wav" in said and "Compiling" not in said


def test_a_stopped_worker_hands_its_job_to_another_at_once(stack, long_recording):
    stack.by_the_manual("--scale")
    stack.wait_for_workers()
    assert len(stack.containers("worker")) == 3
    job_id = stack.submit(long_recording)
    worker = stack.under_way(job_id)

    docker("stop", worker)

    assert inspect(worker)["State"]["ExitCode"] == 0 and "job handed back" in log_of(worker)
    assert stack.succeeded(job_id)["attempt"] == 2
    assert attempts_in(stack.log, job_id, "job succeeded") == [2]
    assert "queued again" not in stack.log  # As a lease that ran out would be.


def test_a_backup_brings_jobs_and_keys_to_a_new_host(stack):
    stack.use_key(bens_key := stack.by_the_manual("api unmingle keys create"))
    job = stack.succeeded(stack.submit(SAMPLES / "triangle.flac"))
    files = stack.downloads(job)
    stack.by_the_manual("unmingle backup -")

    stack.compose("down", "--volumes")
    (stack.folder / ".env").unlink()
    stack.start()
    stack.by_the_manual("restore -")

    stack.use_key(bens_key)
    assert stack.job(job["id"]) == job and stack.downloads(job) == files
    assert stack.downloads(stack.succeeded(stack.submit(SAMPLES / "triangle.flac"))) == files


def test_the_readmes_container_keeps_its_jobs_through_a_restart(tmp_path, long_recording):
    with Single(tmp_path) as single:
        assert single.http.get("/v1/jobs", headers={"Authorization": ""}).status_code == 401
        job_id = single.submit(long_recording)
        eventually(lambda: single.job(job_id)["progress"] > 0)

        docker("stop", single.name)
        assert inspect(single.name)["State"]["ExitCode"] == 0 and "job handed back" in single.log
        docker("start", single.name)

        single.wait_until_ready()
        assert single.succeeded(job_id)["talker_count"] == 3


@pytest.mark.thorough
def test_a_build_with_transcribe_needs_no_download_to_write_words(tmp_path):
    with Stack(tmp_path, UNMINGLE_EXTRAS="transcribe") as stack:
        (tmp_path / "unmingle.env").write_text("HF_HUB_OFFLINE=1\n")
        stack.start()
        job = stack.succeeded(stack.submit(SAMPLES / "b-format.flac", transcribe=True))
        assert len(stack.downloads(job)["transcript.txt"].split()) > 40, job["result"]["warnings"]
