"""The Celery queue. A message only says that a job waits; the worker asks the database whose turn it is.

So a duplicate message is harmless, and a lost one costs a second or two, after which a worker looks for itself. Without
a broker there are no messages, and workers watch the database.
"""

import logging
import ssl
from functools import cached_property
from typing import TYPE_CHECKING

from jobs.settings import Settings

if TYPE_CHECKING:
    from celery import Celery

QUEUE = "unmingle"
TASK = "unmingle.work"
_TIMEOUT_SECONDS = 2

log = logging.getLogger(__name__)


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.broker_url or ""
        self.has_broker = bool(self._url)

    @cached_property
    def celery(self) -> "Celery":
        from celery import Celery

        app = Celery("unmingle", set_as_current=False, fixups=[])
        app.conf.update(
            broker_url=self._url,
            # Left to itself, kombu checks no certificate. The URL's own ssl_* parameters take the place of this.
            broker_use_ssl=self._url.startswith("rediss://") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            broker_connection_timeout=_TIMEOUT_SECONDS,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options={
                "socket_timeout": _TIMEOUT_SECONDS,
                "socket_connect_timeout": _TIMEOUT_SECONDS,
                "socket_keepalive": True,
                "max_retries": 0,
            },
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_disable_prefetch=True,
            worker_enable_remote_control=False,
            # No limit on unacknowledged messages, or one acknowledgement lost in an outage would end all listening.
            worker_prefetch_multiplier=0,
        )
        return app

    def announce(self) -> None:
        """Wake a worker. If the broker is down, one soon finds the job by itself."""
        try:
            if self.has_broker:
                self.celery.send_task(TASK)
        except Exception as error:
            log.warning("the broker took no message; the job starts a moment later: %s", error)

    def length(self) -> int:
        """Raises if the broker is out of reach."""
        if not self.has_broker:
            return 0
        with self.celery.connection_for_write() as connection:
            return connection.default_channel.queue_declare(QUEUE).message_count
