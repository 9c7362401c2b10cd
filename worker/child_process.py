"""The worker's end of its child process, which stays warm between jobs and is replaced when it has to go."""

import logging
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from dsp.errors import CodedError
from dsp.models import ModelError
from dsp.threads import thread_count
from jobs.errors import Fault
from jobs.scratch import ScratchFolder
from worker.stopping import Stopping, StopSignal

_TICK_SECONDS = 0.1
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")

log = logging.getLogger(__name__)


class ChildProcess:
    def __init__(self, scratch_root: Path, stop: StopSignal) -> None:
        self._scratch_root = scratch_root
        self._stop = stop
        self._process: subprocess.Popen[bytes] | None = None
        self.progress = ("starting", 0.0)
        self.has_crashed = False

    def ensure_warm(self) -> None:
        """Call before claiming a job, so that no job waits for compiling."""
        if self._process and self._process.poll() is None:
            return
        self.kill()
        with closing(ScratchFolder(self._scratch_root)) as scratch:
            self._start()
            try:
                self.call(lambda: None, "warm_up", None, scratch.path)
            except CodedError as error:
                if self._process is None or isinstance(error, ModelError):
                    raise
                # Jobs then end with their own cause, which is better than waiting for ever.
                log.error("warming up failed, and jobs may fail too: %s", error)

    def call(self, tick: Callable[[], None], *request: Any) -> Any:
        """Run one of the child's `Steps`, calling `tick` all along. If that raises, the child is killed."""
        try:
            kind, value = self._exchange(tick, request)
        except BaseException:
            self.kill()
            raise
        if kind == "raised":
            raise value
        return value

    def kill(self) -> None:
        if self._process:
            with self._process, self._pipe:
                self._process.kill()
            self._process = None

    def _start(self) -> None:
        self.has_crashed = False
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "worker.child", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(thread_count())),
            )

    def _exchange(self, tick: Callable[[], None], request: tuple[Any, ...]) -> tuple[str, Any]:
        try:
            self._pipe.send(request)
            while True:
                if self._pipe.poll(_TICK_SECONDS):
                    kind, value = self._pipe.recv()
                    if kind != "progress":
                        return kind, value
                    self.progress = value
                if self._stop.has_come():
                    raise Stopping
                tick()
        except (EOFError, OSError):
            if self._stop.has_come():  # What stops the worker may have killed the child: the job is not to blame.
                raise Stopping from None
            self.has_crashed = True
            raise Fault("crashed", "the separating process died, perhaps for lack of memory") from None
