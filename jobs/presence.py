"""Which workers and sweepers are alive, for readiness and health checks."""

import os
import socket
import time
from collections import Counter
from collections.abc import Collection
from typing import Literal

from sqlalchemy import Engine, delete, func, or_, select

from dsp.errors import InputError
from dsp.models import check_transcription
from jobs.backend import Backend
from jobs.database import clock, upsert
from jobs.tables import processes

Role = Literal["warming", "worker", "sweeper"]  # A worker is warming until it can take jobs.

_HERE = processes.c.host == socket.gethostname()


def report(backend: Backend, role: Role) -> None:
    values = {"role": role, "alive_until": clock() + backend.settings.lease_seconds, "transcribes": _can_transcribe()}
    with backend.engine.begin() as connection:
        alive = upsert(connection, processes).values(host=socket.gethostname(), pid=os.getpid(), **values)
        connection.execute(alive.on_conflict_do_update(index_elements=["host", "pid"], set_=values))


def forget(engine: Engine, pid: int | None = None) -> None:
    """Drop one process of this machine, or all of them, and any that have long been silent."""
    gone = _HERE if pid is None else _HERE & (processes.c.pid == pid)
    with engine.begin() as connection:
        connection.execute(delete(processes).where(or_(gone, processes.c.alive_until < clock())))


def alive(engine: Engine, *, here: bool = False, pids: Collection[int] = ()) -> Counter[str]:
    """How many there are of each role."""
    query = select(processes.c.role).where(processes.c.alive_until > clock())
    if here:
        query = query.where(_HERE)
    if pids:
        query = query.where(processes.c.pid.in_(pids))
    with engine.connect() as connection:
        return Counter(connection.scalars(query))


def is_anyone_alive(engine: Engine) -> bool:
    """Waits for a sign of life, or for the last report to run out: after a crash, the dead still look alive."""

    def latest() -> float | None:
        with engine.connect() as connection:
            return connection.scalar(select(func.max(processes.c.alive_until)).where(processes.c.alive_until > clock()))

    first = last = latest()
    while last and last == first:
        time.sleep(0.2)
        last = latest()
    return bool(last)


def _can_transcribe() -> bool:
    try:
        check_transcription()
    except InputError:
        return False
    return True
