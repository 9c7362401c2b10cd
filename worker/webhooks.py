"""Sending the outbox's webhooks, signed as https://www.standardwebhooks.com describes."""

import json
import logging
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
from sqlalchemy import Row
from standardwebhooks import Webhook

from jobs import outbox
from jobs.backend import Backend
from jobs.database import now
from worker import outgoing

_THREADS_PER_KEY = 16  # Each key has its own, so a slow receiver holds up nobody else.
_EXCHANGE_SECONDS = 15.0

log = logging.getLogger(__name__)


class Sender:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._threads: defaultdict[str, list[threading.Thread]] = defaultdict(list)

    def send_due(self) -> None:
        for owner, due in outbox.due_by_owner(self._backend.engine).items():
            threads = self._threads[owner] = [thread for thread in self._threads[owner] if thread.is_alive()]
            for _ in range(min(due, _THREADS_PER_KEY - len(threads))):
                threads.append(threading.Thread(target=self._send_all, args=[owner], daemon=True))
                threads[-1].start()

    def _send_all(self, owner: str) -> None:
        try:
            while job := outbox.take_due(self._backend.engine, owner):
                self._deliver(job)
        except Exception as error:
            log.warning("a webhook was not sent or not recorded, and will be sent again: %s", error)

    def _deliver(self, job: Row) -> None:
        try:
            response = self._post(job)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as fault:
            error, final, pause = outgoing.cause(fault), isinstance(fault, outgoing.PrivateAddress), 0.0
        else:
            error = "" if response.is_success else f"the receiver answered {response.status_code}"
            final, pause = response.status_code == 410, outgoing.retry_after(response)
        log.info("webhook %s", f"failed: {error}" if error else "delivered", extra={"job_id": job.id})
        outbox.record(self._backend.engine, self._backend.settings, job, error or None, final=final, pause=pause)

    def _post(self, job: Row) -> httpx.Response:
        """The answer, without its body."""
        facts = {name: getattr(job, name) for name in ("id", "status", "batch", "metadata", "talker_count", "error")}
        body = json.dumps({"type": f"job.{job.status}", "timestamp": job.finished_at.isoformat(), "data": facts})
        message_id, sent_at = f"msg_{job.id}", now()
        secrets = filter(None, (job.webhook_secret, job.old_webhook_secret))
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": " ".join(Webhook(secret).sign(message_id, sent_at, body) for secret in secrets),
        }
        with (
            outgoing.client(allow_private=self._backend.settings.webhook_allow_private) as client,
            _hung_up_after(_EXCHANGE_SECONDS) as trace,
            client.stream("POST", job.url, content=body, headers=headers, extensions={"trace": trace}) as response,
        ):
            return response


@contextmanager
def _hung_up_after(seconds: float) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """Gives httpx's `trace` extension. Its own time-outs start afresh with every byte that arrives."""
    late = threading.Event()

    def hang_up(connection: socket.socket) -> None:
        late.set()
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def trace(event: str, facts: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            # A copy, since TLS takes the original over.
            connection = cleanup.enter_context(facts["return_value"].get_extra_info("socket").dup())
            timer = threading.Timer(deadline - time.monotonic(), hang_up, [connection])
            cleanup.callback(timer.cancel)
            timer.start()

    deadline = time.monotonic() + seconds
    with ExitStack() as cleanup:
        try:
            yield trace
        except httpx.TransportError:
            if late.is_set():
                raise httpx.ReadTimeout("the exchange took too long") from None
            raise
