"""Bringing the database's schema up to date, and telling whether it is."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, Engine

from jobs.database import allow_idling
from jobs.errors import Refusal

_MIGRATION_LOCK = 0x756E6D69  # Any number that all of our processes agree on.


def config(connection: Connection | None = None) -> Config:
    alembic = Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return alembic


def migrate(engine: Engine) -> None:
    """All or nothing, and one process at a time."""
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            allow_idling(connection)
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        try:
            command.upgrade(config(connection), "head")
        except CommandError as error:
            raise Refusal("unavailable", f"the database is from a newer unmingle; upgrade it here ({error})") from None


def require_current(engine: Engine) -> None:
    with engine.connect() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    wanted = ScriptDirectory.from_config(config()).get_current_head()
    if found != wanted:
        raise Refusal("unavailable", f"the database's schema is {found or 'empty'}, not {wanted}; run unmingle migrate")
