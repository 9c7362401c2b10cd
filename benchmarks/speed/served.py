"""The sections that start real servers, with the tests' own deployments."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import pytest

from benchmarks.measure import UNMINGLE, Cost, Refused, watching
from benchmarks.speed import library
from benchmarks.speed.inputs import LONGEST_CLIP_S, STUDIO, WARMING_S, Inputs
from benchmarks.speed.local import AMBIX, Rows, command_line, whole_process
from dsp.threads import thread_count
from tests.support.deployments import Deployment, deployed
from unmingle import Client

BATCH_CLIPS, BATCH_MEETINGS = 24, 6
LONGEST_IN_A_BATCH_S = 600


@contextmanager
def warmed(
    kind: str, inputs: Inputs, *, workers: int = 1, threads: int | None = None, **settings: Any
) -> Iterator[Deployment]:
    """A server that has already run a few jobs, so that its start-up is not timed."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(deployed(kind, workers=workers, threads=threads or thread_count(), **settings))
        except pytest.skip.Exception as missing:
            raise Refused(missing.msg) from None
        for job_id in _run_jobs(server, inputs.recording(WARMING_S), 2 * workers):
            server.http.delete(f"/v1/jobs/{job_id}")
        yield server


def paths(inputs: Inputs) -> Rows:
    """The default method by every way in

    HTTP is upload to result; the client and `submit` also download all files. For HTTP and the client, memory is the
    sum over the server's processes, without database and broker.
    """

    def through_library(seconds: int) -> Cost:
        return library.timed(library.job, recording=inputs.recording(seconds), options=AMBIX)

    @cache
    def server(kind: str) -> Deployment:
        return inputs.kept.enter_context(warmed(kind, inputs))

    def through(way: Callable[[Deployment, Path], Cost], kind: str, seconds: int) -> Cost:
        return way(server(kind), inputs.recording(seconds))

    def studio(kind: str, seconds: int) -> Cost:
        with inputs.encoded(seconds, STUDIO) as path:
            return _http(server(kind), path)

    yield "library, warm", through_library
    yield "command line", partial(command_line, inputs)
    for kind in ("embedded", "scaled"):
        for name, way in {"HTTP": _http, "client": _client, "submit": _submit}.items():
            yield f"{name}, {kind}", partial(through, way, kind)
        yield f"HTTP 48 kHz 24-bit, {kind}", partial(studio, kind)


def workers(inputs: Inputs) -> Rows:
    """A batch of 24 clips or 6 meetings on the scaled deployment, with one thread for each worker

    First upload to last result. Memory is what the processes hold afterwards, since sampling it takes processor time
    that only the two workers would miss.
    """

    @cache
    def server(count: int) -> Deployment:
        return inputs.kept.enter_context(warmed("scaled", inputs, workers=count, threads=1))

    def batch(count: int, seconds: int) -> Cost:
        if seconds > LONGEST_IN_A_BATCH_S:
            raise Refused("a batch of these takes too long")
        recording = inputs.recording(seconds)
        with watched(server(count), sampled=False) as cost:
            _run_jobs(server(count), recording, BATCH_CLIPS if seconds <= LONGEST_CLIP_S else BATCH_MEETINGS)
        return cost

    yield "one worker", partial(batch, 1)
    yield "two workers", partial(batch, 2)


def _http(server: Deployment, recording: Path) -> Cost:
    with watched(server) as cost:
        wait(server, job_id := _upload(server, recording))
    server.http.delete(f"/v1/jobs/{job_id}").raise_for_status()
    return cost


def _client(server: Deployment, recording: Path) -> Cost:
    with Client(server.url, key=server.key) as client, tempfile.TemporaryDirectory() as folder:
        with watched(server) as cost:
            job = client.wait(client.submit(recording, **AMBIX))
            client.download(job, Path(folder))
        client.delete(job)
    return cost


def _submit(server: Deployment, recording: Path) -> Cost:
    os.environ["UNMINGLE_API_KEY"] = server.key or ""
    # Without --delete, a second run would only fetch the first one's result.
    words = [UNMINGLE, "submit", recording, "--server", server.url, "--format", "ambix", "--delete"]
    with watched(server, sampled=False) as with_server:
        cost = whole_process(lambda out: [*words, "--out", out])
    return Cost(cost.seconds, cost.peak_mb, with_server.cpu_seconds)


def _run_jobs(server: Deployment, recording: Path, count: int) -> list[str]:
    job_ids = [_upload(server, recording) for _ in range(count)]
    for job_id in job_ids:
        wait(server, job_id)
    return job_ids


def _upload(server: Deployment, recording: Path) -> str:
    with recording.open("rb") as file:
        return server.http.post("/v1/jobs", files={"file": file}, data=AMBIX).raise_for_status().json()["id"]


def wait(server: Deployment, job_id: str) -> None:
    while not (job := server.job(job_id, wait=60))["finished_at"]:
        pass
    if job["status"] != "succeeded":
        raise RuntimeError(f"the job failed: {job['error']}")


def watched(server: Deployment, *, sampled: bool = True) -> AbstractContextManager[Cost]:
    processes = server.processes()
    return watching(*(process.pid for process in processes if process.parent() not in processes), sampled=sampled)
