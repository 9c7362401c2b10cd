"""`unmingle worker`: takes jobs when the broker says that one waits or, without a broker, when the database changes."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from celery.worker import state

from dsp.models import keep_fetching_voice_model
from jobs import attempts, presence
from jobs.backend import Backend
from jobs.database import Changes
from jobs.queue import TASK
from jobs.scratch import clear_abandoned
from worker.periodic import repeat
from worker.runner import Runner
from worker.stopping import Stopping, StopSignal

_OVERLOOKED_SECONDS = 1.0

log = logging.getLogger(__name__)


def work(backend: Backend) -> None:
    """Returns after a stop signal, with any running job handed back."""
    model_tried = keep_fetching_voice_model(log.info)
    stop = StopSignal(_end_celerys_loop)
    seconds = backend.settings.lease_seconds / 4
    runner, is_ready = Runner(backend, stop), False

    def report() -> None:
        presence.report(backend, "worker" if is_ready and not runner.cannot_warm_up else "warming")

    repeat("clearing scratch", lambda: clear_abandoned(backend.storage.scratch), seconds, stop)
    reporting = repeat("reporting alive", report, seconds, stop)

    def report_ready() -> None:
        nonlocal is_ready
        is_ready = True
        log.info("worker ready")
        with suppress(Exception):  # This only spares the wait for the next report, which logs what fails.
            report()

    with closing(runner), suppress(Stopping):
        log.info("preparing the separation code; the first start compiles it")
        runner.warm_up()
        _wait_for_model(model_tried, stop)
        if backend.queue.has_broker:
            _follow_broker(backend, runner, report_ready, stop)
        else:
            report_ready()
            _watch_database(backend, runner, stop)
    reporting.join(1)
    presence.forget(backend.engine, os.getpid())


def _wait_for_model(tried: threading.Event, stop: StopSignal) -> None:
    """However slow the link, no job does without a model that is on its way."""
    if not tried.is_set():
        log.info("waiting for the voice model")
    while not tried.wait(0.1):
        if stop.has_come():
            raise Stopping


def _watch_database(backend: Backend, runner: Runner, stop: StopSignal) -> None:
    with closing(Changes(backend.engine)) as changes:

        def take_waiting_jobs() -> None:
            changes.wait(stop.wait)
            runner.drain()

        repeat("taking jobs", take_waiting_jobs, 0, stop).join()


def _follow_broker(backend: Backend, runner: Runner, report_ready: Callable[[], None], stop: StopSignal) -> None:
    celery = backend.queue.celery

    def take_overlooked_jobs() -> None:
        """The broker may be down or have lost the message, or Celery may have stopped listening."""
        if attempts.next_in_turn(backend.engine, waited_seconds=_OVERLOOKED_SECONDS):
            runner.drain()

    # Never acknowledged late: leases and the sweeper are the only retry, since the broker's would run a job twice.
    @celery.task(name=TASK, shared=False)
    def take_waiting_jobs() -> None:
        runner.drain()

    looking = repeat("looking for overlooked jobs", take_overlooked_jobs, _OVERLOOKED_SECONDS, stop)
    celery.set_current()
    celery.WorkController(
        pool_cls="solo",
        concurrency=1,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
        ready_callback=lambda _: report_ready(),
    ).start()
    if stop.has_come():
        looking.join()  # It may be handing a job back.


def _end_celerys_loop() -> None:
    state.should_stop = 0  # The exit code.
