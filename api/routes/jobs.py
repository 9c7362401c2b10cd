"""Reading, naming, canceling and deleting jobs."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from api import documents, problems
from api.context import ID_PATTERN, JobId, Owner, OwnJob, Service
from api.documents import Batch, Job, JobPage
from api.forms import Label, TalkerNames
from dsp.edits.kinds import OneLine
from jobs import accounts, endings, queries, results
from jobs.backend import Backend
from jobs.errors import no_such_batch, no_such_job
from jobs.tables import UNFINISHED, Status

router = APIRouter(prefix="/v1", tags=["jobs"], responses=problems.documented(404))


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("it must lie between the years 1 and 9999") from None


UtcTime = Annotated[datetime, AfterValidator(_in_utc)]
BatchLabel = Annotated[Label, Path()]


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    status: Status | None = None
    batch: Label | None = None
    upload_id: str | None = Field(None, pattern=ID_PATTERN, description="A job and its reruns.")
    idempotency_key: Annotated[str, Field(min_length=1, max_length=255), OneLine] | None = None
    search: Annotated[str, Field(max_length=255), OneLine] | None = Field(
        None, description="A part of the recording's file name or of the batch label, in any letter case."
    )
    created_after: UtcTime | None = Field(None, description="From this date or time on. UTC unless it says otherwise.")
    created_before: UtcTime | None = Field(None, description="Up to this date or time, which is left out.")
    limit: int = Field(50, ge=1, le=500)
    cursor: str | None = Field(None, pattern=ID_PATTERN, description="The last page's `next_cursor`.")


@router.get("/jobs")
def list_jobs(backend: Service, owner: Owner, filters: Annotated[Filters, Query()]) -> JobPage:
    """Your jobs, newest first, without their results."""
    wanted = filters.model_dump(exclude={"limit", "cursor"})
    found = queries.newest(backend.engine, owner, limit=filters.limit + 1, before=filters.cursor, **wanted)
    page = documents.summaries(backend, found[: filters.limit])
    return JobPage(jobs=page, next_cursor=page[-1].id if len(found) > len(page) else None)


@router.get("/jobs/{id}")
async def get_job(
    request: Request,
    backend: Service,
    owner: Owner,
    job_id: JobId,
    wait: Annotated[float, Query(ge=0, le=3600, description="Hold the answer until the job ends, or this long.")] = 0,
) -> Job:
    job = await run_in_threadpool(_current, backend, owner, job_id)
    if wait and job.status in UNFINISHED:
        await request.app.state.waiting.until_ended(job_id, wait)
        await run_in_threadpool(accounts.confirm_caller, backend.engine)
        job = await run_in_threadpool(_current, backend, owner, job_id)
    return job


@router.patch("/jobs/{id}", responses=problems.documented(400, 409, 413))
def name_talkers(backend: Service, job: OwnJob, names: TalkerNames) -> Job:
    """The names reach result.json, the other text files and the archive."""
    results.require(job)
    results.name_talkers(backend, job, {talker: name or None for talker, name in names.talkers.items()})
    return documents.whole(backend, job)


@router.post("/jobs/{id}/cancel")
def cancel_job(backend: Service, owner: Owner, job_id: JobId) -> Job:
    """A job that has already ended is returned as it is."""
    endings.cancel(backend, owner, job_id)
    return _current(backend, owner, job_id)


@router.delete("/jobs/{id}", status_code=204)
def delete_job(backend: Service, owner: Owner, job_id: JobId) -> None:
    """Stop the job if it runs, and remove it with its upload and its results."""
    if not endings.remove(backend, owner, job_id):
        raise no_such_job()


@router.get("/batches/{batch:path}")
def get_batch(backend: Service, owner: Owner, batch: BatchLabel) -> Batch:
    """How many of a batch's jobs are in each state."""
    counts = queries.batch_counts(backend.engine, owner, batch)
    if not any(counts.values()):
        raise no_such_batch()
    return Batch(batch=batch, total=sum(counts.values()), counts=counts)


@router.post("/batches/{batch:path}/cancel")
def cancel_batch(backend: Service, owner: Owner, batch: BatchLabel) -> Batch:
    """Cancel those of its jobs that have not ended."""
    endings.cancel_batch(backend, owner, batch)
    return get_batch(backend, owner, batch)


@router.delete("/batches/{batch:path}", status_code=204)
def delete_batch(backend: Service, owner: Owner, batch: BatchLabel) -> None:
    """Delete all its jobs, in whatever state, with their uploads and results."""
    if not endings.remove_batch(backend, owner, batch):
        raise no_such_batch()


def _current(backend: Backend, owner: str, job_id: str) -> Job:
    return documents.whole(backend, queries.get(backend.engine, owner, job_id))
