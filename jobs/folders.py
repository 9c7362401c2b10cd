"""Stored folders that no job owns: those still being filled, and those to be removed.

A folder is listed before its first byte is written, and leaves the list in the transaction that gives it to a job.
So whatever a crash leaves behind is on the list. Nothing is ever removed merely because the database does not know it,
and a wrong or restored database therefore destroys no recording.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, select, update

from jobs.backend import Backend
from jobs.database import clock, keep_room, upsert
from jobs.errors import Fault
from jobs.tables import loose_folders

_SLOWEST_BYTES_PER_SECOND = 200_000

log = logging.getLogger(__name__)


class SweptAway(Fault):
    def __init__(self) -> None:
        super().__init__("storage_error", "storing the files took too long; try again")


def reserve(backend: Backend, folder: str, size: int) -> None:
    """List a folder that is about to get `size` bytes."""
    keep_room(backend.engine)
    due_at = clock() + backend.settings.lease_seconds + size / _SLOWEST_BYTES_PER_SECOND
    with backend.engine.begin() as connection:
        listed = upsert(connection, loose_folders).values(folder=folder, due_at=due_at, condemned=False)
        connection.execute(listed.on_conflict_do_nothing())


@contextmanager
def removed_on_error(backend: Backend, folder: str) -> Iterator[None]:
    """Around filling and adopting a folder. One that was adopted before the error stays."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, SweptAway):
            with backend.engine.begin() as connection:
                condemn(connection, folder)  # We may have written more since.
        remove_if_loose(backend, folder)
        raise


def adopt(connection: Connection, folder: str) -> None:
    if not connection.execute(delete(loose_folders).filter_by(folder=folder, condemned=False)).rowcount:
        raise SweptAway


def condemn(connection: Connection, folder: str) -> None:
    values = {"due_at": clock(), "condemned": True}
    listed = upsert(connection, loose_folders).values(folder=folder, **values)
    connection.execute(listed.on_conflict_do_update(index_elements=["folder"], set_=values))


def remove_if_loose(backend: Backend, folder: str) -> None:
    """Never raises: what cannot be removed now stays on the list for the sweeper."""
    marked = update(loose_folders).filter_by(folder=folder)
    try:
        with backend.engine.begin() as connection:
            retry_at = clock() + backend.settings.lease_seconds
            if not connection.execute(marked.values(condemned=True, due_at=retry_at)).rowcount:
                return
        backend.storage.remove(folder)
        with backend.engine.begin() as connection:
            connection.execute(delete(loose_folders).filter_by(folder=folder))
    except Exception as error:
        log.warning("%s will be removed later: %s", folder, error)


def sweep(backend: Backend, *, due_only: bool = True) -> None:
    listed = select(loose_folders.c.folder)
    with backend.engine.connect() as connection:
        due = connection.scalars(listed.where(loose_folders.c.due_at <= clock()) if due_only else listed).all()
    for folder in due:
        remove_if_loose(backend, folder)
