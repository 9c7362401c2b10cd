"""Backups, from and into SQLite and PostgreSQL."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import insert, select

from jobs import accounts, attempts, endings, folders, grants, holdings, presence, queries, results, schema, tables
from jobs.backend import Backend
from jobs.backup import layout
from jobs.backup.restoring import restore
from jobs.backup.saving import back_up
from jobs.database import now
from jobs.errors import Fault, Refusal
from jobs.settings import Settings
from tests.jobs.test_states import RESULT, finish, pass_time, with_settings


@pytest.fixture
def fresh(tmp_path):
    """An embedded service that has never started."""
    backend = Backend.open(Settings(data_dir=tmp_path / "fresh"))
    yield backend
    backend.engine.dispose()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backup"


def rows(backend):
    with backend.engine.connect() as connection:
        return {
            table.name: sorted(map(tuple, connection.execute(select(table))), key=repr) for table in layout.EVERY_ROW
        }


def files(root):
    paths = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root): path.read_bytes() for path in paths}


def store(backend, folder, **contents):
    for name, content in contents.items():
        (backend.storage.scratch / name).write_bytes(content)
    backend.storage.put(folder, [backend.storage.scratch / name for name in contents])


def before_first_file(monkeypatch, backend, action):
    """Runs `action` once the rows have been copied."""
    fetch, pending = backend.storage.fetch, [action]
    monkeypatch.setattr(backend.storage, "fetch", lambda *what: (pending and pending.pop()(), fetch(*what))[1])


def test_every_table_and_file_comes_back_through_the_other_kind_of_database(backend, add_job, fresh, folder, tmp_path):
    accounts.create_key(backend.engine, "anna")
    add_job(webhook_url="https://receiver.invalid/", metadata={"room": "Büro"})
    finish(backend, attempts.claim(backend))
    waiting = add_job("anna")
    store(backend, holdings.person_folder("p"), voiceprint=b"voice")
    with backend.engine.begin() as connection:
        connection.execute(insert(tables.people).values(id="p", owner="anna", name="Ben", model="m", created_at=now()))
        connection.execute(insert(tables.earlier_results).values(job_id=waiting, result=RESULT.model_dump(mode="json")))
    before = rows(backend), files(backend.storage.root)
    assert all(before[0].values()), "this test should fill every table"

    assert back_up(backend, folder) == restore(fresh, folder, replace=False) == layout.Contents(2, 1, 20, [])
    assert (rows(fresh), files(fresh.storage.root)) == before

    back_up(fresh, tmp_path / "second")
    endings.remove(backend, "anna", waiting)
    finish(backend, add_job() and attempts.claim(backend))
    restore(backend, tmp_path / "second", replace=True)
    assert (rows(backend), files(backend.storage.root)) == before


def test_a_job_deleted_during_the_backup_is_left_out_whole(backend, add_job, fresh, folder, monkeypatch):
    deleted, kept = add_job(), add_job()
    finish(backend, attempts.claim(backend))
    before_first_file(monkeypatch, backend, lambda: endings.remove(backend, "local", deleted))
    assert back_up(backend, folder) == layout.Contents(1, 0, 5, [])
    assert not any(deleted.encode() in content for content in files(folder).values())
    restore(fresh, folder, replace=False)
    assert queries.get(fresh.engine, "local", kept).stored_bytes == accounts.get(fresh.engine, "local").stored_bytes


def test_a_job_whose_files_move_on_during_the_backup_is_kept_as_it_is_then(
    backend, add_job, fresh, folder, monkeypatch
):
    job_id = add_job()

    def end_and_lose_the_input():
        finish(backend, attempts.claim(backend))
        backend.storage.remove(f"jobs/{job_id}/input")

    before_first_file(monkeypatch, backend, end_and_lose_the_input)
    assert (
        back_up(backend, folder).lost == restore(fresh, folder, replace=False).lost == [f"jobs/{job_id}/input/file-1"]
    )
    assert results.get(fresh.engine, job_id) == RESULT
    assert list(files(fresh.storage.root).values()) == [b"track"]


def test_a_running_job_starts_again_with_no_failure_counted(backend, add_job, fresh, folder):
    job_id = add_job()
    attempts.claim(backend)
    back_up(backend, folder)
    restore(fresh, folder, replace=False)
    job = attempts.claim(fresh)
    assert (job.id, job.attempt, job.failures) == (job_id, 2, 0)


def test_a_urls_secret_is_in_the_backup_only_if_its_job_is_yet_to_run(backend, add_job, folder):
    endings.cancel(backend, "local", add_job(address="https://files.invalid/a.wav?signature=of-the-ended"))
    add_job(address="https://files.invalid/b.wav?signature=of-the-waiting")
    back_up(backend, folder)
    saved = b"".join(files(folder).values())
    assert (b"of-the-ended" in saved, b"of-the-waiting" in saved) == (False, True)


def test_keys_and_grants_that_were_taken_back_since_the_backup_stay_so(backend, fresh, folder):
    revoked, rotated = (accounts.create_key(backend.engine, name) for name in ("anna", "ben"))
    grants.grant(backend, "ben", "s3://bucket/in")
    back_up(backend, folder)
    accounts.revoke_key(backend.engine, "anna")
    current = accounts.rotate_key(backend.engine, "ben")
    grants.ungrant(backend, "ben", "s3://bucket/in")
    ben = accounts.get(backend.engine, "ben")
    restore(backend, folder, replace=True)
    assert [accounts.owner_of_key(backend.engine, key) for key in (revoked, rotated, current)] == [None, None, "ben"]
    assert accounts.get(backend.engine, "ben") == ben

    schema.migrate(fresh.engine)
    namesake = accounts.create_key(fresh.engine, "anna")
    restore(fresh, folder, replace=True)
    assert [accounts.owner_of_key(fresh.engine, key) for key in (revoked, namesake)] == ["anna", None]


def test_an_upload_that_the_backup_caught_halfway_is_not_swept_after_a_restore(backend, folder):
    folders.reserve(backend, "jobs/late", 5)
    back_up(backend, folder)
    store(backend, "jobs/late/input", sound=b"sound")
    with backend.engine.begin() as connection:
        folders.adopt(connection, "jobs/late")
    restore(backend, folder, replace=False)
    pass_time(backend, tables.loose_folders)
    folders.sweep(backend)
    assert list(files(backend.storage.root).values()) == [b"sound"]


def test_a_job_whose_removal_was_pending_stays_restored(backend, add_job, folder, monkeypatch):
    job_id = add_job()
    back_up(backend, folder)
    with monkeypatch.context() as patch:
        patch.setattr(backend.storage, "remove", lambda _: 1 / 0)
        endings.remove(backend, "local", job_id)
    restore(backend, folder, replace=False)
    pass_time(backend, tables.loose_folders)
    folders.sweep(backend)
    assert list(files(backend.storage.root).values()) == [b"sound"]


def test_nothing_is_overwritten_unasked_or_under_a_running_service(backend, add_job, folder):
    back_up(backend, folder)
    add_job()
    before = rows(backend), files(folder)
    with pytest.raises(Refusal, match="not empty"):
        back_up(backend, folder)
    with pytest.raises(Refusal, match="--replace"):
        restore(backend, folder, replace=False)

    done = threading.Event()
    presence.report(backend, "sweeper")

    def keep_reporting():
        while not done.wait(0.05):
            presence.report(backend, "sweeper")

    threading.Thread(target=keep_reporting).start()
    try:
        with pytest.raises(Refusal, match="is running"):
            restore(backend, folder, replace=True)
    finally:
        done.set()
    assert (rows(backend), files(folder)) == before


def test_a_service_that_has_just_crashed_is_not_taken_for_running(backend, add_job, folder):
    back_up(backend, folder)
    add_job()
    presence.report(with_settings(backend, lease_seconds=0.5), "worker")
    assert restore(backend, folder, replace=True).jobs == 0


@pytest.fixture
def refusal(backend, add_job, folder):
    """Makes a backup. Gives the call that tries to restore it, and returns why that changed nothing."""
    add_job()
    finish(backend, attempts.claim(backend))
    back_up(backend, folder)
    add_job()
    before = rows(backend), files(backend.storage.root)

    def attempt():
        with pytest.raises(Refusal, match="nothing was changed") as caught:
            restore(backend, folder, replace=True)
        assert (rows(backend), files(backend.storage.root)) == before
        return str(caught.value)

    return attempt


def unlist(folder, name):
    lines = (folder / "SHA256SUMS").read_text().splitlines(keepends=True)
    (folder / "SHA256SUMS").write_text("".join(line for line in lines if name not in line))


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("name", ["unmingle.db", "SHA256SUMS", "file-1"])
@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, path.stat().st_size - 2)])
def test_a_damaged_backup_changes_nothing(refusal, folder, name, harm):
    harm(next(folder.rglob(name)))
    assert name in refusal()


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("pattern", ["*.wav", "file-1"])
def test_the_database_says_what_a_backup_must_hold(refusal, folder, pattern):
    path = next(folder.rglob(pattern))
    name = path.name
    unlist(folder, name)
    assert name in refusal()
    path.write_bytes(b"cut")
    layout.seal(folder)
    assert name in refusal()
    path.unlink()
    layout.seal(folder)
    assert name in refusal()


@pytest.mark.parametrize("database_url", [None])
def test_any_stray_byte_or_line_in_the_sums_is_refused(refusal, folder):
    sums = (folder / "SHA256SUMS").read_bytes()
    for place in [*range(0, len(sums), 13), len(sums)]:
        for stray in (b"\xff", b"\0", b"a" * 5000):
            (folder / "SHA256SUMS").write_bytes(sums[:place] + stray + sums[place:])
            refusal()
    for name in (".gitignore", "files/../.gitignore", folder / ".gitignore"):
        (folder / "SHA256SUMS").write_bytes(f"{layout.digest(folder / name)}  {name}\n".encode() + sums)
        assert "line 1 " in refusal()


@pytest.mark.parametrize("database_url", [None])
def test_a_backup_that_does_not_record_its_losses_is_restored_with_them_named(backend, add_job, fresh, folder):
    lost, kept = add_job(), add_job()
    backend.storage.remove(f"jobs/{lost}")
    back_up(backend, folder)
    with closing(sqlite3.connect(folder / "unmingle.db")) as saved:
        saved.execute("DROP TABLE IF EXISTS lost_files")
    layout.seal(folder)
    assert restore(fresh, folder, replace=False).lost == [f"jobs/{lost}/input/file-1"]
    unlist(folder, kept)
    with pytest.raises(Refusal, match=kept):
        restore(fresh, folder, replace=True)


@pytest.mark.parametrize("database_url", [None])
def test_a_storage_that_changes_files_is_found_out(backend, add_job, fresh, folder, monkeypatch):
    add_job()
    back_up(backend, folder)
    put = fresh.storage.put
    monkeypatch.setattr(fresh.storage, "put", lambda to, paths: (paths[0].write_bytes(b"noise"), put(to, paths)))
    with pytest.raises(Fault, match="back changed"):
        restore(fresh, folder, replace=False)
    assert rows(fresh)["jobs"] == []


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("left", [None, b"noise" * 9999], ids=["lost", "damaged"])
def test_the_log_of_a_crashed_database_does_not_spoil_the_restored_one(backend, add_job, fresh, folder, left):
    add_job()
    back_up(backend, folder)
    before = rows(backend)
    add_job()
    shutil.copy(backend.settings.data_dir / "unmingle.db-wal", fresh.settings.data_dir)
    database = fresh.settings.data_dir / "unmingle.db"
    database.write_bytes(left or b"")
    restore(fresh, folder, replace=bool(left))
    schema.require_current(fresh.engine)
    assert rows(fresh) == before
