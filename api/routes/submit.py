"""Making jobs: from a recording, or from another job."""

from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends, Header, Request, Response
from starlette.concurrency import run_in_threadpool

from api import bodies, documents, new_jobs, problems
from api.context import Owner, OwnJob, Service
from api.documents import Job
from api.forms import EditFields, JobFields, RerunFields
from jobs import queries, submission
from jobs.backend import Backend
from jobs.errors import Refusal


async def _refuse_query(request: Request) -> None:
    """Otherwise ?talkers=2 would make a job without that option."""
    if request.query_params:
        raise Refusal("invalid_option", "options go in the body, as curl -F talkers=2 sends them, not in the address")


router = APIRouter(
    prefix="/v1/jobs",
    tags=["jobs"],
    dependencies=[Depends(_refuse_query)],
    responses=problems.documented(400, 408, 413, 415, 429, 507),
)

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        pattern=r"^[\x20-\x7e]+$",
        description="Makes a retry safe: a repeat returns the first job, and other content under the key is refused.",
    ),
]


@router.post("", status_code=202, openapi_extra=bodies.described(form="Upload", json="JobFields", required=True))
async def create_job(
    request: Request,
    response: Response,
    after: BackgroundTasks,
    backend: Service,
    owner: Owner,
    key: IdempotencyKey = None,
) -> Job:
    """Upload a recording, or name it by `url`. An upload is answered once it is safely stored, a `url` at once."""
    await _check_room(request, backend, owner, key)
    async with bodies.received(request, backend, JobFields.model_fields, hashed=key is not None) as (values, upload):
        if not (bodies.is_multipart(request) or "url" in values):
            raise Refusal(
                "unsupported_media_type",
                "send multipart/form-data, as curl -F file=@meeting.wav does, or JSON with the recording's url",
            )
        made = await run_in_threadpool(new_jobs.from_recording, backend, owner, key, JobFields.given(values), upload)
    return await run_in_threadpool(_accepted, backend, owner, *made, response, after)


@router.post(
    "/{id}/rerun",
    status_code=202,
    responses=problems.documented(404),
    openapi_extra=bodies.described(json="RerunFields", form="RerunUpload", required=False),
)
async def rerun_job(
    request: Request,
    response: Response,
    after: BackgroundTasks,
    backend: Service,
    job: OwnJob,
    key: IdempotencyKey = None,
) -> Job:
    """A new job on the same recording. A form may bring a new guide and more references."""
    await _check_room(request, backend, job.owner, key)
    async with bodies.received(request, backend, RerunFields.model_fields, hashed=key is not None) as (changes, upload):
        made = await run_in_threadpool(new_jobs.from_rerun, backend, job, key, RerunFields.after(job, changes), upload)
    return await run_in_threadpool(_accepted, backend, job.owner, *made, response, after)


@router.post(
    "/{id}/edits",
    status_code=202,
    responses=problems.documented(404, 409),
    openapi_extra=bodies.described(json="EditFields", required=True),
)
async def edit_job(
    request: Request,
    response: Response,
    after: BackgroundTasks,
    backend: Service,
    job: OwnJob,
    key: IdempotencyKey = None,
) -> Job:
    """A new job that corrects, transcribes or mixes this one's tracks without separating again."""
    await _check_room(request, backend, job.owner, key)
    fields = EditFields.after(job, await bodies.values_of(request))
    made = await run_in_threadpool(new_jobs.from_edits, backend, job, key, fields)
    return await run_in_threadpool(_accepted, backend, job.owner, *made, response, after)


async def _check_room(request: Request, backend: Backend, owner: str, key: str | None) -> None:
    await run_in_threadpool(submission.check_room, backend, owner, int(request.headers.get("content-length", 0)), key)


def _accepted(backend: Backend, owner: str, job_id: str, new: bool, response: Response, after: BackgroundTasks) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    if new:
        after.add_task(backend.queue.announce)  # After the answer, which a frozen broker must not hold up.
    else:
        response.headers["Idempotent-Replayed"] = "true"
    return documents.whole(backend, queries.get(backend.engine, owner, job_id))
