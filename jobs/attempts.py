"""A worker's hold on a job: claim, lease, and handing back. `attempt` only rises, and fences off earlier holders."""

import logging
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Engine, Row, and_, select, update

from jobs import endings, folders, presence
from jobs.accounts import add_stored_bytes
from jobs.backend import Backend
from jobs.database import clock, now
from jobs.errors import Fault, LeaseLost, over_quota
from jobs.holdings import fetched_folder
from jobs.inputs import InputFile
from jobs.tables import accounts, jobs

log = logging.getLogger(__name__)

_QUEUED_AGAIN = {"status": "queued", "stage": None, "progress": 0, "started_at": None}


def next_in_turn(
    engine: Engine, *, lane: str | None = None, waited_seconds: float = 0, crashed_here: Collection[str] = ()
) -> str | None:
    """The oldest waiting job of the account that was served longest ago.

    A job that `crashed_here` is left to the workers that are yet to try it, which may have more memory.
    """
    waiting = select(jobs.c.id).where(jobs.c.owner == accounts.c.name, jobs.c.status == "queued")
    if lane:
        waiting = waiting.where(jobs.c.lane == lane)
    if crashed_here:
        waiting = waiting.where(jobs.c.id.not_in(crashed_here) | (jobs.c.failures >= presence.alive(engine)["worker"]))
    oldest = waiting.where(jobs.c.due_at <= clock() - waited_seconds).order_by(jobs.c.id).limit(1).scalar_subquery()
    with engine.connect() as connection:
        turns = connection.scalars(select(oldest).select_from(accounts).order_by(accounts.c.served_at)).all()
    return next(filter(None, turns), None)


def claim(backend: Backend, **among: Any) -> Row | None:
    """`among` is for `next_in_turn`."""
    while job_id := next_in_turn(backend.engine, **among):
        claimed = update(jobs).filter_by(id=job_id, status="queued").where(jobs.c.due_at <= clock())
        lease_end = clock() + backend.settings.lease_seconds
        with backend.engine.begin() as connection:
            job = connection.execute(
                claimed.values(
                    status="running", stage="starting", attempt=jobs.c.attempt + 1, due_at=lease_end, started_at=now()
                ).returning(jobs)
            ).first()
            if job:
                connection.execute(update(accounts).filter_by(name=job.owner).values(served_at=clock()))
                return job
    return None


def renew(backend: Backend, job: Row, stage: str, progress: float) -> None:
    values = {"stage": stage, "progress": progress, "due_at": clock() + backend.settings.lease_seconds}
    with backend.engine.begin() as connection:
        if not connection.execute(update(jobs).where(endings.held(job)).values(values)).rowcount:
            raise LeaseLost


def keep_fetched(backend: Backend, job: Row, inputs: Sequence[InputFile], seconds: float | None) -> Row:
    """Give the job the inputs that this attempt has stored. Safe to repeat when a commit's outcome is unknown."""
    size = sum(file.size for file in inputs) - job.stored_bytes
    values = {"inputs": [file.model_dump() for file in inputs], "addresses": None, "duration": seconds}
    fetched = update(jobs).where(endings.held(job)).values(fetched_in=job.attempt, stored_bytes=job.stored_bytes + size)
    with backend.engine.begin() as connection:
        if kept := connection.execute(select(jobs).filter_by(id=job.id, fetched_in=job.attempt)).first():
            return kept
        folders.adopt(connection, fetched_folder(job.id, job.attempt))
        if not (kept := connection.execute(fetched.values(values).returning(jobs)).first()):
            raise LeaseLost
        if (held := add_stored_bytes(connection, job.owner, size)) > backend.settings.max_stored_bytes:
            raise over_quota(held, backend.settings.max_stored_bytes)
        return kept


def hand_back(backend: Backend, job: Row) -> None:
    """Give the job up through no fault of its own."""
    with backend.engine.begin() as connection:
        connection.execute(update(jobs).where(endings.held(job)).values(due_at=clock(), **_QUEUED_AGAIN))
    log.info("job handed back", extra={"job_id": job.id})
    backend.queue.announce()


def retry(backend: Backend, job: Row, fault: Fault, *, pause_seconds: float = 0) -> None:
    """Count a failure that may not happen again: queue the job anew, or give up after too many."""
    _retry(backend, job, endings.held(job), fault, pause_seconds)


def requeue_expired(backend: Backend) -> None:
    expired = and_(jobs.c.status == "running", jobs.c.due_at < clock())
    with backend.engine.connect() as connection:
        found = connection.execute(select(jobs).where(expired)).all()
    lost = Fault("worker_lost", "the worker stopped answering")
    for job in found:
        _retry(backend, job, and_(endings.held(job), expired), lost, 0)


def _retry(backend: Backend, job: Row, condition: ColumnElement[bool], fault: Fault, pause_seconds: float) -> None:
    failures = job.failures + 1
    if failures >= backend.settings.max_failures:
        message = f"{fault}; gave up after {failures} tries. The upload is kept, so the job can be rerun"
        endings.fail(backend, condition, Fault(fault.code, message))
        return
    again = update(jobs).where(condition).values(failures=failures, due_at=clock() + pause_seconds, **_QUEUED_AGAIN)
    with backend.engine.begin() as connection:
        if not connection.execute(again).rowcount:
            return
    log.warning("job queued again: %s", fault, extra={"job_id": job.id, "code": fault.code})
    backend.queue.announce()
