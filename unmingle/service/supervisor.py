"""`unmingle serve`: the same processes as in containers, started, kept alive and stopped together."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from dsp.threads import thread_count
from jobs import presence
from jobs.backend import Backend
from unmingle.service import listening
from worker.stopping import StopSignal

_TICK_SECONDS = 0.1
_RESTART_SECONDS = 2  # At most one start in this time, for a part that keeps dying.
_STOP_SECONDS = 15

log = logging.getLogger(__name__)


class _Part:
    def __init__(self, *arguments: str, fds: tuple[int, ...] = (), threads: int = 1) -> None:
        self.name = arguments[0]
        self._arguments, self._fds, self._threads = arguments, fds, threads
        self.start()

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            # -P keeps a folder named api or worker in the user's directory from being imported.
            [sys.executable, "-P", "-m", "unmingle", *self._arguments, "--supervised"],
            stdin=subprocess.PIPE,
            pass_fds=self._fds,
            process_group=0,  # Ctrl-C reaches only the supervisor, which then stops the parts in good order.
            env=os.environ | {"OMP_NUM_THREADS": str(self._threads)},
        )

    def wait(self, seconds: float) -> None:
        with self.process:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(seconds)
            self.process.kill()


def supervise(backend: Backend, listener: socket.socket, workers: int) -> int:
    stop = StopSignal()
    presence.forget(backend.engine)
    print(
        f"Starting unmingle at {listening.url(listener)}. The first start compiles code and takes longer.", flush=True
    )
    parts = [_Part("api", "--fd", str(listener.fileno()), fds=(listener.fileno(),)), _Part("sweeper")]
    parts += [_Part("worker", threads=max(thread_count() // workers, 1)) for _ in range(workers)]
    try:
        if not _until_ready(backend, parts, stop):
            return 0 if stop.has_come() else 1
        print(f"unmingle is ready at {listening.url(listener)} (Ctrl-C stops it)", flush=True)
        while not stop.wait(_TICK_SECONDS):
            _restart_dead(backend, parts)
        return 0
    finally:
        for part in parts:
            part.process.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        for part in parts:
            part.wait(max(deadline - time.monotonic(), 0))


def stop_with_supervisor() -> None:
    """For the parts. Their stdin is a pipe from the supervisor, which closes however the supervisor ends."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_STOP_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # A part logs to the terminal from outside its foreground group.
    threading.Thread(target=watch, daemon=True).start()


def _until_ready(backend: Backend, parts: list[_Part], stop: StopSignal) -> bool:
    while not stop.wait(_TICK_SECONDS):
        if failed := [part.name for part in parts if (part.process.poll() or 0) > 0]:
            print(f"unmingle: the {failed[0]} could not start; the log above says why", file=sys.stderr)
            break
        _restart_dead(backend, parts)
        with suppress(SQLAlchemyError):
            alive = presence.alive(backend.engine, here=True, pids=[part.process.pid for part in parts])
            if alive["worker"] + alive["sweeper"] >= len(parts) - 1:
                return True
    return False


def _restart_dead(backend: Backend, parts: list[_Part]) -> None:
    for part in parts:
        if part.process.poll() is not None and time.monotonic() - part.started_at > _RESTART_SECONDS:
            log.warning("the %s ended with status %s, and is started again", part.name, part.process.returncode)
            part.wait(0)
            with suppress(SQLAlchemyError):
                presence.forget(backend.engine, part.process.pid)
            part.start()
