"""Containers fail as hosts do, under the default settings. Every job ends once, with an undisturbed run's bytes."""

import time
from contextlib import contextmanager

import httpx
import pytest
import soundfile

from tests.support.containers import Single, Stack, attempts_in, docker, inspect, log_of
from tests.support.programs import eventually

pytestmark = [pytest.mark.slow, pytest.mark.thorough]


@pytest.fixture(scope="module")
def stack(tmp_path_factory, voice_model_file):
    with Stack(tmp_path_factory.mktemp("stack")) as started:
        started.keep_look_ups_inside()
        started.use_voice_model(voice_model_file)
        yield started


@pytest.fixture(scope="module")
def undisturbed(stack, long_recording):
    run_workers(stack, 1)
    job = stack.succeeded(stack.submit(long_recording))
    assert job["result"]["voice_model"] == "used"
    return stack.downloads(job)


@pytest.fixture
def ends_well(stack, undisturbed):
    """Gives the attempt that succeeded."""

    def check(job_id):
        job = eventually(lambda: stack.succeeded(job_id), ignoring=[httpx.HTTPError])
        assert stack.downloads(job) == undisturbed
        eventually(lambda: attempts_in(stack.log, job_id, "job succeeded") == [job["attempt"]], 30)
        kept = {"input", f"attempt-{job['attempt']}"}
        eventually(lambda: set(stack.compose("exec", "api", "ls", f"/data/files/jobs/{job_id}").split()) == kept)
        return job["attempt"]

    yield check
    eventually(lambda: not stack.compose("exec", "api", "ls", "/data/files/scratch"))
    stack.compose("rm", "--stop", "--force", "worker")  # With any limits that the test gave them.


def run_workers(stack, count):
    stack.compose("up", "-d", "--scale", f"worker={count}")
    stack.wait_for_workers()
    stack.wait_until_ready()
    return stack.containers("worker")


def limit_memory(container, size):
    docker("update", "--memory", size, "--memory-swap", size, container)


@contextmanager
def cut_off(stack, container, *aliases):
    docker("network", "disconnect", f"{stack.name}_default", container)
    yield
    docker("network", "connect", *(f"--alias={name}" for name in aliases), f"{stack.name}_default", container)


def test_a_killed_worker(stack, long_recording, ends_well):
    run_workers(stack, 2)
    docker("kill", stack.under_way(job_id := stack.submit(long_recording)))
    assert ends_well(job_id) == 2


def test_a_paused_worker_wakes_after_its_job_has_passed_on(stack, long_recording, ends_well):
    workers = run_workers(stack, 2)
    docker("pause", paused := stack.under_way(job_id := stack.submit(long_recording)))
    job = stack.succeeded(job_id)
    docker("unpause", paused)

    eventually(lambda: "attempt dropped" in log_of(paused))
    assert ends_well(job_id) == 2 and stack.job(job_id) == job
    docker("stop", *set(workers) - {paused})
    assert ends_well(stack.submit(long_recording)) == 1


def test_a_worker_cut_off_for_a_moment_keeps_its_job(stack, long_recording, ends_well):
    run_workers(stack, 2)
    with cut_off(stack, stack.under_way(job_id := stack.submit(long_recording))):
        time.sleep(3)
    assert ends_well(job_id) == 1


def test_a_worker_cut_off_for_long_loses_its_job_and_takes_the_next(stack, long_recording, ends_well):
    workers = run_workers(stack, 2)
    with cut_off(stack, lost := stack.under_way(job_id := stack.submit(long_recording))):
        job = stack.succeeded(job_id)

    docker("stop", *set(workers) - {lost})
    assert ends_well(stack.submit(long_recording)) == 1
    assert ends_well(job_id) == 2 and stack.job(job_id) == job


