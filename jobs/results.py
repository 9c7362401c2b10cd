"""A result as rows: one for the job, one for each talker, and one for each score."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, Engine, Row, insert, select, update

from dsp.export import text_files
from dsp.people.given import rename_parts
from dsp.result import Part, Result
from dsp.transcript import Transcript
from jobs import queries
from jobs.backend import Backend
from jobs.errors import Refusal, no_such_job, no_such_talker
from jobs.storage import attempt_folder
from jobs.tables import earlier_results, jobs, results, scores, talkers

_TALKER_COLUMNS = ("id", "name", "track", "azimuth_deg", "elevation_deg")


@dataclass(frozen=True)
class ResultFile:
    name: str
    size: int
    rendered: bool = False
    """The stored file has the talkers' old names, so it is made afresh from the rows."""


def add(connection: Connection, job_id: str, result: Result, sizes: Mapping[str, int]) -> None:
    details = result.model_dump(mode="json")
    talker_rows: list[dict[str, Any]] = []
    score_rows: list[dict[str, Any]] = []
    for number, talker in enumerate(details.pop("talkers"), 1):
        numeric = [metric for metric, value in talker["scores"].items() if isinstance(value, float)]
        score_rows += [
            {"talker_number": number, "metric": name, "value": talker["scores"].pop(name)} for name in numeric
        ]
        talker_rows.append({name: talker.pop(name) for name in _TALKER_COLUMNS} | {"number": number, "details": talker})
    listed = [{"name": name, "size": size} for name, size in sizes.items()]
    connection.execute(insert(results).values(job_id=job_id, details=details, files=listed))
    for table, rows in ((talkers, talker_rows), (scores, score_rows)):
        if rows:
            connection.execute(insert(table).values(job_id=job_id), rows)


def require(job: Row) -> None:
    if job.status != "succeeded":
        raise Refusal("no_result", f"the job's status is {job.status}, and only one that has succeeded has a result")


def get(engine: Engine, job_id: str) -> Result:
    with engine.connect() as connection:
        return _result(connection, job_id)


def files(engine: Engine, job_id: str) -> list[ResultFile]:
    with engine.connect() as connection:
        listed = connection.scalar(select(results.c.files).filter_by(job_id=job_id))
    if listed is None:
        raise no_such_job()
    return [ResultFile(**file) for file in listed]


def names_by_track(engine: Engine, job_id: str) -> dict[str, str | None]:
    with engine.connect() as connection:
        return dict(connection.execute(select(talkers.c.track, talkers.c.name).filter_by(job_id=job_id)).all())


def rendered_files(backend: Backend, job: Row, result: Result) -> dict[str, bytes]:
    """The text files as they are for `result`, by name."""
    transcript = None
    if result.transcript:
        (size,) = (file.size for file in files(backend.engine, job.id) if file.name == result.transcript)
        transcript = Transcript.model_validate_json(b"".join(read(backend, job, result.transcript, 0, size)))
    return {name: text.encode() for name, text in text_files(result, transcript).items()}


def read(backend: Backend, job: Row, name: str, start: int, end: int) -> Iterator[bytes]:
    with queries.unless_deleted(backend.engine, job):
        return backend.storage.read(f"{attempt_folder(job.id, job.attempt)}/{name}", start, end)


def name_talkers(backend: Backend, job: Row, names: Mapping[str, str | None]) -> None:
    texts = rendered_files(backend, job, get(backend.engine, job.id))
    listed = [asdict(replace(file, rendered=file.name in texts)) for file in files(backend.engine, job.id)]
    with backend.engine.begin() as connection:
        # Like a delete, this locks the job before its parts, so the two take turns and cannot deadlock.
        if not connection.execute(update(jobs).filter_by(id=job.id).values(progress=jobs.c.progress)).rowcount:
            raise no_such_job()
        for talker, name in names.items():
            details = connection.scalar(select(talkers.c.details).filter_by(job_id=job.id, id=talker))
            if details is None:
                raise no_such_talker(talker)
            parts = [Part.model_validate(part) for part in details.get("parts", [])]
            rename_parts(parts, name)
            changed = {"name_confidence": None, "parts": [part.model_dump(mode="json") for part in parts]}
            named = {"name": name, "details": details | changed}
            connection.execute(update(talkers).filter_by(job_id=job.id, id=talker).values(named))
        connection.execute(update(results).filter_by(job_id=job.id).values(files=listed))


def earlier(engine: Engine, job_id: str) -> Result | None:
    """What an unfinished job was given of its parent's result."""
    with engine.connect() as connection:
        found = connection.scalar(select(earlier_results.c.result).filter_by(job_id=job_id))
    return found and Result.model_validate(found)


def _result(connection: Connection, job_id: str) -> Result:
    score_rows = connection.execute(select(scores).filter_by(job_id=job_id)).all()
    talker_rows = connection.execute(select(talkers).filter_by(job_id=job_id).order_by(talkers.c.number)).all()
    # Read last: if this row is still there, so were the others.
    details = connection.scalar(select(results.c.details).filter_by(job_id=job_id))
    if details is None:
        raise no_such_job()
    found = {row.number: row.details | {name: getattr(row, name) for name in _TALKER_COLUMNS} for row in talker_rows}
    for score in score_rows:
        found[score.talker_number]["scores"][score.metric] = score.value
    return Result.model_validate(details | {"talkers": list(found.values())})
