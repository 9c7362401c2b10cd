"""Which stored folders and files the database refers to."""

from collections.abc import Iterator

from sqlalchemy import Connection, Row, select

from dsp.result import Result
from jobs import storage
from jobs.inputs import by_stored_name, inputs_of
from jobs.tables import earlier_results, jobs, people, results

VOICEPRINT = "voiceprint"


def input_folder(job: Row) -> str:
    return fetched_folder(job.id, job.fetched_in) if job.fetched_in else storage.input_folder(job.id)


def fetched_folder(job_id: str, attempt: int) -> str:
    """Each attempt fetches into its own, so that one that has lost its lease spoils nothing."""
    return f"{storage.input_folder(job_id)}-{attempt}"


def earlier_folder(job_id: str) -> str:
    """Holds the tracks that an edit starts from, until it ends."""
    return f"{storage.job_folder(job_id)}/earlier"


def earlier_files(result: Result) -> list[str]:
    transcript = [result.transcript] if result.transcript else []
    return [*(talker.track for talker in result.talkers), result.output.residual, *transcript]


def person_folder(person_id: str) -> str:
    return f"people/{person_id}"


def stored_files(connection: Connection) -> Iterator[tuple[str, dict[str, int | None]]]:
    """Each folder with its files' sizes by name. A size that the database does not know is None."""
    everything = select(jobs, results.c.files, earlier_results.c.result).outerjoin(results).outerjoin(earlier_results)
    for job in connection.execute(everything.order_by(jobs.c.id).execution_options(yield_per=100)):
        if at_hand := {name: file for name, file in by_stored_name(inputs_of(job)).items() if not file.address}:
            yield input_folder(job), {name: file.size for name, file in at_hand.items()}
        if job.files:  # The size of a rendered file is no longer that of the stored one.
            sizes = {file["name"]: None if file.get("rendered") else file["size"] for file in job.files}
            yield storage.attempt_folder(job.id, job.attempt), sizes
        if job.result and job.edits is not None:
            yield earlier_folder(job.id), dict.fromkeys(earlier_files(Result.model_validate(job.result)))
    for person_id in connection.scalars(select(people.c.id)).all():
        yield person_folder(person_id), {VOICEPRINT: None}
