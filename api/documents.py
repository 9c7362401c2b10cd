"""The JSON that the API answers with."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Row

from api.downloads import JobFiles
from dsp.options import Options
from dsp.result import Notice, Result
from jobs import endings, workers
from jobs.backend import Backend
from jobs.inputs import InputFile
from jobs.outbox import WebhookStatus
from jobs.settings import Settings
from jobs.tables import Status
from jobs.workers import WaitingFor


class Delivery(BaseModel):
    url: str
    status: WebhookStatus = Field(description="`waiting` for the job to end, then `pending` until it is settled.")
    attempts: int
    last_error: str | None
    delivered_at: datetime | None


class FileLink(BaseModel):
    name: str
    size: int
    url: str
    download_name: str = Field(description="What it is saved as: after the recording, and the talker if it is a track.")


class JobSummary(BaseModel):
    id: str
    status: Status
    progress: float = Field(description="From 0 to 1.")
    stage: str | None = Field(description="What a running job is doing, in a word or two.")
    waiting_for: WaitingFor | None = Field(
        description="For a queued job: its `turn`, a worker's `warm_up`, or any `worker` at all."
    )
    options: Options
    inputs: list[InputFile]
    upload_id: str = Field(description="Shared by a job and its reruns and edits.")
    parent_id: str | None = Field(description="The job that it is a rerun or an edit of.")
    edits: list[dict[str, Any]] | None = Field(description="What it changes in its parent. Null if it separates.")
    duration: float | None = Field(description="The recording's length in seconds.")
    batch: str | None
    metadata: dict[str, Any]
    idempotency_key: str | None
    attempt: int = Field(description="How often a worker has started it.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None = Field(description="When it will be deleted, if the operator has set a retention.")
    error: Notice | None = Field(description="Why it failed.")
    talker_count: int | None
    webhook: Delivery | None


class Job(JobSummary):
    result: Result | None = Field(description="The content of result.json, once the job has succeeded.")
    files: list[FileLink]


class JobPage(BaseModel):
    jobs: list[JobSummary]
    next_cursor: str | None = Field(description="Pass as `cursor` for older jobs. Null on the last page.")


class Batch(BaseModel):
    batch: str
    total: int
    counts: dict[Status, int]


class Account(BaseModel):
    name: str
    keys_required: bool
    webhook_secret: str = Field(description="Verifies this account's webhooks.")
    stored_bytes: int
    max_stored_bytes: int
    max_queued_jobs: int
    max_bytes: int = Field(description="The largest upload.")


class Person(BaseModel):
    id: str
    name: str
    created_at: datetime
    model: str = Field(description="The voice model that made the voiceprint.")
    usable: bool = Field(description="False unless the service runs that very model.")


class AddedPerson(Person):
    warnings: list[Notice] = Field(description="`same_voice`, if this voice is kept under another name too.")


class People(BaseModel):
    people: list[Person]


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def summaries(backend: Backend, found: Sequence[Row]) -> list[JobSummary]:
    waiting_for = _waiting_for(backend, found)
    return [JobSummary(**_fields(backend.settings, job, waiting_for)) for job in found]


def whole(backend: Backend, job: Row) -> Job:
    result, links = None, []
    if job.status == "succeeded":
        files = JobFiles(backend, job)
        result, names, url = files.result, files.download_names, f"/v1/jobs/{job.id}/files/"
        links = [
            FileLink(name=file.name, size=file.size, url=url + file.name, download_name=names[file.name])
            for file in files.listed()
        ]
    return Job(result=result, files=links, **_fields(backend.settings, job, _waiting_for(backend, [job])))


def _waiting_for(backend: Backend, found: Sequence[Row]) -> WaitingFor | None:
    return workers.waiting_for(backend.engine) if any(job.status == "queued" for job in found) else None


def _fields(settings: Settings, job: Row, waiting_for: WaitingFor | None) -> dict[str, Any]:
    webhook = job.webhook_url and {name: getattr(job, f"webhook_{name}") for name in Delivery.model_fields}
    columns = {name: value for name, value in job._asdict().items() if name in JobSummary.model_fields}
    return columns | {
        "expires_at": endings.expires_at(settings, job),
        "webhook": webhook,
        "waiting_for": waiting_for if job.status == "queued" else None,
    }
