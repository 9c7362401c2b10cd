"""Connecting to SQLite or PostgreSQL, and the little that differs between them."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import URL, Connection, Double, Engine, Table, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from jobs.errors import Refusal
from jobs.reserve import Reserve
from jobs.settings import Settings

SQLITE_FILE = "unmingle.db"
_BUSY_SECONDS = 10
_ERASING_TRIES = 3
# The time-out counts only while something sent is unconfirmed. So a wait for an answer sends probes.
_GIVE_UP_ON_SILENT_HOST = {"tcp_user_timeout": 15_000, "keepalives_idle": 5, "keepalives_interval": 2}


def connect(settings: Settings) -> Engine:
    path = sqlite_file(settings)
    return connect_sqlite(path) if path else _connect_postgresql(sqlalchemy.make_url(settings.database_url or ""))


def sqlite_file(settings: Settings) -> Path | None:
    if not settings.database_url:
        return settings.data_dir / SQLITE_FILE
    url = sqlalchemy.make_url(settings.database_url)
    return Path(url.database or "") if url.drivername == "sqlite" else None


def connect_sqlite(path: Path) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # For RETURNING.
        raise Refusal(
            "unavailable",
            f"this Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed; "
            "use a Python that uv installs, or set UNMINGLE_DATABASE_URL to PostgreSQL",
        )
    _make_private(path)
    url = URL.create("sqlite", database=str(path))
    engine = sqlalchemy.create_engine(url, hide_parameters=True, connect_args={"timeout": _BUSY_SECONDS})
    for moment in ("do_connect", "begin"):
        event.listen(engine, moment, lambda *_: Reserve(path).give_if_needed())

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        # secure_delete overwrites deleted rows, which hold file names, talkers' names and metadata.
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL")

    return engine


def _make_private(path: Path) -> None:
    """It holds webhook secrets. SQLite gives the files that it makes beside a database the database's own mode."""
    if not path.exists():
        path.touch(0o600)
    for file in sqlite_files(path):
        with suppress(FileNotFoundError, PermissionError):
            file.chmod(0o600)


def _connect_postgresql(url: URL) -> Engine:
    """Nothing is kept in the session, neither prepared statements nor settings: PgBouncer may swap it at any commit."""
    engine = sqlalchemy.create_engine(
        url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,
        pool_timeout=10,
        connect_args={"connect_timeout": 5, "prepare_threshold": None, **_GIVE_UP_ON_SILENT_HOST},
    )

    @event.listens_for(engine, "before_cursor_execute")
    def limit_idling(connection: Connection, cursor: Any, statement: str, *_: Any) -> None:
        """A process frozen inside a transaction must not keep its locks."""
        if cursor.connection.info.transaction_status.name == "IDLE":
            cursor.connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")

    return engine


def sqlite_path(engine: Engine) -> Path | None:
    return Path(engine.url.database or "") if engine.name == "sqlite" else None


def sqlite_files(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm", "")]


def keep_room(engine: Engine) -> None:
    """Raises `storage_full` unless the database could go on working on a full disk."""
    if path := sqlite_path(engine):
        Reserve(path).refill()


class Changes:
    """Waits until another connection may have written, or a second has passed, in which a job may have become due."""

    def __init__(self, engine: Engine) -> None:
        self._watching = engine.raw_connection() if engine.name == "sqlite" else None
        self._version: object = None

    def wait(self, pause: Callable[[float], bool]) -> None:
        """`pause` sleeps, and ends the wait by returning true."""
        if not self._watching:
            pause(0.1)
            return
        seen, deadline = self._version, time.monotonic() + 1
        while self._version == seen and time.monotonic() < deadline and not pause(0.01):
            with closing(self._watching.cursor()) as cursor:
                cursor.execute("PRAGMA data_version")  # Takes microseconds, and no lock.
                self._version = cursor.fetchall()

    def close(self) -> None:
        if self._watching:
            self._watching.close()


def is_outage(error: BaseException) -> bool:
    """Whether the database was out of reach or busy, so that the same call may work later."""
    dropped = isinstance(error, DBAPIError) and error.connection_invalidated
    return dropped or isinstance(error, OperationalError | PoolTimeout)


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)


def erase_log(engine: Engine) -> None:
    """Empty SQLite's write-ahead log, which still holds what deleted rows said.

    Every writer waits while this waits for readers, so it soon gives up. A backup, the one long reader, calls it after.
    """
    if engine.name != "sqlite":
        return
    with engine.connect() as connection, suppress(OperationalError):
        for _ in range(_ERASING_TRIES):
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")
            try:
                was_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
            if not was_busy:
                return
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # Waits out a writer on a slow disk, and holds nobody up.
            connection.rollback()


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """A connection that sees the database as it was at one moment, for as long as it takes, and holds nobody up."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        allow_idling(connection)
        yield connection


def allow_idling(connection: Connection) -> None:
    """For a transaction that does long work between its statements."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def now() -> datetime:
    return datetime.now(UTC)


class clock(FunctionElement[float]):
    """Seconds since 1970, by the database."""

    type = Double()
    inherit_cache = True


@compiles(clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(clock, "postgresql")
def _postgresql_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"
