"""Real processes meet real faults, in both deployments.

A frozen child holds its job in `running` for as long as a test likes. Leases are run out by hand rather than waited
for; the soak lets them run out by themselves.
"""

import shutil
import signal
import socket
from contextlib import ExitStack, contextmanager

import httpx
import psutil
import pytest
from sqlalchemy import select, update

from jobs import tables
from tests.support.deployments import Embedded, Scaled, is_alive, kill
from tests.support.faults import fill, frozen, small_disk, stopped
from tests.support.programs import eventually

pytestmark = pytest.mark.slow
both = pytest.mark.parametrize("deployment", ["embedded", "scaled"], indirect=True, scope="module")
scaled = pytest.mark.parametrize("deployment", ["scaled"], indirect=True, scope="module")
embedded = pytest.mark.parametrize("deployment", ["embedded"], indirect=True, scope="module")


@pytest.fixture(scope="module")
def deployments(request, tmp_path_factory):
    started = {}
    with ExitStack() as stack:
        # Servers would inherit nohup's ignoring of SIGHUP, but they do not inherit a handler.
        stack.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, lambda *_: None))

        def get(kind):
            if kind not in started:
                folder = tmp_path_factory.mktemp(kind)
                servers = [] if kind == "embedded" else map(request.getfixturevalue, ["postgres", "redis"])
                deploy = Embedded if kind == "embedded" else Scaled
                started[kind] = stack.enter_context(deploy(folder, *servers, max_failures=2, warm_up=False))
            return started[kind]

        yield get


@pytest.fixture(scope="module")
def deployment(request, deployments):
    return deployments(request.param)


class Trial:
    def __init__(self, deployment, recording):
        self.deployment, self._recording = deployment, recording
        deployment.revive()
        deployment.wait_until_answering("/healthz")
        self._undisturbed = deployment.downloads(deployment.succeeded(self.submit()))

    def submit(self):
        return self.deployment.submit(self._recording, method="shujau")

    @contextmanager
    def running_job(self):
        (child,) = self.deployment.processes("child")
        with frozen(self.deployment, [child]):
            job_id = self.submit()
            claimed = eventually(lambda: (row := self.row(job_id)).status == "running" and row)
            # A renewed lease shows that the worker has read all it needs, and waits for its child.
            eventually(lambda: self.row(job_id).due_at > claimed.due_at)
            yield job_id, child

    def row(self, job_id):
        with self.deployment.backend.engine.connect() as connection:
            return connection.execute(select(tables.jobs).filter_by(id=job_id)).one()

    def make_due(self, job_id):
        """End the first attempt's lease, or the pause after it."""
        with self.deployment.backend.engine.begin() as connection:
            connection.execute(update(tables.jobs).filter_by(id=job_id, attempt=1).values(due_at=0))

    def ends_well(self, job_id, *, attempt, failures):
        job = eventually(lambda: self.deployment.succeeded(job_id), ignoring=[httpx.HTTPError])
        assert (job["attempt"], self.row(job_id).failures) == (attempt, failures)
        assert self.deployment.downloads(job) == self._undisturbed
        assert {path.name for path in (self.deployment.files / "jobs" / job_id).iterdir()} == {
            "input",
            f"attempt-{attempt}",
        }

    def leaves_nothing(self):
        for job in self.deployment.http.get("/v1/jobs").json()["jobs"]:
            self.deployment.http.delete(f"/v1/jobs/{job['id']}").raise_for_status()
        eventually(lambda: not self.deployment.stored())


@pytest.fixture
def trial(deployment, tiny_recording):
    trial = Trial(deployment, tiny_recording)
    yield trial
    trial.leaves_nothing()


@both
def test_a_killed_worker(deployment, trial):
    with trial.running_job() as (job_id, child):
        kill(deployment.processes("worker"))
    eventually(lambda: not is_alive(child))
    assert 0 < trial.row(job_id).due_at - trial.row(job_id).started_at.timestamp() < 60
    deployment.revive()
    trial.make_due(job_id)
    trial.ends_well(job_id, attempt=2, failures=1)


