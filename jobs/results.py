"""A result as rows: one for the job, one for each talker, and one for each score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Engine, Row, insert, select, update

from dsp.export import text_files
from dsp.result import Result
from jobs.errors import Refusal, no_such_job
from jobs.tables import results, scores, talkers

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
        return [
            ResultFile(**file) for file in connection.scalar(select(results.c.files).filter_by(job_id=job_id)) or []
        ]


def rendered_files(result: Result) -> dict[str, bytes]:
    return {name: text.encode() for name, text in text_files(result).items()}


def name_talkers(engine: Engine, job_id: str, names: Mapping[str, str | None]) -> None:
    this_result = update(results).filter_by(job_id=job_id)
    with engine.begin() as connection:
        # Writing first locks the result, so that renames take turns.
        listed = connection.scalar(this_result.values(files=results.c.files).returning(results.c.files))
        if listed is None:
            raise no_such_job()
        for talker, name in names.items():
            if not connection.execute(update(talkers).filter_by(job_id=job_id, id=talker).values(name=name)).rowcount:
                raise Refusal("unknown_talker", f"this job has no talker {talker!r}; ids look like talker-1")
        texts = rendered_files(_result(connection, job_id))
        for file in listed:
            if file["name"] in texts:
                file.update(size=len(texts[file["name"]]), rendered=True)
        connection.execute(this_result.values(files=listed))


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
