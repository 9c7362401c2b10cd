"""Reading jobs. Each call but a search is answered from an index, whatever the number of jobs."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import get_args

from sqlalchemy import Engine, Row, func, select

from jobs.errors import no_such_job
from jobs.tables import UNFINISHED, Status, jobs, webhooks

# A job gets its id before its files are stored, and `created_at` after. So ids can narrow a search by date.
_STORING_SECONDS = 24 * 3600

_JOBS = select(
    jobs,
    *(
        webhooks.c[name].label(f"webhook_{name}")
        for name in ("url", "status", "attempts", "last_error", "delivered_at")
    ),
).outerjoin(webhooks)


def get(engine: Engine, owner: str, job_id: str) -> Row:
    """Another's job is as good as none."""
    with engine.connect() as connection:
        job = connection.execute(_JOBS.where(jobs.c.id == job_id)).first()
    if job is None or job.owner != owner:
        raise no_such_job()
    return job


@contextmanager
def unless_deleted(engine: Engine, job: Row) -> Iterator[None]:
    """Around work on a job's files: if the job was deleted meanwhile, that is the cause of any error."""
    try:
        yield
    except Exception:
        get(engine, job.owner, job.id)
        raise


def id_at(timestamp: float) -> str:
    """How ids made at that time begin."""
    return f"{min(max(round(timestamp * 1e6), 0), 16**14 - 1):014x}"


def searchable(texts: Iterable[str]) -> str:
    """The same in any letter case, and whether or not accents are letters of their own, as they are on a Mac."""
    return unicodedata.normalize("NFKC", "\n".join(texts)).casefold()


def newest(
    engine: Engine,
    owner: str,
    *,
    limit: int,
    before: str | None = None,
    search: str | None = None,
    created_after: datetime | None = None,
    created_before: datetime | None = None,
    **equal: str | None,
) -> Sequence[Row]:
    """`before` is a job's id. Times are in UTC."""
    query = _JOBS.where(jobs.c.owner == owner, *(jobs.c[name] == value for name, value in equal.items() if value))
    if before:
        query = query.where(jobs.c.id < before)
    if search:
        query = query.where(jobs.c.search_text.contains(searchable([search]), autoescape=True))
    if created_after:
        query = query.where(
            jobs.c.created_at >= created_after, jobs.c.id >= id_at(created_after.timestamp() - _STORING_SECONDS)
        )
    if created_before:
        query = query.where(jobs.c.created_at < created_before, jobs.c.id < id_at(created_before.timestamp() + 1))
    with engine.connect() as connection:
        return connection.execute(query.order_by(jobs.c.id.desc()).limit(limit)).all()


def batch_counts(engine: Engine, owner: str, batch: str) -> dict[str, int]:
    query = select(jobs.c.status, func.count()).filter_by(owner=owner, batch=batch).group_by(jobs.c.status)
    with engine.connect() as connection:
        return dict.fromkeys(get_args(Status), 0) | dict(connection.execute(query).all())


def unfinished_among(engine: Engine, job_ids: Collection[str]) -> set[str]:
    with engine.connect() as connection:
        found = connection.execute(select(jobs.c.id, jobs.c.status).where(jobs.c.id.in_(job_ids)))
        return {job_id for job_id, status in found if status in UNFINISHED}


def backlog(engine: Engine) -> Sequence[Row]:
    """Unfinished jobs by status and lane: how many, and when the oldest came."""
    query = select(jobs.c.status, jobs.c.lane, func.count().label("size"), func.min(jobs.c.created_at).label("oldest"))
    with engine.connect() as connection:
        return connection.execute(query.where(jobs.c.status.in_(UNFINISHED)).group_by(jobs.c.status, jobs.c.lane)).all()
