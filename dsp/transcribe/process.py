"""A process for the recogniser, in which it can crash, hang or run out of memory without harm to its caller."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from dsp.memory import HUGE_SPARE_BYTES, keep_freed_memory, return_freed_memory

_TICK_S = 0.2
# Twice an endpoint's time-out. A model that needs longer for a few windows is of no use either.
_LONGEST_SILENCE_S = 600.0
# It waits this long for another job, with its model loaded. Then it ends, so that an idle worker is small.
_IDLE_S = 300.0
_PR_SET_PDEATHSIG = 1


class Died(Exception):
    """The process ended before its work was done."""


class Overdue(Exception):
    """The process was stopped, because it fell silent or its time was up."""


def reports_of(work: Callable[..., bool], *arguments: Any, deadline: float) -> Generator[Any, None, None]:
    """Runs `work(report, *arguments)` there, and yields what it reports, or None every moment that it does not.

    `work` returns whether all went well, and only then is the process used again. `deadline` is a time of
    `time.monotonic`. Closing the iterator kills the process.
    """
    return_freed_memory()
    try:
        process, went_well = _idle_process() or _Process(), False
    except (OSError, RuntimeError) as error:  # The latter is for a thread.
        raise Died(f"its process could not start ({getattr(error, 'strerror', error)})") from None
    try:
        process.pipe.send((work, arguments))
        went_well = yield from _received(process.pipe, deadline)
    except (EOFError, OSError):
        raise Died(process.cause_of_death()) from None
    finally:
        if went_well:
            _idle.append(process)
        else:
            process.kill()


class _Process:
    """Not one of `multiprocessing`, which would run the caller's script again, and which a daemon may not start."""

    def __init__(self) -> None:
        self._surroundings = _surroundings()
        self.pipe, theirs = multiprocessing.Pipe()
        with theirs:
            started: Future[subprocess.Popen[bytes]] = Future()
            threading.Thread(target=self._keep, args=[theirs.fileno(), started], daemon=True).start()
            self._popen = started.result()

    @staticmethod
    def _keep(descriptor: int, started: Future[subprocess.Popen[bytes]]) -> None:
        """To the kernel, the parent with which it dies is the thread that started it. So that thread stays."""
        program = f"from {__name__} import _serve; _serve({descriptor}, {os.getpid()}, {_IDLE_S})"
        try:
            popen = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.DEVNULL,
                pass_fds=[descriptor],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C is for the caller to act on.
            )
        except Exception as error:
            started.set_exception(error)
        else:
            started.set_result(popen)
            popen.wait()

    def is_usable(self) -> bool:
        """An idle process sends nothing but the end of its pipe."""
        return not self.pipe.poll() and self._surroundings == _surroundings()

    def cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            if (status := self._popen.wait(1)) == -signal.SIGKILL:
                return "it was killed, most likely for lack of memory"
            if status < 0:
                return f"it crashed ({signal.strsignal(-status)})"
        return "it crashed"

    def kill(self) -> None:
        self._popen.kill()
        self.pipe.close()
        with suppress(subprocess.TimeoutExpired):  # One that is stuck in a driver or on a mount cannot even die.
            self._popen.wait(5)


_idle: list[_Process] = []
os.register_at_fork(after_in_child=_idle.clear)


def _idle_process() -> _Process | None:
    with suppress(IndexError):
        while not (process := _idle.pop()).is_usable():
            process.kill()
        return process
    return None


def _surroundings() -> tuple[dict[str, str], tuple[int, int] | None]:
    """What a process takes over at its start: the settings, and the folder that paths are relative to."""
    try:
        folder = Path().stat()
    except PermissionError:  # As after `sudo -u`. No relative path leads anywhere then.
        return dict(os.environ), None
    return dict(os.environ), (folder.st_dev, folder.st_ino)


def _received(pipe: Connection, deadline: float) -> Generator[Any, None, bool]:
    reported_at = time.monotonic()
    while time.monotonic() < deadline:
        if pipe.poll(_TICK_S):
            finished, value = pipe.recv()
            if finished:
                return value
            reported_at = time.monotonic()
            yield value
        elif time.monotonic() - reported_at > _LONGEST_SILENCE_S:
            raise Overdue(f"it made no progress for {_LONGEST_SILENCE_S:g} s")
        else:
            yield None
    raise Overdue("it had not finished by the job's time limit")


def _serve(descriptor: int, parent: int, idle_s: float) -> None:
    if sys.platform == "linux":
        # By the kernel, since a thread that watched the parent could not act while native code hangs.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    # When memory runs out, the kernel shall take this process, and not the one with the tracks.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Each layer of Whisper's encoder takes 70 MB or more, and clearing new pages would be a third of its time.
    keep_freed_memory(HUGE_SPARE_BYTES)
    pipe: Connection = Connection(descriptor)
    sending = threading.Lock()

    def report(value: Any, finished: bool = False) -> None:
        with sending:
            pipe.send((finished, value))

    with suppress(EOFError, ConnectionError):
        while pipe.poll(idle_s):
            work, arguments = pipe.recv()
            report(work(report, *arguments), finished=True)
            return_freed_memory()
    os._exit(0)  # At once, or a caller might still take it for usable.
