"""Taking jobs in turn until none waits, with a side lane that keeps short jobs from waiting behind a long one."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from sqlalchemy import Row

from dsp.threads import has_room_for_a_short_job
from jobs import attempts
from jobs.backend import Backend
from jobs.database import is_outage
from jobs.errors import Fault
from worker import attempt
from worker.child_process import ChildProcess
from worker.stopping import Stopping, StopSignal

_SIDE_LANE_POLL_SECONDS = 0.3
_OVERLOOKED: dict[str, Any] = {"lane": "short", "waited_seconds": 0.1}  # An idle worker would have taken it by then.
_WARM_AHEAD_SECONDS = 600  # Beside a recording this long, warming a second child just in case costs next to nothing.
_PROVEN_LONG_SECONDS = 10  # Of running, for a job whose length is unknown until it has been fetched.
_CRASHES_KEPT = 1000

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, backend: Backend, stop: StopSignal) -> None:
        self._backend = backend
        self._stop = stop
        self._main = ChildProcess(backend.storage.scratch, stop)
        self._side = ChildProcess(backend.storage.scratch, stop)
        self._crashed_here: deque[str] = deque(maxlen=_CRASHES_KEPT)
        self._draining = threading.Lock()
        self.cannot_warm_up = False

    def warm_up(self) -> None:
        """Tries for as long as it takes, so a worker without the memory or the disk for it takes no job."""
        while not self._stop.has_come():
            try:
                self._main.ensure_warm()
            except (Fault, OSError) as error:
                log.error("preparing failed, and is tried again: %s", error)
                self.cannot_warm_up = True
                self._stop.wait(1)
            else:
                self.cannot_warm_up = False
                return
        raise Stopping

    def drain(self) -> None:
        with self._draining, suppress(Stopping):
            while True:
                self.warm_up()
                if not (job := attempts.claim(self._backend, crashed_here=self._crashed_here)):
                    return
                shared = job.lane == "long" and has_room_for_a_short_job()
                with self._side_lane(job.duration) if shared else nullcontext():
                    self._attempt(job, self._main)

    def close(self) -> None:
        self._main.kill()
        self._side.kill()

    def _attempt(self, job: Row, child: ChildProcess) -> None:
        attempt.run(self._backend, job, child)
        if child.has_crashed:
            self._crashed_here.append(job.id)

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
                among: dict[str, Any] = _OVERLOOKED | {"crashed_here": self._crashed_here.copy()}
                waiting = attempts.next_in_turn(self._backend.engine, **among)
                if waiting or _is_worth_warming_ahead(long_seconds, time.monotonic() - opened_at):
                    self._side.ensure_warm()
                if waiting and (job := attempts.claim(self._backend, **among)):
                    self._attempt(job, self._side)
                    pause = 0
            except Stopping:
                return
            except Exception as error:
                if not is_outage(error):  # The long job logs that.
                    log.exception("the side lane met a fault")
                pause = 2


def _is_worth_warming_ahead(recording_seconds: float | None, running_seconds: float) -> bool:
    return recording_seconds > _WARM_AHEAD_SECONDS if recording_seconds else running_seconds > _PROVEN_LONG_SECONDS
