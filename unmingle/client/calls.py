"""The service's calls as methods."""

import math
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from typing import Any, Self
from urllib.parse import quote

from unmingle.client.connection import Connection, header_text
from unmingle.client.documents import (
    Batch,
    Device,
    Devices,
    Job,
    JobPage,
    JobSummary,
    OptionValues,
    People,
    Person,
    Result,
    Transcript,
)
from unmingle.client.download import fetch_files
from unmingle.client.errors import JobFailed, UnmingleError, WaitTimeout
from unmingle.client.folder import fill
from unmingle.client.s3 import S3Path, location
from unmingle.client.serialization import json_values
from unmingle.client.upload import Input, Inputs, Transferred, is_url, listed, request_body

Folder = str | os.PathLike[str] | S3Path
JobOrId = JobSummary | str
PersonOrId = Person | str

_DEFAULT_SERVER = "http://127.0.0.1:8000"
# How long the server holds each answer: briefly when someone watches, and otherwise less than proxies allow.
_WATCHED_POLL_S, _QUIET_POLL_S = 1.0, 25.0
_JOB_LABELS = ("batch", "metadata", "webhook_url")


class Client:
    """A connection to an unmingle service. Threads may share one.

    `server` and `key` default to UNMINGLE_SERVER and UNMINGLE_API_KEY. A call that meets a broken connection or a
    busy server is tried `retries` more times. `timeout` is the seconds of silence that count as a broken connection.
    """

    def __init__(
        self, server: str | None = None, key: str | None = None, *, retries: int = 8, timeout: float = 300
    ) -> None:
        server = server or os.environ.get("UNMINGLE_SERVER") or _DEFAULT_SERVER
        key = os.environ.get("UNMINGLE_API_KEY") if key is None else key
        self._connection = Connection(server, key, retries=retries, timeout_s=timeout)
        self._timeout_s = timeout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def separate(self, recording: Inputs, out: Folder, *, replace: bool = False, **fields: Any) -> Result:
        """`submit` with these `fields`, `wait`, and `download` into `out`."""
        return self.download(self.wait(self.submit(recording, **fields)), out, replace=replace)

    def submit(
        self,
        recording: Inputs,
        *,
        reference: Inputs = (),
        rttm: Input | None = None,
        idempotency_key: str | None = None,
        progress: Transferred | None = None,
        **fields: Any,
    ) -> Job:
        """Send one recording: a file, its consecutive parts, or a mono file for each channel.

        Each is a path, a binary file object, or a URL for the service to fetch. `fields` are the options, `batch`,
        `metadata` and `webhook_url`. Retries never make a second job; your own `idempotency_key` extends that to
        later calls.
        """
        if not (files := listed(recording)):
            raise UnmingleError("no_recording", "there is no recording; give at least one file")
        with request_body({"file": files, "reference": reference, "rttm": rttm}, _given(fields), progress) as body:
            return self._new_job("/v1/jobs", idempotency_key, **body)

    def rerun(
        self,
        job: JobOrId,
        *,
        reference: Inputs = (),
        rttm: Input | None = None,
        idempotency_key: str | None = None,
        **changes: Any,
    ) -> Job:
        """A new job on the same upload, with references added or a new guide.

        Options left out stay as they were, and None resets one.
        """
        with request_body({"reference": reference, "rttm": rttm}, changes) as body:
            return self._new_job(f"{_url(job)}/rerun", idempotency_key, **body)

    def edit(
        self,
        job: JobOrId,
        edits: Iterable[Mapping[str, Any]] = (),
        *,
        idempotency_key: str | None = None,
        **changes: Any,
    ) -> Job:
        """A new job from the finished tracks, with `edits` such as `{"merge": ["talker-1", "talker-3"]}`.

        `changes` are the options that need no new separation, such as `transcribe` and `mix`, and the job's labels.
        """
        labels = {name: changes.pop(name) for name in _JOB_LABELS if name in changes}
        body = {"edits": [edits] if isinstance(edits, Mapping) else [*edits], "options": changes} | labels
        return self._new_job(f"{_url(job)}/edits", idempotency_key, json=json_values(body))

    def get(self, job: JobOrId) -> Job:
        return self._connection.ask(Job, "GET", _url(job))

    def wait(
        self, job: JobOrId, *, timeout: float | None = None, progress: Callable[[Job], object] | None = None
    ) -> Job:
        """The job once it has succeeded. Raises `JobFailed` or `WaitTimeout`. `progress` gets it every second."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        poll_s = min(_WATCHED_POLL_S if progress else _QUIET_POLL_S, self._timeout_s / 2)
        while True:
            hold_s = max(min(poll_s, deadline - time.monotonic()), 0)
            current = self._connection.ask(Job, "GET", _url(job), params={"wait": f"{hold_s:.3f}"})
            if progress:
                progress(current)
            if current.ended:
                _result_of(current)
                return current
            if time.monotonic() >= deadline:
                raise WaitTimeout("timeout", f"job {current.id} is still {current.status} after {timeout} s", current)

    def download(
        self,
        job: JobOrId,
        out: Folder,
        *,
        only_missing: bool = False,
        replace: bool = False,
        progress: Transferred | None = None,
    ) -> Result:
        """Put the job's files into the folder or `s3://` prefix `out`, once all of them have arrived.

        They replace an earlier download of the same recording there and, with `replace`, of any. With `only_missing`,
        files that this very job put there are left alone, but for unedited text files with outdated names.
        """
        job = self.get(job)  # Anew, since naming talkers changes the files.
        result = _result_of(job)
        fetch = partial(fetch_files, self._connection, _url(job), progress=progress)
        fill(location(out), job, fetch, only_missing=only_missing, replace=replace)
        return result

    def transcript(self, job: JobOrId) -> Transcript:
        """Who said what, by talker id, in a job that was made with `transcribe`."""
        job = self.get(job)
        if not (result := _result_of(job)).transcript:
            causes = (warning.message for warning in result.warnings if warning.code == "transcription_failed")
            cause = next(causes, "ask for one with edit(job, transcribe=True)")
            raise UnmingleError("no_transcript", f"job {job.id} has no transcript; {cause}")
        return self._connection.ask(Transcript, "GET", f"{_url(job)}/files/{_path_segment(result.transcript)}")

    def name_talkers(self, job: JobOrId, names: Mapping[str, str | None]) -> Job:
        """`names` are by talker id. None takes a name away."""
        return self._connection.ask(Job, "PATCH", _url(job), json={"talkers": dict(names)})

    def cancel(self, job: JobOrId) -> Job:
        """A job that has already ended stays as it is."""
        return self._connection.ask(Job, "POST", f"{_url(job)}/cancel")

    def delete(self, job: JobOrId) -> None:
        """Stop the job, and remove it with all its audio."""
        self._connection.delete(_url(job))

    def batch(self, label: str) -> Batch:
        """How many of the jobs with this label are in each state."""
        return self._connection.ask(Batch, "GET", _batch_url(label))

    def cancel_batch(self, label: str) -> Batch:
        """Jobs that have already ended stay as they are."""
        return self._connection.ask(Batch, "POST", f"{_batch_url(label)}/cancel")

    def delete_batch(self, label: str) -> None:
        """Stop all jobs with this label, and remove them with their audio."""
        self._connection.delete(_batch_url(label))

    def list(
        self,
        *,
        status: str | None = None,
        batch: str | None = None,
        search: str | None = None,
        created_after: date | str | None = None,
        created_before: date | str | None = None,
        idempotency_key: str | None = None,
    ) -> Iterator[JobSummary]:
        """Your jobs, newest first, fetched a page at a time. `search` is any part of a file name or batch label."""
        filters = {"status": status, "batch": batch, "search": search, "idempotency_key": idempotency_key}
        filters |= {"created_after": _time_text(created_after), "created_before": _time_text(created_before)}
        while True:
            page = self._connection.ask(JobPage, "GET", "/v1/jobs", params=_given(filters))
            yield from page.jobs
            if page.next_cursor is None:
                return
            filters["cursor"] = page.next_cursor

    def add_person(self, name: str, sample: Input) -> Person:
        """Keep the voice in a short audio file, so that later jobs give its talker this name."""
        if is_url(sample):
            raise UnmingleError("invalid_argument", "a sample must be a path or a file object, not a URL")
        with request_body({"file": sample}, {"name": name}) as body:
            return self._connection.ask(Person, "POST", "/v1/people", **body)

    def add_person_from(self, job: JobOrId, talker: str, name: str | None = None) -> Person:
        """Keep the voice of one of a job's talkers, by default under the name that the talker has."""
        body = _given({"job_id": _id_of(job), "talker": talker, "name": name})
        return self._connection.ask(Person, "POST", "/v1/people", json=body)

    def people(self) -> Sequence[Person]:
        return self._connection.ask(People, "GET", "/v1/people").people

    def rename_person(self, person: PersonOrId, name: str) -> Person:
        return self._connection.ask(Person, "PATCH", _person_url(person), json={"name": name})

    def delete_person(self, person: PersonOrId) -> None:
        """Remove the person with their voiceprint."""
        self._connection.delete(_person_url(person))

    def devices(self) -> Sequence[Device]:
        """The microphones that the option `device` knows by name."""
        return self._connection.ask(Devices, "GET", "/v1/devices").devices

    def check_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options as the service reads them, without those at their defaults. Raises `Refused` for a bad one."""
        return self._connection.ask(OptionValues, "POST", "/v1/options", json=json_values(options)).model_dump()

    def _new_job(self, path: str, key: str | None, **body: Any) -> Job:
        key = uuid.uuid4().hex if key is None else header_text(key, "idempotency_key")
        return self._connection.ask(Job, "POST", path, headers={"Idempotency-Key": key}, **body)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _time_text(time: date | str | None) -> str | None:
    if isinstance(time, datetime):
        time = time.astimezone()  # In Python a time without a zone is local, and the service would take it for UTC.
    return time.isoformat() if isinstance(time, date) else time


def _id_of(given: JobOrId | PersonOrId) -> str:
    return given if isinstance(given, str) else given.id


def _url(job: JobOrId) -> str:
    return f"/v1/jobs/{_path_segment(_id_of(job))}"


def _batch_url(label: str) -> str:
    return f"/v1/batches/{_path_segment(label)}"


def _person_url(person: PersonOrId) -> str:
    return f"/v1/people/{_path_segment(_id_of(person))}"


def _path_segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E")  # httpx would resolve "..".


def _result_of(job: Job) -> Result:
    if job.result:
        return job.result
    if job.error:
        raise JobFailed(job.error.code, job.error.message, job)
    if job.ended:
        raise JobFailed(job.status, f"job {job.id} was {job.status}", job)
    raise UnmingleError("no_result", f"job {job.id} is still {job.status}; wait for it first")
