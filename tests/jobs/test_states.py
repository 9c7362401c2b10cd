"""A job's life in the database, on SQLite and on PostgreSQL."""

import contextlib
import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from dsp.result import Input, PlacedSegment, Result, Scores, Talker
from jobs import accounts, attempts, counters, endings, folders, holdings, outbox, queries, results, storage, tables
from jobs.database import now
from jobs.errors import Fault, LeaseLost, Refusal
from jobs.inputs import InputFile

RESULT = Result(
    method="spatial",
    input=Input(format="ambix", format_from="option", channels=4, sample_rate=16000, duration=100),
    talkers=[
        Talker(
            id=f"talker-{number}",
            track=f"talker-{number}.wav",
            azimuth_deg=number / 3,
            elevation_deg=None,
            segments=[PlacedSegment(start=number, end=number + 0.1)],
            scores=Scores(reference="anna.wav", sdr_db=number / 7, reasons={"stoi": "too short"}),
        )
        for number in range(1, 12)
    ],
)


def finish(backend, job):
    folder = storage.attempt_folder(job.id, job.attempt)
    track = backend.storage.scratch / f"{job.id}-{job.attempt}.wav"
    track.write_bytes(b"track")
    folders.reserve(backend, folder, 5)
    with contextlib.suppress(LeaseLost), folders.removed_on_error(backend, folder):
        backend.storage.put(folder, [track])
        endings.succeed(backend, job, RESULT, {track.name: 5})
        return True
    return False


def pass_time(backend, table=tables.jobs):
    with backend.engine.begin() as connection:
        connection.execute(update(table).values(due_at=table.c.due_at - 3600))


def with_settings(backend, **changes):
    return dataclasses.replace(backend, settings=backend.settings.model_copy(update=changes))


def read(backend, job_id):
    return queries.get(backend.engine, "local", job_id)


def on_disk(backend):
    return sorted(
        str(path.relative_to(backend.storage.root / "jobs")) for path in backend.storage.root.glob("jobs/*/*")
    )


def together(*calls):
    start = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (start.wait(), call())[1], calls))


def test_a_result_comes_back_from_its_rows_unchanged(backend, add_job):
    job_id = add_job()
    assert finish(backend, attempts.claim(backend))
    assert results.get(backend.engine, job_id) == RESULT
    with backend.engine.connect() as connection:
        assert (
            connection.scalar(select(func.max(tables.scores.c.value)).where(tables.scores.c.metric == "sdr_db"))
            == 11 / 7
        )


def test_racing_workers_claim_each_job_once(backend, add_job):
    job_ids = [add_job() for _ in range(12)]
    claims = together(*[lambda: [job.id for job in iter(lambda: attempts.claim(backend), None)]] * 4)
    assert sorted(job_id for claimed in claims for job_id in claimed) == job_ids


def test_keys_take_turns(backend, add_job):
    for name in ("anna", "ben"):
        accounts.create_key(backend.engine, name)
    anna, ben = [add_job("anna") for _ in range(4)], [add_job("ben") for _ in range(2)]
    order = [job.id for job in iter(lambda: attempts.claim(backend), None)]
    assert [set(order[:2]), set(order[2:4]), order[4:]] == [{anna[0], ben[0]}, {anna[1], ben[1]}, anna[2:]]


def test_the_short_lane_takes_only_jobs_known_to_be_short(backend, add_job):
    _, _, short = add_job(duration=3600), add_job(duration=None), add_job(duration=10)
    assert [job.id for job in iter(lambda: attempts.claim(backend, lane="short"), None)] == [short]


def test_an_attempt_that_lost_its_lease_can_change_nothing(backend, add_job):
    job_id = add_job()
    first = attempts.claim(backend)
    attempts.requeue_expired(backend)
    assert attempts.claim(backend) is None
    pass_time(backend)
    attempts.requeue_expired(backend)
    second = attempts.claim(backend)

    with pytest.raises(LeaseLost):
        attempts.renew(backend, first, "separating", 0.5)
    assert not finish(backend, first)
    attempts.hand_back(backend, first)
    attempts.retry(backend, first, Fault("crashed", "it died"))
    endings.fail(backend, endings.held(first), Fault("silly", "too late"))
    assert (read(backend, job_id).status, read(backend, job_id).failures) == ("running", 1)
    assert finish(backend, second)
    assert on_disk(backend) == [f"{job_id}/attempt-2", f"{job_id}/input"]


