import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import select, text

from jobs import accounts, database, endings, schema, tables
from jobs.errors import Refusal
from jobs.settings import Settings
from tests.support.programs import PgBouncer


@pytest.mark.parametrize("made_earlier", [False, True])
def test_the_database_is_private_in_a_folder_that_is_not(tmp_path, made_earlier):
    tmp_path.chmod(0o755)
    earlier = sqlite3.connect(tmp_path / "unmingle.db" if made_earlier else ":memory:")
    earlier.executescript("PRAGMA journal_mode = WAL; CREATE TABLE anything (a)")
    engine = database.connect(Settings(data_dir=tmp_path))
    schema.migrate(engine)
    database.keep_room(engine)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 4
    engine.dispose()
    earlier.close()


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Refusal, match=r"3\.35 or later"):
        database.connect(Settings(data_dir=tmp_path))


def test_two_processes_share_one_connection_of_pgbouncer(postgres):
    with PgBouncer(postgres) as pooler:
        settings = Settings(database_url=pooler.url(postgres.new_database()))
        engines = [database.connect(settings) for _ in range(2)]
        schema.migrate(engines[0])
        for number in range(20):  # psycopg would prepare a statement at its sixth use.
            engine = engines[number % 2]
            assert accounts.owner_of_key(engine, accounts.create_key(engine, str(number))) == str(number)
            with engine.connect() as connection:
                assert connection.scalar(text("SHOW idle_in_transaction_session_timeout")) == "10s"
        for engine in engines:
            engine.dispose()


@pytest.mark.parametrize("database_url", [None])
def test_the_log_is_erased_behind_a_slow_writer(backend, add_job):
    add_job(batch="very private")
    path = database.sqlite_path(backend.engine)
    with closing(sqlite3.connect(path, check_same_thread=False)) as writer:
        writer.execute("DELETE FROM jobs")
        (committing := threading.Timer(1, writer.commit)).start()
        database.erase_log(backend.engine)
        committing.join()
        assert not any(b"very private" in file.read_bytes() for file in database.sqlite_files(path))


def test_a_snapshot_sees_one_moment_and_lets_others_write(backend, add_job):
    first = add_job()
    with database.snapshot(backend.engine) as connection:
        assert connection.scalars(select(tables.jobs.c.id)).all() == [first]
        add_job()
        endings.remove(backend, "local", first)
        assert connection.scalars(select(tables.jobs.c.id)).all() == [first]
