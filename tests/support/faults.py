"""Ways to hurt a deployment of our own, for the fault tests and the soak."""

import sqlite3
from contextlib import closing, contextmanager, suppress

import psutil

from tests.support.deployments import Embedded, is_alive
from tests.support.programs import eventually


@contextmanager
def frozen(deployment, processes):
    """Like a paused virtual machine.

    SQLite has one writer, so a process frozen in mid-write stops all others until it wakes. To show more than that,
    the freeze is timed between writes.
    """
    if isinstance(deployment, Embedded):
        with _write_lock(deployment):
            _each(processes, _suspend)
    else:
        _each(processes, _suspend)
    try:
        yield
    finally:
        _each(processes, psutil.Process.resume)


@contextmanager
def stopped(program):
    program.stop()
    try:
        yield
    finally:
        program.start()


@contextmanager
def _write_lock(deployment):
    with closing(sqlite3.connect(deployment.files.parent / "unmingle.db", timeout=60)) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield


def _suspend(process):
    process.suspend()  # Only asks: until one of its threads has stopped, the others may still take a lock.
    eventually(lambda: process.status() == psutil.STATUS_STOPPED or not is_alive(process))


def _each(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            action(process)