def test_publishing_twice_counts_once_and_keeps_the_files(backend, add_job):
    job_id = add_job()
    job = attempts.claim(backend)
    assert finish(backend, job)
    endings.succeed(backend, job, RESULT, {"a.wav": 5})
    assert counters.totals(backend.engine)["ended"] == {"succeeded": 1}
    assert f"{job_id}/attempt-1" in on_disk(backend)


def test_handing_back_is_free_and_failures_run_out(backend, add_job):
    job_id = add_job()
    for _ in range(5):
        attempts.hand_back(backend, attempts.claim(backend))
    while job := attempts.claim(backend):
        attempts.retry(backend, job, Fault("crashed", "it died"))
    job = read(backend, job_id)
    assert (job.status, job.attempt, job.error["code"]) == ("failed", 8, "crashed")


def test_a_paused_retry_waits(backend, add_job):
    add_job()
    attempts.retry(backend, attempts.claim(backend), Fault("storage_full", "full"), pause_seconds=60)
    assert attempts.claim(backend) is None
    pass_time(backend)
    assert attempts.claim(backend).attempt == 2


def test_cancel_racing_completion_has_one_winner(backend, add_job):
    for _ in range(10):
        add_job(webhook_url="https://receiver.invalid/")
        job = attempts.claim(backend)
        won, _ = together(
            lambda job=job: finish(backend, job), lambda job=job: endings.cancel(backend, "local", job.id)
        )
        assert read(backend, job.id).status == ("succeeded" if won else "canceled")
        assert (f"{job.id}/attempt-1" in on_disk(backend)) == won
    assert sum(counters.totals(backend.engine)["ended"].values()) == outbox.pending(backend.engine) == 10


@pytest.mark.parametrize("order", ["together", "delete first"])
def test_delete_racing_completion_leaves_nothing(backend, add_job, order):
    for _ in range(10):
        add_job()
        job = attempts.claim(backend)

        def complete(job=job):
            with contextlib.suppress(FileNotFoundError):  # The worker's attempt ends on this.
                finish(backend, job)

        calls = [lambda job=job: endings.remove(backend, "local", job.id), complete]
        together(*calls) if order == "together" else [call() for call in calls]
    assert list(backend.storage.root.glob("jobs/*")) == []
    assert accounts.get(backend.engine, "local").stored_bytes == 0
    with backend.engine.connect() as connection:
        for table in (tables.jobs, tables.results, tables.talkers, tables.scores):
            assert connection.scalar(select(func.count()).select_from(table)) == 0


def test_racing_requests_with_one_idempotency_key_make_one_job(backend, add_job):
    (job_id,) = set(together(*[lambda: add_job(idempotency_key="k", fingerprint="same")] * 6))
    assert on_disk(backend) == [f"{job_id}/input"]
    assert accounts.get(backend.engine, "local").stored_bytes == 5


def test_racing_requests_cannot_pass_a_cap(backend, add_job):
    def add():
        with contextlib.suppress(Refusal):
            return add_job(backend=with_settings(backend, max_queued_jobs=2))

    assert len(set(together(*[add] * 6)) - {None}) == len(on_disk(backend)) == 2


def test_the_sweeper_removes_what_a_crash_left_and_nothing_else(backend, add_job):
    job_id = add_job()
    for folder in ("jobs/crashed", "jobs/unknown"):
        (backend.storage.root / folder / "input").mkdir(parents=True)
    folders.reserve(backend, "jobs/crashed", 5)
    folders.sweep(backend)
    assert "crashed/input" in on_disk(backend)
    pass_time(backend, tables.loose_folders)
    folders.sweep(backend)
    assert on_disk(backend) == [f"{job_id}/input", "unknown/input"]
    with pytest.raises(folders.SweptAway), backend.engine.begin() as connection:
        folders.adopt(connection, "jobs/crashed")


