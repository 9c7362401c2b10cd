"""Restoring a backup. It is checked, its files are stored and read back, and then one transaction swaps the rows."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path, PurePosixPath

from sqlalchemy import Connection, Engine, delete, inspect, select, update
from sqlalchemy.exc import DatabaseError

from jobs import accounts, attempts, database, folders, presence, schema, tables
from jobs.backend import Backend
from jobs.backup import layout
from jobs.errors import Fault, Refusal
from jobs.scratch import ScratchFolder
from jobs.storage import Storage, job_folder

# An account keeps these as they are now, or a restore would undo a revocation.
_ACCESS = "key_digest", "revoked_at", "s3_prefixes", "webhook_secret", "old_webhook_secret", "old_webhook_secret_until"


def restore(backend: Backend, folder: Path, *, replace: bool) -> layout.Contents:
    sums = layout.checked_sums(folder)
    with closing(ScratchFolder(backend.storage.scratch)) as scratch:
        shutil.copyfile(folder / database.SQLITE_FILE, scratch.path / database.SQLITE_FILE)  # Opening it migrates it.
        with layout.opened(scratch.path) as copy, copy.connect() as saved:
            contents = layout.checked_contents(saved, folder, sums)
            _prepare_database(backend.engine, replace)
            folders.sweep(backend, due_only=False)  # Or a deleted job's folder would be swept once it is back.
            _store_files(backend.storage, folder, sums, scratch.path)
            with backend.engine.begin() as live:
                _swap_rows(saved, live, replace)
            running = saved.execute(select(tables.jobs).filter_by(status="running")).all()
    folders.sweep(backend)
    database.erase_log(backend.engine)
    for job in running:
        attempts.hand_back(backend, job)
    return contents


def _prepare_database(engine: Engine, replace: bool) -> None:
    if (path := database.sqlite_path(engine)) and _is_damaged(engine):
        if not replace:
            raise Refusal("not_empty", "this service has a database, which is damaged; --replace discards it")
        engine.dispose()
        for file in database.sqlite_files(path):
            file.unlink(missing_ok=True)
    with engine.connect() as live:
        holds_data = _holds_data(live, replace)
    if holds_data and presence.is_anyone_alive(engine):
        raise Refusal("still_running", "the service is running; stop it before you replace its data")
    schema.migrate(engine)


def _is_damaged(engine: Engine) -> bool:
    try:
        with engine.connect() as live:
            return live.exec_driver_sql("PRAGMA quick_check").scalar() != "ok"
    except DatabaseError as error:
        if database.is_outage(error):
            raise
        return True


def _holds_data(live: Connection, replace: bool) -> bool:
    """Refuses unless that may be replaced. The accounts that a new service makes for itself are no data."""
    built_in = accounts.LOCAL, accounts.FIRST
    queries = {
        tables.jobs: select(tables.jobs.c.id),
        tables.people: select(tables.people.c.id),
        tables.accounts: select(tables.accounts.c.name).where(tables.accounts.c.name.not_in(built_in)),
    }
    found = any(inspect(live).has_table(table.name) and live.scalar(query.limit(1)) for table, query in queries.items())
    if found and not replace:
        raise Refusal("not_empty", "this service has jobs, people or keys; --replace discards them for the backup's")
    return found


def _store_files(storage: Storage, folder: Path, sums: Mapping[str, str], scratch: Path) -> None:
    for name in sums.keys() - {database.SQLITE_FILE}:
        key = PurePosixPath(name).relative_to(layout.FILES)
        staged = scratch / key.name
        layout.copier(storage, folder)(folder / name, staged)
        storage.put(str(key.parent), [staged])
        staged.unlink(missing_ok=True)
        stored = storage.fetch(str(key.parent), [key.name], scratch) / key.name
        if layout.digest(stored) != sums[name]:
            raise Fault("storage_error", f"the storage gives {key} back changed; no row was restored")
        staged.unlink(missing_ok=True)


def _swap_rows(saved: Connection, live: Connection, replace: bool) -> None:
    database.allow_idling(live)
    _holds_data(live, replace)
    restored = {folder for key in layout.stored_keys(saved) for folder in key.parents}
    restored |= {PurePosixPath(job_folder(job_id)) for job_id in saved.scalars(select(tables.jobs.c.id))}
    replaced = {folder for key in layout.stored_keys(live) for folder in (layout.owner_folder(key), key.parent)}
    live_accounts = live.execute(select(tables.accounts)).all()
    for table in reversed(tables.metadata.sorted_tables):
        live.execute(delete(table))
    layout.copy_rows(saved, live, layout.EVERY_ROW)
    for account in live_accounts:  # A namesake on another service was made at another moment.
        same = update(tables.accounts).filter_by(name=account.name, created_at=account.created_at)
        live.execute(same.values({column: getattr(account, column) for column in _ACCESS}))
    for table in layout.EVERY_ROW:
        if layout.count_rows(live, table) != layout.count_rows(saved, table):
            raise Fault("internal_error", f"the table {table.name} came out incomplete; no row was restored")
    for folder in replaced - restored:
        folders.condemn(live, str(folder))
