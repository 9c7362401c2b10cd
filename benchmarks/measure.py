"""Time and peak memory of processes, and Markdown tables of them."""

import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
UNMINGLE = str(Path(sys.executable).with_name("unmingle"))
SAMPLE_EVERY_S = 0.02
# Listing a process's children reads the whole process table, which would slow what is being timed.
SAMPLES_PER_LISTING = 25


class Refused(Exception):
    """The product declined the job, as it may for a method's format or length limit."""


@dataclass
class Cost:
    seconds: float = 0.0
    peak_mb: float = 0.0
    cpu_seconds: float = 0.0


@contextmanager
def watching(*pids: int, sampled: bool = True) -> Iterator[Cost]:
    """The block's wall time, and the highest sum of resident memory of these processes and their descendants.

    Processor time is theirs and our own, since we may be their client. Unless `sampled`, memory is read at the end.
    """
    cost, done = Cost(), threading.Event()

    def sample() -> None:
        if not sampled:
            done.wait()
            cost.peak_mb = sum(map(_resident_mb, _family(pids)))
        while not done.is_set():
            family = _family(pids)
            for _ in range(SAMPLES_PER_LISTING):
                cost.peak_mb = max(cost.peak_mb, sum(map(_resident_mb, family)))
                if done.wait(SAMPLE_EVERY_S):
                    break
        cost.cpu_seconds -= time.thread_time()

    sampler = threading.Thread(target=sample)
    cpu_before, start = _cpu_seconds(pids), time.perf_counter()
    sampler.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - start
        done.set()
        sampler.join()
        cost.cpu_seconds += _cpu_seconds(pids) - cpu_before


def run(words: Sequence[object]) -> tuple[Cost, str]:
    """The cost of one whole process, start-up included, and what it printed."""
    command = [str(word) for word in words]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with process, watching(process.pid) as cost:
        output, errors = process.communicate()
    if process.returncode == 2:
        raise Refused(errors.strip().splitlines()[-1])
    if process.returncode:
        raise RuntimeError(f"{shlex.join(command)} failed:\n{errors[-2000:]}")
    return cost, output


def print_head(title: str, columns: Sequence[str], *, note: str = "") -> None:
    print(f"\n### {title}\n")
    if note:
        print(" ".join(note.split()), end="\n\n")
    print_row(columns)
    print_row(["---"] * len(columns))


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def _family(pids: Iterable[int]) -> list[psutil.Process]:
    family = []
    for pid in pids:
        with suppress(psutil.Error):
            family += [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return family


def _cpu_seconds(pids: Iterable[int]) -> float:
    """A process that has ended counts with its parent."""
    total = 0.0
    for process in [psutil.Process(), *_family(pids)]:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def _resident_mb(process: psutil.Process) -> float:
    try:
        return process.memory_info().rss / 1e6
    except psutil.Error:
        return 0.0
