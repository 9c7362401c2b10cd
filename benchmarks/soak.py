"""Many jobs with a random fault every few seconds. None may be lost, end twice, or differ from an undisturbed run.

Halfway through, a backup is made. Restored into a new deployment, each of its jobs must give the same bytes too.

python -m benchmarks.soak --deployment scaled --jobs 300
"""

import argparse
import hashlib
import io
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
import soundfile
from sqlalchemy import select

from jobs import counters, queries, tables
from tests.support.deployments import ROOT, Embedded, deployed, is_alive, kill
from tests.support.faults import frozen, stopped
from tests.support.programs import eventually

LEASE_SECONDS = 3
JOBS_PER_FAULT = 5


def soak(kind: str, jobs: int, seed: int, *, workers: int = 2, method: str = "spatial") -> dict[str, Any]:
    """The findings. Faults aim at running jobs, so one job may meet more of them than the default limit allows."""
    chance = random.Random(seed)
    settings = {"lease_seconds": LEASE_SECONDS, "max_failures": 50, "warm_up": method == "spatial"}
    with tempfile.TemporaryDirectory() as folder:
        backup = Path(folder, "backup")
        with deployed(kind, workers=workers, **settings) as deployment:
            findings, digests = _run(deployment, jobs, chance, method, backup)
        with deployed(kind, workers=workers, **settings) as restored:
            restored.run("restore", backup)
            restored.use_key(deployment.key)
            with restored.backend.engine.connect() as connection:
                job_ids = connection.scalars(select(tables.jobs.c.id)).all()
            differing = [_digest(restored, restored.succeeded(job_id)) != digests[job_id] for job_id in job_ids]
    findings["jobs in the backup"] = len(job_ids)
    findings["problems"]["different after restoring"] = sum(differing)
    return findings


def _run(deployment: Any, jobs: int, chance: random.Random, method: str, backup: Path) -> tuple[dict, dict[str, str]]:
    """The findings, and the digest of each job's files."""
    recordings = _recordings()

    def submit(number: int) -> str:
        key = {"Idempotency-Key": str(number)}
        recording = recordings[number % len(recordings)]
        accepted = _patiently(lambda: deployment.post(recording, method=method, headers=key).raise_for_status())
        return accepted.json()["id"]

    def outcome(job_id: str) -> tuple[dict[str, Any], str]:
        job = _patiently(lambda: deployment.job(job_id))
        digests[job_id] = _digest(deployment, job)
        return job, digests[job_id]

    def back_up() -> None:
        eventually(lambda: deployment.run("backup", backup, check=False).returncode == 0, 600)  # Faults hit it too.

    digests: dict[str, str] = {}
    undisturbed = [outcome(deployment.succeeded(submit(n))["id"])[1] for n in range(len(recordings))]
    numbers = range(len(recordings), len(recordings) + jobs)
    faults, done, uploads, seen = _faults(deployment, chance), Counter[str](), [], set()
    deck: list[str] = []
    with ThreadPoolExecutor(2) as uploaders, ThreadPoolExecutor(1) as operator:
        for start in range(0, jobs, JOBS_PER_FAULT):
            uploads += [uploaders.submit(submit, number) for number in numbers[start : start + JOBS_PER_FAULT]]
            _until_a_job_runs(deployment)
            if start <= jobs // 2 < start + JOBS_PER_FAULT:
                backing_up = operator.submit(back_up)
            seen |= set(deployment.processes())
            deck = deck or chance.sample(sorted(faults), len(faults))
            done[name := deck.pop()] += 1
            faults[name]()
            deployment.revive()
            time.sleep(chance.uniform(0.5, 2))
        _revive_until_idle(deployment, uploads)
    backing_up.result()
    job_ids = [upload.result() for upload in uploads]
    outcomes = [outcome(job_id) for job_id in job_ids]

    ended = counters.totals(deployment.backend.engine)["ended"]
    stored = _delete_all(deployment)
    return {
        "jobs": len(set(job_ids)),
        "faults": dict(done),
        "jobs run more than once": sum(job["attempt"] > 1 for job, _ in outcomes),
        "problems": {
            "not succeeded": sum(job["status"] != "succeeded" for job, _ in outcomes),
            "different": sum(
                digest != undisturbed[number % len(recordings)]
                for number, (_, digest) in zip(numbers, outcomes, strict=True)
            ),
            "made twice": stored - jobs - len(recordings),
            "ended twice": int(sum(ended.values())) - stored,
            "orphaned files": _settled(lambda: list(map(str, _files(deployment)))),
            "orphaned processes": _settled(lambda: sum(map(is_alive, seen - set(deployment.processes())))),
        },
    }, digests


