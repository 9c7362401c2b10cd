"""Running totals for metrics. They live in the database, so any API reports all workers, and deletes change nothing."""

from collections import defaultdict

from sqlalchemy import Connection, Engine, Row, select

from jobs.database import upsert
from jobs.tables import counters

WAIT_BUCKETS = ("0.1", "1", "10", "60", "600", "3600", "21600", "+Inf")


def count_ending(connection: Connection, job: Row) -> None:
    """Call last in a transaction: all jobs share these rows, and their locks."""
    added = {("ended", job.status): 1, ("retries", ""): job.failures}
    if job.error:
        added["failed", job.error["code"]] = 1
    if job.started_at:
        waited = max((job.started_at - job.created_at).total_seconds(), 0)
        added["wait_seconds", ""] = waited
        added["wait_bucket", next(bound for bound in WAIT_BUCKETS if waited <= float(bound))] = 1
    if job.status == "succeeded" and job.edits is None:
        added["audio_seconds", job.options["method"]] = job.duration
        added["work_seconds", job.options["method"]] = (job.finished_at - job.started_at).total_seconds()
    rows = [{"name": name, "label": label, "value": value} for (name, label), value in sorted(added.items())]
    adding = upsert(connection, counters)
    total = {"value": counters.c.value + adding.excluded.value}
    connection.execute(adding.on_conflict_do_update(index_elements=["name", "label"], set_=total), rows)


def totals(engine: Engine) -> defaultdict[str, dict[str, float]]:
    found: defaultdict[str, dict[str, float]] = defaultdict(dict)
    with engine.connect() as connection:
        for name, label, value in connection.execute(select(counters)):
            found[name][label] = value
    return found
