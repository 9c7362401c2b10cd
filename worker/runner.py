"""Taking jobs in turn until none waits, with a side lane that keeps short jobs from waiting behind a long one."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from jobs import attempts
from jobs.backend import Backend
from worker import attempt
from worker.child_process import ChildProcess
from worker.stopping import Stopping, StopSignal

_SIDE_LANE_POLL_SECONDS = 0.3
_OVERLOOKED: dict[str, Any] = {"lane": "short", "waited_seconds": 0.1}  # An idle worker would have taken it by then.
_WARM_AHEAD_SECONDS = 600  # Beside a recording this long, warming a second child just in case costs next to nothing.
_PROVEN_LONG_SECONDS = 10  # Of running, for a job whose length is unknown until it has been fetched.

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, backend: Backend, stop: StopSignal) -> None:
        self._backend = backend
        self._stop = stop
        self._main = ChildProcess(backend.storage.scratch, stop)
        self._side = ChildProcess(backend.storage.scratch, stop)

    def warm_up(self) -> None:
        self._main.ensure_warm()

    def drain(self) -> None:
        with suppress(Stopping):
            while not self._stop.has_come():
                self._main.ensure_warm()
                if not (job := attempts.claim(self._backend)):
                    return
                with self._side_lane(job.duration) if job.lane == "long" else nullcontext():
                    attempt.run(self._backend, job, self._main)

    def close(self) -> None:
        self._main.kill()
        self._side.kill()

    @contextmanager
    def _side_lane(self, long_seconds: float | None) -> Iterator[None]:
        closed = threading.Event()
        lane = threading.Thread(target=self._serve_short_jobs, args=[closed, long_seconds])
        lane.start()
        try:
            yield
        finally:
            closed.set()
            lane.join()

    def _serve_short_jobs(self, closed: threading.Event, long_seconds: float | None) -> None:
        pause, opened_at = _SIDE_LANE_POLL_SECONDS, time.monotonic()
        while not closed.wait(pause) and not self._stop.has_come():
            pause = _SIDE_LANE_POLL_SECONDS
            try:
                waiting = attempts.next_in_turn(self._backend.engine, **_OVERLOOKED)
                if waiting or _is_worth_warming_ahead(long_seconds, time.monotonic() - opened_at):
                    self._side.ensure_warm()
                if waiting and (job := attempts.claim(self._backend, **_OVERLOOKED)):
                    attempt.run(self._backend, job, self._side)
                    pause = 0
            except Stopping:
                return
            except Exception:
                log.exception("the side lane met a fault")
                pause = 2


def _is_worth_warming_ahead(recording_seconds: float | None, running_seconds: float) -> bool:
    return recording_seconds > _WARM_AHEAD_SECONDS if recording_seconds else running_seconds > _PROVEN_LONG_SECONDS
