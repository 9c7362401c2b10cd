"""The three ways to a job: a recording, a rerun and edits. Each returns the job's id, and whether it is new."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from api.forms import EditFields, JobFields, Labels, RerunFields
from api.uploads import Upload
from dsp.catalog import check_method
from dsp.edits import check_edits
from dsp.errors import InputError
from dsp.names import quoted
from dsp.options import Options
from dsp.read.precheck import precheck
from dsp.result import Part, Result, Talker
from jobs import holdings, outbox, queries, results, submission, urls, workers
from jobs.backend import Backend
from jobs.errors import Refusal
from jobs.inputs import InputFile, by_stored_name, check_counts, inputs_of, pipeline_arguments, stored_names
from jobs.submission import NewJob


def from_recording(
    backend: Backend, owner: str, key: str | None, fields: JobFields, upload: Upload
) -> tuple[str, bool]:
    inputs, seconds = [*upload.inputs, *fields.addressed()], None
    if not any(file.role == "file" for file in inputs):
        raise InputError(
            "no_recording", "the recording is missing; send it as file, as in -F file=@meeting.wav, or url"
        )
    if fields.url and any(file.role == "file" for file in upload.inputs):
        raise InputError("invalid_option", "the recording is given both as file and as url; give one of the two")
    if any(file.address for file in inputs):
        _check_unseen(backend, owner, inputs, fields.options, seconds)
    else:
        arguments = pipeline_arguments(inputs, upload.folder)
        seconds = precheck(options=fields.options, limits=backend.settings.limits, **arguments).seconds
    paths = [upload.folder / name for name in stored_names(upload.inputs)]
    new = _new_job(backend, owner, key, fields, upload.content_digest, inputs, fields.options, duration=seconds)
    return submission.create(backend, new, lambda target: backend.storage.put(target, paths))


def from_rerun(backend: Backend, job: Row, key: str | None, fields: RerunFields, upload: Upload) -> tuple[str, bool]:
    added = [*upload.inputs, *fields.addressed()]
    kept = _kept_inputs(job, fields, added)
    inputs = [*kept.values(), *added]
    _check_unseen(backend, job.owner, inputs, fields.options, job.duration)
    names = stored_names(inputs)

    def fill(target: str) -> None:
        stored = {old: new for (old, file), new in zip(kept.items(), names, strict=False) if not file.address}
        backend.storage.copy(holdings.input_folder(job), target, stored)
        # Numbers only rise, so from the last to the first no file lands on another.
        renames = reversed(list(zip(stored_names(upload.inputs), names[len(kept) :], strict=False)))
        backend.storage.put(target, [(upload.folder / old).rename(upload.folder / new) for old, new in renames])
        # Files that are not at hand are not worth a download; the worker reports what is wrong with them.
        if (folder := backend.storage.local_folder(target)) and not any(file.address for file in inputs):
            precheck(options=fields.options, limits=backend.settings.limits, **pipeline_arguments(inputs, folder))

    with queries.unless_deleted(backend.engine, job):
        content = job.upload_id + (upload.content_digest if upload.inputs else "")
        earlier = _with_given_names(backend, job, same_guide="rttm-1" in kept)
        rest = {"duration": job.duration, "parent": job, "earlier": earlier}
        new = _new_job(backend, job.owner, key, fields, content, inputs, fields.options, **rest)
        return submission.create(backend, new, fill)


def from_edits(backend: Backend, job: Row, key: str | None, fields: EditFields) -> tuple[str, bool]:
    results.require(job)
    earlier, inputs = results.get(backend.engine, job.id), inputs_of(job)
    check_edits(earlier, fields.edits)
    edits = [edit.model_dump(mode="json") for edit in fields.edits]
    rest = {"duration": job.duration, "parent": job, "earlier": earlier, "edits": edits}
    options = Options.parse(job.options | fields.options.model_dump())
    new = _new_job(backend, job.owner, key, fields, job.id, inputs, options, **rest)
    names = {name: name for name in stored_names(inputs)}
    with queries.unless_deleted(backend.engine, job):
        return submission.create(backend, new, lambda to: backend.storage.copy(holdings.input_folder(job), to, names))


def _check_unseen(
    backend: Backend, owner: str, inputs: Sequence[InputFile], options: Options, seconds: float | None
) -> None:
    """What can be told without the files."""
    check_counts(inputs, backend.settings.limits)
    check_method(options, kind=None, seconds=seconds, guided=any(file.role == "rttm" for file in inputs))
    for address in filter(None, (file.address for file in inputs)):
        urls.check(backend, owner, address)


def _kept_inputs(job: Row, fields: RerunFields, added: Sequence[InputFile]) -> dict[str, InputFile]:
    """By the names that they are stored under."""
    if any(file.role == "file" for file in added):
        raise InputError("invalid_option", "a rerun keeps its recording; send another one to /v1/jobs")
    before = by_stored_name(inputs_of(job))
    for name in {*fields.drop_references} - {file.name for file in before.values() if file.role == "reference"}:
        raise Refusal(
            "invalid_option", f"drop_references names {quoted(name)}, which is not among the job's references"
        )
    keeps_guide = fields.keep_rttm and not any(file.role == "rttm" for file in added)
    return {
        name: file
        for name, file in before.items()
        if {"file": True, "rttm": keeps_guide, "reference": file.name not in fields.drop_references}[file.role]
    }


def _with_given_names(backend: Backend, job: Row, *, same_guide: bool) -> Result | None:
    """The result whose names a rerun keeps. A job that has none passes on those of the upload's latest."""
    if job.status != "succeeded":
        latest = queries.newest(backend.engine, job.owner, limit=1, upload_id=job.upload_id, status="succeeded")
        return _with_given_names(backend, latest[0], same_guide=False) if latest else None
    result, guide = results.get(backend.engine, job.id), b""
    for name, file in by_stored_name(inputs_of(job)).items():
        if file.role == "rttm" and not same_guide:
            guide = b"".join(backend.storage.read(f"{holdings.input_folder(job)}/{name}", 0, file.size))
    named: list[Talker | Part] = [*result.talkers, *(part for talker in result.talkers for part in talker.parts)]
    for one in named:  # A guide's labels were not given by hand, and must not outrank the next guide's.
        if one.name and re.search(rb"\s%b(\s|$)" % re.escape(one.name.encode()), guide):
            one.name = None
    return result if any(one.name for one in named) else None


def _new_job(
    backend: Backend,
    owner: str,
    key: str | None,
    fields: Labels,
    content: str,
    inputs: Sequence[InputFile],
    options: Options,
    **rest: Any,
) -> NewJob:
    webhook_url = str(fields.webhook_url) if fields.webhook_url else None
    if webhook_url:
        outbox.check_address(backend.settings, webhook_url)
    new = NewJob(
        owner=owner,
        inputs=inputs,
        options=options,
        batch=fields.batch,
        metadata=fields.metadata,
        webhook_url=webhook_url,
        idempotency_key=key,
        fingerprint=key and fields.fingerprint(inputs, content),
        **rest,
    )
    if new.needs_recogniser:
        workers.require_transcription(backend.engine)
    return new