def test_only_a_retention_removes_old_jobs(backend, add_job):
    old, recent, unfinished = add_job(), add_job(), add_job()
    for job_id in (old, recent):
        endings.cancel(backend, "local", job_id)
    with backend.engine.begin() as connection:
        connection.execute(update(tables.jobs).values(created_at=now() - timedelta(days=9)))
        connection.execute(update(tables.jobs).filter_by(id=old).values(finished_at=now() - timedelta(days=8)))
    endings.remove_expired(backend)
    assert len(on_disk(backend)) == 3
    assert endings.expires_at(backend.settings, read(backend, recent)) is None

    weekly = with_settings(backend, retention_days=7)
    endings.remove_expired(weekly)
    assert on_disk(backend) == [f"{recent}/input", f"{unfinished}/input"]
    job = read(backend, recent)
    assert endings.expires_at(weekly.settings, job) == job.finished_at + timedelta(days=7)


def test_a_webhook_is_due_when_its_job_ends_and_until_it_is_settled(backend, add_job):
    job_id = add_job(webhook_url="https://receiver.invalid/")
    assert outbox.take_due(backend.engine, "local") is None
    endings.cancel(backend, "local", job_id)
    assert outbox.take_due(backend.engine, "another") is None
    assert outbox.take_due(backend.engine, "local").id == job_id
    assert outbox.take_due(backend.engine, "local") is None  # Its sender has it, and now dies.
    for _ in range(outbox.MOST_TRIES - 1):
        for _ in range(10):
            pass_time(backend, tables.webhooks)
        job = outbox.take_due(backend.engine, "local")
        outbox.record(backend.engine, backend.settings, job, "the receiver answered 500")
        assert outbox.take_due(backend.engine, "local") is None
    assert (read(backend, job_id).webhook_status, outbox.pending(backend.engine)) == ("failed", 0)


def test_a_batch_is_canceled_and_deleted_in_parts_and_only_for_its_owner(backend, add_job, monkeypatch):
    monkeypatch.setattr(endings, "_JOBS_AT_ONCE", 2)
    accounts.create_key(backend.engine, "other")
    for _ in range(6):
        add_job(batch="monday", webhook_url="https://receiver.invalid")
    assert finish(backend, attempts.claim(backend))
    running, spared = attempts.claim(backend), [add_job(batch="tuesday"), add_job("other", batch="monday")]

    together(*[lambda: endings.cancel_batch(backend, "local", "monday")] * 2)
    counts = queries.batch_counts(backend.engine, "local", "monday")
    assert (counts["succeeded"], counts["canceled"], counters.totals(backend.engine)["ended"]["canceled"]) == (1, 5, 5)
    assert outbox.pending(backend.engine) == 6
    assert not finish(backend, running)

    assert any(together(*[lambda: endings.remove_batch(backend, "local", "monday")] * 2))
    folders.sweep(backend)
    assert on_disk(backend) == [f"{job_id}/input" for job_id in spared]
    assert accounts.get(backend.engine, "local").stored_bytes == 5


def test_fetched_inputs_count_once_and_only_within_the_quota_and_the_lease(backend, add_job):
    def keep(backend, job, size):
        folders.reserve(backend, holdings.fetched_folder(job.id, job.attempt), size)
        return attempts.keep_fetched(backend, job, [InputFile(role="file", name="a.wav", size=size)], 7)

    add_job()
    stale = attempts.claim(backend)
    attempts.hand_back(backend, stale)
    job = attempts.claim(backend)
    with pytest.raises(LeaseLost):
        keep(backend, stale, 50)
    with pytest.raises(Refusal, match="would hold 50 bytes"):
        keep(with_settings(backend, max_stored_bytes=49), job, 50)
    for _ in range(2):
        assert holdings.input_folder(keep(backend, job, 50)).endswith("input-2")
    assert accounts.get(backend.engine, "local").stored_bytes == read(backend, job.id).stored_bytes == 50
