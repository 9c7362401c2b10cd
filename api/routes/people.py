"""People whose voices are kept, so that later jobs name them."""

from pathlib import PurePosixPath

from fastapi import APIRouter, Request, Response
from sqlalchemy import Row
from starlette.concurrency import run_in_threadpool

from api import bodies, problems
from api.context import Owner, PersonId, Service
from api.documents import AddedPerson, People, Person
from api.forms import NewPerson, PersonName
from api.uploads import Upload
from dsp.describe.voice import voice_model
from dsp.errors import InputError
from dsp.limits import Limits
from dsp.people import Person as KnownPerson
from dsp.people import Voiceprint, same_voice_warnings, voiceprint_of_sample, voiceprint_of_talker
from jobs import people, queries, results
from jobs.backend import Backend
from jobs.errors import no_such_talker
from jobs.inputs import stored_names
from jobs.storage import attempt_folder

_ONE_SAMPLE = Limits(max_bytes=2**28, max_parts=1, max_references=0)  # It is outside the quota.

router = APIRouter(prefix="/v1/people", tags=["people"], responses=problems.documented(404))


@router.get("")
def list_people(backend: Service, owner: Owner) -> People:
    return People(people=[_document(person) for person in people.listed(backend.engine, owner)])


@router.post(
    "",
    status_code=201,
    responses=problems.documented(400, 408, 409, 413, 415, 507),
    openapi_extra=bodies.described(form="VoiceSample", json="NewPerson", required=True),
)
async def add_person(request: Request, response: Response, backend: Service, owner: Owner) -> AddedPerson:
    """Keep a voice, from a short sample of it or from a talker of a result. The sample itself is not kept."""
    async with bodies.received(request, backend, NewPerson.model_fields, limits=_ONE_SAMPLE) as (values, upload):
        person = await run_in_threadpool(_add, backend, owner, NewPerson.given(values), upload)
    response.headers["Location"] = f"/v1/people/{person.id}"
    return person


@router.get("/{id}")
def get_person(backend: Service, owner: Owner, person_id: PersonId) -> Person:
    return _document(people.get(backend.engine, owner, person_id))


@router.patch("/{id}", responses=problems.documented(400, 409, 413))
def rename_person(backend: Service, owner: Owner, person_id: PersonId, change: PersonName) -> Person:
    """Results that exist keep the old name."""
    return _document(people.rename(backend.engine, owner, person_id, change.name))


@router.delete("/{id}", status_code=204)
def delete_person(backend: Service, owner: Owner, person_id: PersonId) -> None:
    """Remove the name and the voiceprint."""
    people.remove(backend, owner, person_id)


def _add(backend: Backend, owner: str, fields: NewPerson, upload: Upload) -> AddedPerson:
    if fields.job_id and fields.talker and not upload.inputs:
        name, voiceprint = _from_talker(
            backend, queries.get(backend.engine, owner, fields.job_id), fields.talker, upload
        )
    elif stored_names(upload.inputs) == ["file-1"] and not (fields.job_id or fields.talker):
        sample = upload.inputs[0].name
        name, voiceprint = PurePosixPath(sample).stem, voiceprint_of_sample(upload.folder / "file-1", name=sample)
    else:
        raise InputError(
            "invalid_option", "send one sample as file, as in -F file=@Anna.wav, or else job_id and talker"
        )
    if not (name := fields.name or NewPerson.given({"name": name}).name or ""):
        raise InputError("invalid_option", "name is missing; say what this person is to be called")
    kept = [(one.id, one.name, one.model) for one in people.listed(backend.engine, owner)]
    others = people.with_voiceprints(backend.storage, kept, upload.folder)
    warnings = same_voice_warnings(name, [*others, KnownPerson(name, voiceprint)])
    return AddedPerson(**dict(_document(people.add(backend, owner, name, voiceprint))), warnings=warnings)


def _from_talker(backend: Backend, job: Row, talker_id: str, upload: Upload) -> tuple[str, Voiceprint]:
    results.require(job)
    result = results.get(backend.engine, job.id)
    if not (talker := next((talker for talker in result.talkers if talker.id == talker_id), None)):
        raise no_such_talker(talker_id)
    with queries.unless_deleted(backend.engine, job):
        folder = backend.storage.fetch(attempt_folder(job.id, job.attempt), [talker.track], upload.folder / "tracks")
        return talker.name or "", voiceprint_of_talker(folder / talker.track, result, talker_id)


def _document(person: Row) -> Person:
    model = voice_model()
    usable = model is not None and model.name == person.model
    return Person(id=person.id, name=person.name, created_at=person.created_at, model=person.model, usable=usable)