@both
def test_a_killed_child(trial):
    with trial.running_job() as (job_id, child):
        child.kill()
    trial.ends_well(job_id, attempt=2, failures=1)


@both
def test_a_job_that_kills_its_process_every_time(deployment, trial):
    job_id = deployment.submit_slow()
    for attempt in (1, 2):
        eventually(lambda attempt=attempt: trial.row(job_id).attempt == attempt)
        kill(deployment.processes("child"))
    job = deployment.ended(job_id)
    assert (job["status"], job["attempt"], job["error"]["code"], job["files"]) == ("failed", 2, "crashed", [])


@pytest.mark.parametrize(
    ("deployment", "how"),
    [("embedded", signal.SIGTERM), ("embedded", signal.SIGHUP), ("scaled", signal.SIGTERM), ("scaled", signal.SIGINT)],
    indirect=["deployment"],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_worker_told_to_stop_along_with_its_child_hands_its_job_back(deployment, trial, how):
    with trial.running_job() as (job_id, child):
        child.send_signal(how)
        kill(deployment.processes("worker"), how)
        assert not is_alive(child)
    deployment.revive()
    trial.ends_well(job_id, attempt=2, failures=0)


@embedded
def test_a_child_leaves_stop_signals_to_its_worker(trial):
    with trial.running_job() as (job_id, child):
        for how in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            child.send_signal(how)
    trial.ends_well(job_id, attempt=1, failures=0)


@both
def test_a_frozen_worker_wakes_after_its_job_has_passed_on(deployment, trial):
    with ExitStack() as sleep:
        with trial.running_job() as (job_id, _):
            sleep.enter_context(frozen(deployment, deployment.processes("worker")))
        second = deployment.spawn("worker")
        trial.make_due(job_id)
        trial.ends_well(job_id, attempt=2, failures=1)
        before = deployment.job(job_id)
    eventually(lambda: any(job_id in line and "attempt dropped" in line for line in deployment.log.splitlines()))
    second.terminate()
    assert second.wait() == 0
    assert deployment.job(job_id) == before
    trial.ends_well(job_id, attempt=2, failures=1)


@both
@pytest.mark.parametrize("method", ["POST", "DELETE"], ids=["cancel", "delete"])
def test_cancel_and_delete_stop_the_computation(deployment, trial, method):
    with trial.running_job() as (job_id, child):
        deployment.http.request(method, f"/v1/jobs/{job_id}" + "/cancel" * (method == "POST")).raise_for_status()
        eventually(lambda: not is_alive(child))
    trial.ends_well(trial.submit(), attempt=1, failures=0)
    assert deployment.http.get(f"/v1/jobs/{job_id}").json()["status"] == ("canceled" if method == "POST" else 404)


@scaled
def test_duplicate_messages(deployment, trial):
    with trial.running_job() as (job_id, _):
        for _ in range(20):
            deployment.backend.queue.announce()
        assert deployment.backend.queue.length() > 0
    eventually(lambda: deployment.backend.queue.length() == 0)
    trial.ends_well(job_id, attempt=1, failures=0)


@contextmanager
def half_uploaded(deployment):
    head = (
        f"POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {deployment.key}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 9000000\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
    )
    with socket.create_connection(("127.0.0.1", deployment.port)) as connection:
        connection.sendall(head.encode() + bytes(3_000_000))
        eventually(lambda: list(deployment.files.glob("scratch/*/file-1")))
        yield


@both
def test_a_client_that_drops_mid_upload(deployment, trial):
    with half_uploaded(deployment):
        pass
    eventually(lambda: not list(deployment.files.glob("scratch/*")))
    assert len(deployment.http.get("/v1/jobs").json()["jobs"]) == 1


@both
def test_a_killed_api(deployment, trial):
    with trial.running_job() as (job_id, _), half_uploaded(deployment):
        kill(deployment.processes("api"))
    deployment.revive()
    trial.ends_well(job_id, attempt=1, failures=0)


@embedded
def test_killing_serve_leaves_no_process_behind(deployment, trial):
    """The worker's group is left an orphan with a stopped member, so the system also sends it SIGHUP."""
    with trial.running_job() as (job_id, _):
        everything = deployment.processes()
        kill(deployment.processes("serve"))
        eventually(lambda: not any(map(is_alive, everything)))
    # With SIGHUP comes SIGCONT, so the child may finish before the worker has heard that it is to stop.
    attempt = {"queued": 2, "succeeded": 1}[trial.row(job_id).status]
    deployment.revive()
    trial.ends_well(job_id, attempt=attempt, failures=0)


@both
def test_everything_killed_at_once(deployment, trial):
    with trial.running_job() as (job_id, _):
        waiting = trial.submit()
        with frozen(deployment, deployment.processes()):
            kill(deployment.processes()[::-1])  # Children first, or the system wakes the orphans with SIGHUP.
    trial.make_due(job_id)
    deployment.revive()
    trial.ends_well(job_id, attempt=2, failures=1)
    trial.ends_well(waiting, attempt=1, failures=0)


@scaled
@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_redis_out_of_reach(deployment, trial, redis, fault):
    with stopped(redis) if fault == "stopped" else frozen(deployment, [psutil.Process(redis.process.pid)]):
        job_id = trial.submit()
        assert "broker" in deployment.http.get("/readyz").json()["detail"]
        trial.ends_well(job_id, attempt=1, failures=0)


@scaled
def test_a_worker_listens_again_after_a_job_that_ended_while_redis_was_away(deployment, trial, redis):
    def is_heard():
        deployment.backend.queue.announce()
        return eventually(lambda: deployment.backend.queue.length() == 0, 120)

    is_heard()
    with trial.running_job() as (job_id, child), stopped(redis):
        child.resume()
        trial.ends_well(job_id, attempt=1, failures=0)
    assert is_heard()


@scaled
def test_redis_flushed(deployment, trial, redis):
    with frozen(deployment, deployment.processes("worker")):
        with redis.client() as client:  # Or the worker's open request would be given the message.
            client.client_kill_filter(_type="normal", skipme=True)
        job_id = trial.submit()
        eventually(lambda: deployment.backend.queue.announce() or deployment.backend.queue.length())
        redis.flush()
    trial.ends_well(job_id, attempt=1, failures=0)


@scaled
def test_postgres_restarted_while_a_job_finishes(deployment, trial, postgres):
    with trial.running_job() as (job_id, child), stopped(postgres):
        child.resume()
        eventually(lambda: list(deployment.files.glob("scratch/*/out/result.json")))
        answer = deployment.http.get(f"/v1/jobs/{job_id}")
        assert (answer.status_code, answer.json()["code"]) == (503, "unavailable")
        assert "database" in deployment.http.get("/readyz").json()["detail"]
    trial.ends_well(job_id, attempt=1, failures=0)


@both
def test_a_full_disk(deployment, trial, tiny_recording):
    with small_disk(deployment.files, megabytes=8):
        for name in ("jobs", "scratch"):
            (deployment.files / name).mkdir()
        with trial.running_job() as (job_id, _):
            ballast = fill(deployment.files)
            refused = deployment.post(tiny_recording)
            assert (refused.status_code, refused.json()["code"]) == (507, "storage_full")
            assert "storage" in deployment.http.get("/readyz").json()["detail"]
        eventually(lambda: trial.row(job_id).failures == 1)
        trial.make_due(job_id)
        job = deployment.ended(job_id)
        assert (job["error"]["code"], job["files"]) == ("storage_full", [])

        ballast.unlink()
        trial.ends_well(deployment.http.post(f"/v1/jobs/{job_id}/rerun").json()["id"], attempt=1, failures=0)
        trial.leaves_nothing()
    shutil.rmtree(deployment.files / "jobs")  # The first job's files, which the small disk hid from its deletion.
    (deployment.files / "jobs").mkdir()
