"""How a job ends, which happens once, and how it is deleted."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, delete, select, update

from dsp.errors import CodedError
from dsp.result import Result
from jobs import accounts, counters, folders, holdings, outbox, results, storage
from jobs.backend import Backend
from jobs.database import erase_log, now
from jobs.errors import LeaseLost
from jobs.settings import Settings
from jobs.tables import UNFINISHED, earlier_results, jobs

_JOBS_AT_ONCE = 200

log = logging.getLogger(__name__)


def held(job: Row) -> ColumnElement[bool]:
    """True while the attempt that `job` was read in is still the running one."""
    return and_(jobs.c.id == job.id, jobs.c.attempt == job.attempt, jobs.c.status == "running")


def succeed(backend: Backend, job: Row, result: Result, sizes: Mapping[str, int]) -> None:
    """Publish the attempt's files and result together. Safe to repeat when a commit's outcome is unknown."""
    size = sum(sizes.values())
    with backend.engine.begin() as connection:
        if connection.scalar(select(jobs.c.id).filter_by(id=job.id, attempt=job.attempt, status="succeeded")):
            return
        folders.adopt(connection, storage.attempt_folder(job.id, job.attempt))
        ended = _end(
            connection,
            held(job),
            status="succeeded",
            progress=1,
            duration=result.input.duration,
            talker_count=len(result.talkers),
            stored_bytes=jobs.c.stored_bytes + size,
        )
        if not ended:
            raise LeaseLost
        results.add(connection, job.id, result, sizes)
        accounts.add_stored_bytes(connection, job.owner, size)
        counters.count_ending(connection, ended[0])
    log.info("job succeeded", extra={"job_id": job.id, "attempt": job.attempt})


def fail(backend: Backend, condition: ColumnElement[bool], cause: CodedError) -> None:
    _end_without_result(backend, condition, status="failed", error={"code": cause.code, "message": cause.message})


def cancel(backend: Backend, owner: str, job_id: str) -> None:
    """A job that has already ended stays as it is."""
    _cancel(backend, and_(jobs.c.id == job_id, jobs.c.owner == owner))


def cancel_batch(backend: Backend, owner: str, batch: str) -> None:
    while _cancel(backend, _some(jobs.c.owner == owner, jobs.c.batch == batch, jobs.c.status.in_(UNFINISHED))):
        pass


def remove(backend: Backend, owner: str, job_id: str) -> bool:
    """Delete a job in any state, with all its files. False if there was none."""
    gone = _delete_rows(backend, owner, jobs.c.id == job_id)
    _erase(backend, gone)
    return bool(gone)


def remove_batch(backend: Backend, owner: str, batch: str) -> bool:
    """The sweeper removes the files of all but the first few hundred, which would keep the caller waiting."""
    gone: list[str] = []
    while some := _delete_rows(backend, owner, _some(jobs.c.owner == owner, jobs.c.batch == batch)):
        gone += some
    _erase(backend, gone[:_JOBS_AT_ONCE])
    return bool(gone)


def expires_at(settings: Settings, job: Row) -> datetime | None:
    if settings.retention_days and job.finished_at:
        return job.finished_at + timedelta(days=settings.retention_days)
    return None


def remove_expired(backend: Backend) -> None:
    if not backend.settings.retention_days:
        return
    old = jobs.c.finished_at < now() - timedelta(days=backend.settings.retention_days)
    with backend.engine.connect() as connection:
        found = connection.execute(select(jobs.c.owner, jobs.c.id).where(old).limit(100)).all()
    for owner, job_id in found:
        remove(backend, owner, job_id)


def _some(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Few enough for one short transaction, and locked in one order, so that two such cannot deadlock."""
    return jobs.c.id.in_(
        select(jobs.c.id).where(*conditions).order_by(jobs.c.id).limit(_JOBS_AT_ONCE).with_for_update()
    )


def _cancel(backend: Backend, condition: ColumnElement[bool]) -> int:
    return _end_without_result(backend, and_(condition, jobs.c.status.in_(UNFINISHED)), status="canceled")


def _end(connection: Connection, condition: ColumnElement[bool], **values: Any) -> Sequence[Row]:
    ending = update(jobs).where(condition).values(stage=None, finished_at=now(), **values)
    ended = connection.execute(ending.returning(jobs)).all()
    for job in ended:
        outbox.release(connection, job.id)
        if job.parent_id:
            connection.execute(delete(earlier_results).filter_by(job_id=job.id))
        if job.edits is not None:
            folders.condemn(connection, holdings.earlier_folder(job.id))
    return ended


def _end_without_result(backend: Backend, condition: ColumnElement[bool], **values: Any) -> int:
    with backend.engine.begin() as connection:
        ended = _end(connection, condition, **values)
        for job in ended:
            counters.count_ending(connection, job)
    for job in ended:
        log.info("job %s", job.status, extra={"job_id": job.id, "code": job.error and job.error["code"]})
    return len(ended)


def _delete_rows(backend: Backend, owner: str, condition: ColumnElement[bool]) -> list[str]:
    deleting = delete(jobs).where(jobs.c.owner == owner, condition).returning(jobs.c.id, jobs.c.stored_bytes)
    with backend.engine.begin() as connection:
        if gone := connection.execute(deleting).all():
            accounts.add_stored_bytes(connection, owner, -sum(job.stored_bytes for job in gone))
        for job in gone:
            folders.condemn(connection, storage.job_folder(job.id))
    for job in gone:
        log.info("job deleted", extra={"job_id": job.id})
    return [job.id for job in gone]


def _erase(backend: Backend, job_ids: Sequence[str]) -> None:
    for job_id in job_ids:
        folders.remove_if_loose(backend, storage.job_folder(job_id))
    if job_ids:
        erase_log(backend.engine)
