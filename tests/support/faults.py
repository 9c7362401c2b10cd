"""Ways to hurt a deployment of our own, for the fault tests and the soak."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from tests.support.deployments import Embedded, is_alive
from tests.support.programs import eventually, unavailable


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
def small_disk(folder, megabytes):
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount).returncode:
        unavailable("mounting a small disk needs root on Linux")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    """Uses up the small disk that holds `folder`, and returns the file that does so."""
    with pytest.raises(OSError, match="No space"), (folder / "ballast").open("ab") as ballast:
        ballast.write(bytes(shutil.disk_usage(folder).total))
    return folder / "ballast"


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
