"""Making a job: the files are stored first, then the row is committed."""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select

from dsp.options import Options
from dsp.result import Result
from jobs import accounts, folders, holdings, outbox, queries, storage
from jobs.backend import Backend
from jobs.database import clock, now
from jobs.errors import Refusal, over_quota
from jobs.inputs import InputFile
from jobs.settings import Settings
from jobs.tables import earlier_results, jobs

_EDIT_SPEEDUP = 100  # Over separating, roughly.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewJob:
    owner: str
    inputs: Sequence[InputFile]
    duration: float | None
    options: Options
    batch: str | None = None
    metadata: dict[str, Any] | None = None
    webhook_url: str | None = None
    parent: Row | None = None
    earlier: Result | None = None
    """What an edit starts from, or what a rerun takes its names from."""
    edits: list[dict[str, Any]] | None = None
    idempotency_key: str | None = None
    fingerprint: str | None = None

    @property
    def needs_recogniser(self) -> bool:
        """An edit of a transcribed job has its words already."""
        has_words = self.edits is not None and self.earlier is not None and self.earlier.transcript
        same_language = self.parent is not None and self.parent.options.get("language") == self.options.language
        return self.options.transcribe and not (has_words and same_language)


class _Repeated(Exception):
    """Another request with the same idempotency key got there first."""


def create(backend: Backend, new: NewJob, fill: Callable[[str], None]) -> tuple[str, bool]:
    """`fill` writes the inputs to the storage folder it is given. Returns the job's id, and whether it is new."""
    size = sum(file.size for file in new.inputs)
    while True:
        if new.idempotency_key and (first_id := _first_of_repeats(backend, new)):
            return first_id, False
        job_id = new_id()
        folders.reserve(backend, storage.job_folder(job_id), size)
        try:
            with folders.removed_on_error(backend, storage.job_folder(job_id)):
                fill(storage.input_folder(job_id))
                _copy_earlier_tracks(backend, job_id, new)
                with backend.engine.begin() as connection:
                    _insert(connection, backend.settings, job_id, new, size)
        except _Repeated:
            continue
        log.info("job queued", extra={"job_id": job_id, "owner": new.owner})
        return job_id, True


def check_room(backend: Backend, owner: str, size: int, idempotency_key: str | None) -> None:
    """Refuse before the upload what `create` would refuse after it. A repeat takes no room."""
    stored = accounts.get(backend.engine, owner).stored_bytes
    with backend.engine.connect() as connection:
        if not _with_key(connection, owner, idempotency_key):
            _check_caps(connection, backend.settings, owner, stored + size)


def new_id() -> str:
    """Sorts by time, so the id is also the list's order and its cursor."""
    return queries.id_at(time.time()) + secrets.token_hex(9)


def _copy_earlier_tracks(backend: Backend, job_id: str, new: NewJob) -> None:
    """So that an edit outlives its parent."""
    if new.parent and new.earlier and new.edits is not None:
        source = storage.attempt_folder(new.parent.id, new.parent.attempt)
        names = holdings.earlier_files(new.earlier)
        backend.storage.copy(source, holdings.earlier_folder(job_id), {name: name for name in names})


def _lane(settings: Settings, new: NewJob) -> str:
    if not new.duration or any(file.address for file in new.inputs):
        return "long"
    only_edits = new.edits is not None and not new.needs_recogniser
    return "short" if new.duration / (_EDIT_SPEEDUP if only_edits else 1) <= settings.short_job_seconds else "long"


def _first_of_repeats(backend: Backend, new: NewJob) -> str | None:
    with backend.engine.connect() as connection:
        first = _with_key(connection, new.owner, new.idempotency_key)
    if first and first.fingerprint != new.fingerprint:
        raise Refusal(
            "idempotency_key_reused",
            f"this Idempotency-Key made job {first.id} from other files or options; use a new key",
        )
    return first.id if first else None


def _insert(connection: Connection, settings: Settings, job_id: str, new: NewJob, size: int) -> None:
    stored = accounts.add_stored_bytes(connection, new.owner, size)  # First, since its lock makes the checks exact.
    if _with_key(connection, new.owner, new.idempotency_key):
        raise _Repeated
    _check_caps(connection, settings, new.owner, stored)
    folders.adopt(connection, storage.job_folder(job_id))
    addresses = [file.address for file in new.inputs]
    connection.execute(
        insert(jobs).values(
            id=job_id,
            owner=new.owner,
            upload_id=new.parent.upload_id if new.parent else job_id,
            parent_id=new.parent and new.parent.id,
            edits=new.edits,
            inputs=[file.model_dump() for file in new.inputs],
            addresses=addresses if any(addresses) else None,
            search_text=queries.searchable(
                [*(file.name for file in new.inputs if file.role == "file"), new.batch or ""]
            ),
            duration=new.duration,
            options=new.options.model_dump(mode="json"),
            batch=new.batch,
            metadata=new.metadata or {},
            idempotency_key=new.idempotency_key,
            fingerprint=new.fingerprint,
            lane=_lane(settings, new),
            status="queued",
            due_at=clock(),
            stored_bytes=size,
            created_at=now(),
        )
    )
    if new.earlier:
        connection.execute(insert(earlier_results).values(job_id=job_id, result=new.earlier.model_dump(mode="json")))
    if new.webhook_url:
        outbox.add(connection, job_id, new.webhook_url)


def _with_key(connection: Connection, owner: str, key: str | None) -> Row | None:
    if key is None:
        return None
    return connection.execute(select(jobs.c.id, jobs.c.fingerprint).filter_by(owner=owner, idempotency_key=key)).first()


def _check_caps(connection: Connection, settings: Settings, owner: str, stored: int) -> None:
    queued = connection.execute(
        select(func.count()).where(jobs.c.owner == owner, jobs.c.status == "queued")
    ).scalar_one()
    if queued >= settings.max_queued_jobs:
        raise Refusal("too_many_jobs", f"{queued} of your jobs are waiting, the most allowed; try again later")
    if stored > settings.max_stored_bytes:
        raise over_quota(stored, settings.max_stored_bytes)