def _digest(deployment: Any, job: dict[str, Any]) -> str:
    return hashlib.sha256(repr(_patiently(lambda: deployment.downloads(job))).encode()).hexdigest()


def _recordings() -> list[tuple[str, bytes]]:
    sound, rate = soundfile.read(ROOT / "api/samples/b-format.flac")
    made = []
    for start in (1, 3, 6, 8):
        file = io.BytesIO()
        soundfile.write(file, sound[start * rate : (start + 3) * rate], rate, format="WAV")
        made.append((f"from-{start}.wav", file.getvalue()))
    return made


def _faults(deployment: Any, chance: random.Random) -> dict[str, Callable[[], object]]:
    def one(role: str) -> list[psutil.Process]:
        found = deployment.processes(role)
        return chance.sample(found, min(len(found), 1))

    def during(fault: Callable[[], Any], seconds: float) -> Callable[[], None]:
        def hold() -> None:
            with fault():
                time.sleep(seconds)

        return hold

    faults: dict[str, Callable[[], object]] = {
        **{f"kill {role}": lambda role=role: kill(one(role)) for role in ("worker", "child", "api", "sweeper")},
        "kill everything": lambda: kill(deployment.processes()),
        "stop worker": lambda: kill(one("worker"), signal.SIGTERM),
        "freeze worker": during(lambda: frozen(deployment, one("worker")), LEASE_SECONDS + 2),
    }
    if isinstance(deployment, Embedded):
        return faults

    redis, postgres = deployment.redis, deployment.postgres
    if deployment.s3:
        faults["restart s3"] = during(lambda: stopped(deployment.s3), 1)
    return faults | {
        "duplicate messages": lambda: [deployment.backend.queue.announce() for _ in range(10)],
        "stop redis": during(lambda: stopped(redis), 1),
        "freeze redis": during(lambda: frozen(deployment, [psutil.Process(redis.process.pid)]), 3),
        "flush redis": redis.flush,
        "restart postgres": during(lambda: stopped(postgres), 1),
    }


def _patiently(call: Callable[[], Any]) -> Any:
    return eventually(lambda: [call()], 600, ignoring=[httpx.HTTPError])[0]


def _until_a_job_runs(deployment: Any) -> None:
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        if any(row.status == "running" for row in queries.backlog(deployment.backend.engine)):
            return
        time.sleep(0.02)


def _revive_until_idle(deployment: Any, uploads: list[Future[str]]) -> None:
    """A part that was still starting when the database went away has exited since, or is yet to."""
    deadline = time.monotonic() + 600 + 5 * len(uploads)
    while time.monotonic() < deadline:
        deployment.revive()
        with suppress(httpx.HTTPError):
            ready = deployment.http.get("/readyz").is_success
            if ready and all(upload.done() for upload in uploads) and not queries.backlog(deployment.backend.engine):
                return
        time.sleep(0.2)


def _delete_all(deployment: Any) -> int:
    deleted = 0
    while jobs := _patiently(lambda: deployment.http.get("/v1/jobs").raise_for_status()).json()["jobs"]:
        for job in jobs:
            deleted += deployment.http.delete(f"/v1/jobs/{job['id']}").is_success
    return deleted


def _files(deployment: Any) -> list[object]:
    in_bucket = deployment.s3.store().list("jobs").collect() if getattr(deployment, "s3", None) else []
    return [*deployment.stored(), *deployment.folder.glob("*/scratch/*"), *in_bucket]


def _settled(find: Callable[[], Any]) -> Any:
    """What is left once the sweeper has had its time."""
    deadline = time.monotonic() + 60
    while (left := find()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return left


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--deployment", choices=["embedded", "scaled", "s3"], default="embedded")
    parser.add_argument("--jobs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--method", default="spatial")
    args = parser.parse_args()
    findings = soak(args.deployment, args.jobs, args.seed, method=args.method)
    print(json.dumps(findings, indent=2))
    return int(any(findings["problems"].values()))


if __name__ == "__main__":
    sys.exit(main())
