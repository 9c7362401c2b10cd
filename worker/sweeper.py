"""`unmingle sweeper`: puts right what faults leave behind, and sends the webhooks. Several may run at once."""

import logging
import os
import time
from functools import partial

from jobs import attempts, endings, folders, presence, urls
from jobs.backend import Backend
from jobs.database import keep_room
from jobs.scratch import clear_abandoned
from worker.periodic import repeat
from worker.stopping import StopSignal
from worker.webhooks import Sender

_TICK_SECONDS = 1.0
_SCAN_SECONDS = 3600  # For a chore that reads all jobs.
_GRACE_SECONDS = 1.5  # Longer than a worker takes to renew its lease once it can.

log = logging.getLogger(__name__)


class _LeaseWatch:
    """After an outage or a laptop's sleep every lease looks expired, so workers first get a moment to renew."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._steady_since = self._last_seen = 0.0

    def __call__(self) -> None:
        last_seen, self._last_seen = self._last_seen, 0.0
        presence.alive(self._backend.engine)  # Raises in an outage.
        now = time.time()
        if now - last_seen > self._backend.settings.lease_seconds / 2 + _TICK_SECONDS:
            self._steady_since = now
        if now - self._steady_since >= _GRACE_SECONDS:
            attempts.requeue_expired(self._backend)
        self._last_seen = now


def sweep(backend: Backend) -> None:
    """Returns after a stop signal."""
    stop = StopSignal()
    slow = backend.settings.lease_seconds / 4
    repeat("watching leases", _LeaseWatch(backend), _TICK_SECONDS, stop)
    repeat("sending webhooks", Sender(backend).send_due, _TICK_SECONDS, stop)
    repeat("removing loose files", lambda: folders.sweep(backend), slow, stop)
    repeat("clearing scratch", lambda: clear_abandoned(backend.storage.scratch), slow, stop)
    repeat("keeping room for the database", lambda: keep_room(backend.engine), slow, stop)
    repeat("removing expired jobs", lambda: endings.remove_expired(backend), slow, stop)
    forget = partial(urls.forget_credentials, backend.engine, ended_for=urls.KEPT_FOR_RERUNS)
    repeat("forgetting the credentials of URLs", forget, _SCAN_SECONDS, stop)
    log.info("sweeper ready")
    repeat("reporting alive", lambda: presence.report(backend, "sweeper"), slow, stop).join()
    presence.forget(backend.engine, os.getpid())
