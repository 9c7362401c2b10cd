"""`unmingle api`: the application on a socket."""

import socket
import time
from typing import Any

import uvicorn

from api.app import create_app
from api.waiting import Waiting
from jobs.addresses import is_loopback
from jobs.backend import Backend
from jobs.scratch import clear_abandoned

_TICKS_PER_SECOND = 10


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, waiting: Waiting, stall_seconds: float) -> None:
        super().__init__(config)
        self._waiting = waiting
        self._stall_seconds = stall_seconds
        self._unheard_since: dict[tuple[Any, Any], float] = {}

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_SECOND == 0:
            self._close_half_sent()
        return await super().on_tick(counter)

    def _close_half_sent(self) -> None:
        """uvicorn times only the silence after an answer: not a request's head, nor the rest of a refused body."""
        now = time.monotonic()
        connections: set[Any] = self.server_state.connections
        untimed = [
            (connection, connection.cycle)
            for connection in connections
            if (not connection.cycle or connection.cycle.response_complete) and not connection.timeout_keep_alive_task
        ]
        self._unheard_since = {state: self._unheard_since.get(state, now) for state in untimed}
        for (connection, _), since in self._unheard_since.items():
            if now - since > self._stall_seconds:
                connection.transport.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waiting.close()  # Or else each poller would hold up the stop, and then be cut off.
        await super().shutdown(sockets)


def serve(backend: Backend, listener: socket.socket) -> None:
    """Returns after SIGTERM or SIGINT."""
    clear_abandoned(backend.storage.scratch)
    app = create_app(backend, may_be_open=is_loopback(listener.getsockname()[0]))
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # Query strings may hold users' labels.
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_keep_alive=75,  # Longer than clients and proxies keep a connection, so that they close it first.
        timeout_graceful_shutdown=5,
    )
    _Server(config, app.state.waiting, backend.settings.upload_stall_seconds).run([listener])
