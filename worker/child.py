"""The process that does the signal processing and moves the files. It never touches the database.

It is apart from the worker so that it can be killed at any moment, and can crash, without taking the lease with it.
"""

import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from dsp.errors import CodedError
from dsp.memory import keep_freed_memory
from jobs import logs
from jobs.errors import Fault, storage_fault, storage_full
from jobs.settings import Settings
from worker.steps import Steps
from worker.stopping import STOP_SIGNALS

_NEARLY_FULL_BYTES = 2**20

log = logging.getLogger("worker.child")


def _outcome(steps: Steps, step: str, job_id: str | None, scratch: Path, *arguments: Any) -> tuple[str, Any]:
    tempfile.tempdir = str(scratch)  # So that a kill leaves no audio anywhere else.
    try:
        return "done", getattr(steps, step)(job_id, scratch, *arguments)
    except CodedError as error:
        return "raised", error
    except Exception as error:
        log.exception("%s failed", step, extra={"job_id": job_id})
        return "raised", _fault(error, scratch)


def _fault(error: Exception, scratch: Path) -> Fault:
    if shutil.disk_usage(scratch.parent).free < _NEARLY_FULL_BYTES:  # libsndfile gives no error number.
        return storage_full()
    if isinstance(error, OSError):
        return storage_fault(error)
    if isinstance(error, MemoryError):
        return Fault("out_of_memory", "the server ran out of memory")
    return Fault("internal_error", "separation met a fault of ours, which the server's log describes")


def _exit_with_worker() -> None:
    os.read(0, 1)  # The worker holds the other end, and never writes.
    os._exit(1)


def main() -> None:
    for name in STOP_SIGNALS:  # A terminal or a service manager sends them to the whole group.
        signal.signal(name, signal.SIG_IGN)  # The worker decides, and hands the job back.
    keep_freed_memory()
    threading.Thread(target=_exit_with_worker, daemon=True).start()
    settings = Settings.load()
    logs.configure(settings, "child")
    worker: Connection = Connection(int(sys.argv[1]))
    sending = threading.Lock()

    def report(stage: str, fraction: float) -> None:
        with sending:
            worker.send(("progress", (stage, float(fraction))))

    steps = Steps(settings, report)
    try:
        while True:
            worker.send(_outcome(steps, *worker.recv()))
    except (EOFError, ConnectionError):
        os._exit(1)


if __name__ == "__main__":
    main()
