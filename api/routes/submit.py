"""Making jobs: from an upload, or from another job's."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, BackgroundTasks, Depends, Header, Request, Response
from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from api import documents, forms, problems
from api.context import Owner, OwnJob, Service
from api.documents import Job
from api.forms import JobFields, RerunFields
from api.uploads import Upload
from dsp.catalog import check_method
from dsp.read.precheck import precheck
from jobs import outbox, queries, submission
from jobs.backend import Backend
from jobs.errors import Refusal
from jobs.inputs import InputFile, pipeline_arguments, stored_names
from jobs.scratch import ScratchFolder
from jobs.storage import input_folder
from jobs.submission import NewJob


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


def _body(schema: str, *media_types: str, required: bool) -> dict[str, Any]:
    content = {media_type: {"schema": {"$ref": f"#/components/schemas/{schema}"}} for media_type in media_types}
    return {"requestBody": {"required": required, "content": content}}


# These routes read their bodies themselves: FastAPI would first spool all of an upload to a temporary file.
@router.post("", status_code=202, openapi_extra=_body("Upload", "multipart/form-data", required=True))
async def create_job(
    request: Request,
    response: Response,
    after: BackgroundTasks,
    backend: Service,
    owner: Owner,
    key: IdempotencyKey = None,
) -> Job:
    """Upload a recording. The answer comes once it is safely stored."""
    size = int(request.headers.get("content-length", 0))
    await run_in_threadpool(submission.check_room, backend, owner, size, key)
    scratch = await run_in_threadpool(ScratchFolder, backend.storage.scratch)
    try:
        upload = Upload(scratch.path, backend.settings.limits, hashed=key is not None)
        fields = await upload.receive(request)
        job_id, new = await run_in_threadpool(_from_upload, backend, owner, key, upload, fields, scratch.path)
    finally:
        await run_in_threadpool(scratch.close)
    return await run_in_threadpool(_accepted, backend, owner, job_id, new, response, after)


@router.post(
    "/{id}/rerun",
    status_code=202,
    responses=problems.documented(404),
    openapi_extra=_body("RerunFields", "application/json", required=False),
)
async def rerun_job(
    request: Request,
    response: Response,
    after: BackgroundTasks,
    backend: Service,
    job: OwnJob,
    key: IdempotencyKey = None,
) -> Job:
    """A new job on the same upload. The changes may come as JSON or as form fields."""
    fields = RerunFields.after(job.options, job.metadata, await _changes(request))
    job_id, new = await run_in_threadpool(_from_job, backend, job, key, fields)
    return await run_in_threadpool(_accepted, backend, job.owner, job_id, new, response, after)


async def _changes(request: Request) -> dict[str, Any]:
    body = await request.body()
    if not body or body.lstrip().startswith(b"{"):  # curl -d calls JSON a form.
        return forms.parsed_json(body or b"{}")
    kind = request.headers.get("content-type", "")
    if kind.startswith(("multipart/form-data", "application/x-www-form-urlencoded")):
        async with request.form(max_files=0) as form:
            return forms.merged((name, str(value)) for name, value in form.multi_items())
    if kind.startswith("application/json"):
        return forms.parsed_json(body)
    raise Refusal("unsupported_media_type", "send the changes as a JSON object or as form fields")


def _from_upload(
    backend: Backend, owner: str, key: str | None, upload: Upload, fields: JobFields, folder: Path
) -> tuple[str, bool]:
    arguments = pipeline_arguments(upload.inputs, folder)
    seconds = precheck(options=fields.options, limits=backend.settings.limits, **arguments).seconds
    new = _new_job(backend, owner, upload.inputs, seconds, fields, key, upload.content_digest)
    paths = [folder / name for name in stored_names(upload.inputs)]
    return submission.create(backend, new, lambda target: backend.storage.put(target, paths))


def _from_job(backend: Backend, job: Row, key: str | None, fields: RerunFields) -> tuple[str, bool]:
    source = input_folder(job.id)
    inputs = [InputFile(**file) for file in job.inputs]
    inputs = [file for file in inputs if fields.keep_rttm or file.role != "rttm"]
    names = {name: name for name in stored_names(inputs)}
    if folder := backend.storage.local_folder(source):
        precheck(options=fields.options, limits=backend.settings.limits, **pipeline_arguments(inputs, folder))
    else:  # Not worth a download; the worker reports the rest.
        check_method(fields.options, kind=None, seconds=job.duration, guided=any(f.role == "rttm" for f in inputs))
    new = _new_job(backend, job.owner, inputs, job.duration, fields, key, job.upload_id, upload_id=job.upload_id)
    return submission.create(backend, new, lambda target: backend.storage.copy(source, target, names))


def _new_job(
    backend: Backend,
    owner: str,
    inputs: list[InputFile],
    seconds: float | None,
    fields: JobFields,
    key: str | None,
    content: str,
    upload_id: str | None = None,
) -> NewJob:
    webhook_url = str(fields.webhook_url) if fields.webhook_url else None
    if webhook_url:
        outbox.check_address(backend.settings, webhook_url)
    return NewJob(
        owner=owner,
        inputs=inputs,
        duration=seconds,
        options=fields.options,
        batch=fields.batch,
        metadata=fields.metadata,
        webhook_url=webhook_url,
        upload_id=upload_id,
        idempotency_key=key,
        fingerprint=key and fields.fingerprint(inputs, content),
    )


def _accepted(backend: Backend, owner: str, job_id: str, new: bool, response: Response, after: BackgroundTasks) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    if new:
        after.add_task(backend.queue.announce)  # After the answer, which a frozen broker must not hold up.
    else:
        response.headers["Idempotent-Replayed"] = "true"
    return documents.whole(backend, queries.get(backend.engine, owner, job_id))