@pytest.mark.parametrize("server", ["postgres", "redis"])
@pytest.mark.parametrize("how", ["restart", "kill"])
def test_a_server_that_restarts(stack, long_recording, ends_well, server, how):
    run_workers(stack, 1)
    stack.under_way(running := stack.submit(long_recording))
    waiting = stack.submit(long_recording)

    docker(how, *stack.containers(server))
    docker("start", *stack.containers(server))

    assert [ends_well(running), ends_well(waiting)] == [1, 1]
    assert ends_well(stack.submit(long_recording)) == 1


@pytest.mark.parametrize("server", ["postgres", "redis"])
def test_a_server_that_vanishes_while_it_owes_an_answer(stack, long_recording, ends_well, server):
    """As in a power cut, nothing tells its clients."""
    run_workers(stack, 1)
    stack.under_way(running := stack.submit(long_recording))
    (container,) = stack.containers(server)

    docker("pause", container)
    time.sleep(3)
    with cut_off(stack, container, server):
        docker("kill", container)
    docker("start", container)

    ends_well(running)
    assert ends_well(stack.submit(long_recording)) == 1


def test_a_worker_with_too_little_memory_leaves_its_job_to_a_busy_one(stack, long_recording, ends_well):
    run_workers(stack, 1)
    busy = stack.under_way(stack.submit(*[long_recording] * 12, method="chen", iterations=500, batch="endless"))
    (starved,) = set(run_workers(stack, 2)) - {busy}
    limit_memory(starved, "340m")
    job_id = stack.submit(long_recording)

    eventually(lambda: "lack of memory" in log_of(starved))
    time.sleep(45)  # In which it could have prepared again, and tried again.
    assert attempts_in(stack.log, job_id) == [1]
    stack.http.post("/v1/batches/endless/cancel").raise_for_status()

    assert ends_well(job_id) == 2


def test_a_worker_without_the_memory_to_prepare_takes_no_job_until_it_has(stack, long_recording, ends_well):
    (worker,) = run_workers(stack, 1)
    docker("stop", worker)
    limit_memory(worker, "140m")
    docker("start", worker)
    job_id = stack.submit(long_recording)

    eventually(lambda: log_of(worker).count("preparing failed") >= 3)
    assert "worker" in stack.http.get("/readyz").json()["detail"]
    limit_memory(worker, "1g")
    assert ends_well(job_id) == 1


def test_the_stack_goes_down_and_up(stack, long_recording, ends_well):
    run_workers(stack, 1)
    stack.under_way(running := stack.submit(long_recording))
    waiting = stack.submit(long_recording)

    stack.compose("down")
    stack.start()

    assert [ends_well(running), ends_well(waiting)] == [2, 1]
    assert "queued again" not in stack.log


def test_the_whole_stack_is_killed(stack, long_recording, ends_well):
    run_workers(stack, 1)
    stack.under_way(running := stack.submit(long_recording))
    waiting = stack.submit(long_recording)

    stack.compose("kill")
    stack.start()

    assert [ends_well(running), ends_well(waiting)] == [2, 1]


def test_the_whole_service_takes_an_hour_and_clips_in_one_gigabyte(tmp_path, long_recording, tiny_recording):
    with Single(tmp_path, "--memory=1g --memory-swap=1g") as single:
        hour = single.submit(*[long_recording] * 12)
        eventually(lambda: single.job(hour)["progress"] > 0)
        jobs = [single.succeeded(job_id) for job_id in (single.submit(tiny_recording), hour)]

        assert [job["attempt"] for job in jobs] == [1, 1]
        assert jobs[1]["duration"] == 12 * soundfile.info(long_recording).duration
        assert not inspect(single.name)["State"]["OOMKilled"]


@pytest.mark.parametrize("flag", ["--cpus=1", "--cpuset-cpus=0", "--memory=700m"])
def test_a_limited_container_runs_one_thread(stack, flag):
    count = "from dsp.threads import thread_count; print(thread_count())"
    assert docker("run", "--rm", "--network=none", flag, "--entrypoint=python", stack.image, "-c", count) == "1"
