"""Working on a few recordings at a time, and stopping promptly."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from queue import Empty, SimpleQueue

from unmingle.batch.discovery import BatchItem
from unmingle.batch.submission import Outcome, StageCallback

# Long enough for a download to clear away its unfinished files.
_TIDYING_S = 1.5


class _Stopped(Exception):
    pass


def outcomes(
    items: Sequence[BatchItem],
    process: Callable[[BatchItem, StageCallback], Outcome],
    parallel: int,
    show: Callable[[int, BatchItem, str, float], None],
) -> Generator[Outcome, None, None]:
    """Each outcome as it comes. `show` gets a slot below `parallel` and its progress. Close this to stop."""
    waiting: SimpleQueue[BatchItem] = SimpleQueue()
    ended: SimpleQueue[Outcome | Exception] = SimpleQueue()
    stop = threading.Event()
    for item in items:
        waiting.put(item)

    def work(slot: int) -> None:
        def progress(stage: str, fraction: float) -> None:
            if stop.is_set():
                raise _Stopped
            show(slot, item, stage, fraction)

        while not stop.is_set():
            try:
                item = waiting.get_nowait()
            except Empty:
                return
            try:
                ended.put(process(item, progress))
            except Exception as error:
                ended.put(error)
                return

    # Daemons rather than an executor, whose threads would hold up Ctrl-C for as long as a server stays silent.
    threads = [threading.Thread(target=work, args=[slot], daemon=True) for slot in range(parallel)]
    try:
        for thread in threads:
            thread.start()
        for _ in items:
            if isinstance(outcome := ended.get(), Exception):
                raise outcome
            yield outcome
    finally:
        stop.set()
        deadline = time.monotonic() + _TIDYING_S
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
