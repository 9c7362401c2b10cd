"""Reading jobs takes no more work as the history grows. Work is counted in SQLite's steps, which load cannot blur."""

from datetime import UTC, datetime

import pytest
from sqlalchemy import event, insert, select

from jobs import attempts, endings, queries, tables


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_no_call_reads_the_whole_history(backend, add_job):
    first, engine = add_job(batch="old", idempotency_key="key"), backend.engine
    endings.cancel(backend, "local", first)
    calls = {
        "status": lambda: queries.get(engine, "local", first),
        "batch counts": lambda: queries.batch_counts(engine, "local", "old"),
        "waiting": lambda: queries.unfinished_among(engine, [first]),
        "backlog": lambda: queries.backlog(engine),
        "next": lambda: attempts.next_in_turn(engine),
        "next short": lambda: attempts.next_in_turn(engine, lane="short"),
        "leases": lambda: attempts.requeue_expired(backend),
    }
    for equal in [
        {},
        {"status": "canceled"},
        {"batch": "old"},
        {"batch": "new", "status": "canceled"},
        {"upload_id": first},
        {"idempotency_key": "key"},
        {"created_after": datetime(9999, 1, 1, tzinfo=UTC)},
        {"created_after": datetime(2001, 1, 1, tzinfo=UTC)},
        {"created_before": datetime(2001, 1, 1, tzinfo=UTC)},
        {"created_before": datetime(9999, 1, 1, tzinfo=UTC)},
    ]:
        calls[str(equal)] = lambda equal=equal: queries.newest(engine, "local", limit=20, before=None, **equal)
    steps = []
    event.listen(engine, "checkout", lambda connection, *_: connection.set_progress_handler(lambda: steps.append(1), 1))

    def work_after_adding(numbers):
        with engine.begin() as connection:
            row = connection.execute(select(tables.jobs).filter_by(id=first)).one()._asdict()
            row |= {"status": "succeeded", "batch": "new", "idempotency_key": None}
            connection.execute(insert(tables.jobs), [row | {"id": f"f{n:04}", "upload_id": str(n)} for n in numbers])
        counts = {}
        for name, call in calls.items():
            steps.clear()
            call()
            counts[name] = len(steps)
        return counts

    few, many = work_after_adding(range(100)), work_after_adding(range(100, 2000))
    assert all(few.values())
    assert {name: (few[name], many[name]) for name in calls if many[name] > 1.2 * few[name]} == {}
