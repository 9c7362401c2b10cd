"""One recording's way to the server and back, picking up whatever an earlier run got done.

The job's idempotency key is a digest of the recording and the request. So the server knows what was sent,
the result folder's receipt knows what came back, and a run keeps no list of its own that could go stale.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from unmingle.batch.discovery import BatchItem
from unmingle.batch.settings import FolderOptions
from unmingle.batch.source import Source, describe
from unmingle.client import Client, JobFailed, JobSummary, Refused, UnmingleError
from unmingle.client.documents import Notice
from unmingle.client.folder import other_sound
from unmingle.client.receipt import Receipt, text_files
from unmingle.client.s3 import Location
from unmingle.client.upload import Transferred

StageCallback = Callable[[str, float], None]
"""Gets a stage's name, and how much of it is done."""

# No fault of the recording's, so the next run tries again.
_SERVER_FAULTS = {"crashed", "worker_lost", "out_of_memory", "storage_full", "storage_error", "internal_error"}
_WORTH_ANOTHER_TRY = _SERVER_FAULTS | {"time_limit", "canceled"}
_EARLIER_RESULT_KEPT = Notice(code="earlier_result", message="the earlier result in its folder was left as it is")


@dataclass(frozen=True)
class BatchRequest:
    """What the user asked for."""

    out: Location
    options: Mapping[Location, FolderOptions]
    labels: Mapping[str, Any] = field(default_factory=dict)
    """`batch`, `metadata` and `webhook_url`."""
    references: Sequence[Location] = ()
    guide: Location | None = None
    guide_folder: Location | None = None
    delete: bool = False
    replace: bool = False


@dataclass
class Outcome:
    item: BatchItem
    state: Literal["separated", "already_done", "failed", "pending"] = "pending"
    job_id: str | None = None
    warnings: list[Notice] = field(default_factory=list)
    error: Notice | None = None
    bad_input: bool = False


class NoService(Exception):
    """The server is gone or refuses us, so the other recordings would fare no better."""


class Submitter:
    """Threads may share one."""

    def __init__(self, client: Client, request: BatchRequest) -> None:
        self._client, self._request = client, request
        self._can_check_names = True

    def process(self, item: BatchItem, progress: StageCallback) -> Outcome:
        outcome = Outcome(item)
        try:
            self._bring_result(outcome, progress)
        except (UnmingleError, OSError) as error:
            code = error.code if isinstance(error, UnmingleError) else "os_error"
            if code in ("webhook_refused", "transcription_unavailable"):
                raise NoService(str(error)) from error
            outcome.state, outcome.bad_input = "failed", _is_bad_input(error)
            outcome.error = Notice(code=code, message=str(error))
            with suppress(OSError):
                if code != "bad_output_folder" and Receipt.of(self._request.out / item.name).job_id:
                    outcome.warnings.append(_EARLIER_RESULT_KEPT)
        return outcome

    def _bring_result(self, outcome: Outcome, progress: StageCallback) -> None:
        def stage(name: str) -> Transferred:
            return lambda done, total: progress(name, done / max(total, 1))

        client, request, item = self._client, self._request, outcome.item
        folder, options, guide = request.out / item.name, request.options[item.folder], self._guide(outcome)
        if options.fault:
            raise UnmingleError("invalid_option", options.fault)
        earlier, receipt = Source.of(folder), Receipt.of(folder)
        extras = [*request.references, *([guide] if guide else [])]
        source = describe(item.group.files, extras, earlier, stage("checking"))
        key, present = self._idempotency_key(item, extras, source), receipt.present(folder)
        done_by = receipt.job_id if (receipt.idempotency_key or "").startswith(key) else None

        if done_by and present == {*receipt.files}:
            outcome.state, outcome.job_id = "already_done", done_by
            if source != earlier:
                source.save(folder)
            outcome.warnings = self._update_names(done_by, folder, receipt)
            self._tidy(done_by)
            return
        if present and not (done_by or request.replace or source.has_sound_of(earlier)):
            raise other_sound(folder)
        # Where the receipt can tell, the download checks again: another run may fill the folder meanwhile.
        replace = request.replace or bool(present and not receipt.recording_sha256)

        job = self._earlier_job(key) or client.submit(
            item.group.files,
            reference=request.references,
            rttm=guide,
            idempotency_key=key,
            progress=stage("uploading"),
            **options.given,
            **request.labels,
        )
        outcome.job_id = job.id
        progress(job.status, job.progress)
        client.wait(job, progress=lambda job: progress(job.stage or job.status, job.progress))
        source.save(folder)
        result = client.download(job, folder, only_missing=True, replace=replace, progress=stage("downloading"))
        self._tidy(job.id)
        outcome.state = "separated"
        outcome.warnings += result.warnings

    def _guide(self, outcome: Outcome) -> Location | None:
        if not self._request.guide_folder:
            return self._request.guide
        if (guide := self._request.guide_folder / f"{outcome.item.name}.rttm").is_file():
            return guide
        outcome.warnings.append(Notice(code="no_guide", message=f"{guide} is missing, so no guide was used"))
        return None

    def _idempotency_key(self, item: BatchItem, extras: Sequence[Location], source: Source) -> str:
        paths = [*item.group.files, *extras]
        files = [(path.name, file.digest) for path, file in zip(paths, source.files, strict=True)]
        roles = (len(item.group.files), len(self._request.references))
        options = self._request.options[item.folder].checked
        labels = {name: value for name, value in self._request.labels.items() if value}
        request = json.dumps([str(item.name), files, roles, options, labels], sort_keys=True)
        return f"submit-{hashlib.sha256(request.encode()).hexdigest()}"

    def _earlier_job(self, key: str) -> JobSummary | None:
        try:
            job = next(self._client.list(idempotency_key=key), None)
        except UnmingleError as error:
            raise NoService(str(error)) from error
        # Each retry's key follows from the job before it, so every run walks the same chain to its end.
        while job and (job.error.code if job.error else job.status) in _WORTH_ANOTHER_TRY:
            job = self._client.rerun(job, idempotency_key=f"{key}-after-{job.id}", **self._request.labels)
        return job

    def _update_names(self, job_id: str, folder: Location, receipt: Receipt) -> list[Notice]:
        """Bring in the names that talkers were given on the server. A whole result needs no server, though."""
        if not (self._can_check_names or self._request.delete):
            return []
        try:
            job = self._client.get(job_id)
        except UnmingleError as error:
            if error.code == "not_found":
                return []
            if self._request.delete:
                raise NoService(str(error)) from error
            self._can_check_names = False
            return [Notice(code="names_unchecked", message=f"finished results were not checked for new names: {error}")]
        if receipt.has_names_of(job):
            return []
        edited = sorted(text_files(job).intersection(receipt.files) - receipt.unedited_texts(folder, job).keys())
        self._client.download(job, folder, only_missing=True)
        kept = f", but not in what you have edited: {', '.join(edited)}" if edited else ""
        return [Notice(code="names_updated", message=f"the talkers' names were updated{kept}")]

    def _tidy(self, job_id: str) -> None:
        try:
            if self._request.delete:
                self._client.delete(job_id)
        except UnmingleError as error:
            if error.code != "not_found":
                raise NoService(str(error)) from error


def _is_bad_input(error: Exception) -> bool:
    if isinstance(error, Refused):
        return error.status in (413, 422)
    if isinstance(error, JobFailed):
        return error.code not in _WORTH_ANOTHER_TRY
    return isinstance(error, UnmingleError) and error.code in ("unreadable_file", "bad_output_folder", "invalid_option")
