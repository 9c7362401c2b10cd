"""Making a backup. The rows are copied as they were at one moment, and then the files that they refer to."""

import shutil
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from sqlalchemy import Engine, delete, func, select, update

from jobs import database, schema, tables, urls
from jobs.backend import Backend
from jobs.backup import layout
from jobs.errors import Refusal
from jobs.storage import Storage


def back_up(backend: Backend, folder: Path) -> layout.Contents:
    schema.require_current(backend.engine)
    if folder.exists() and any(folder.iterdir()):
        raise Refusal("not_empty", f"{folder} is not empty; give each backup a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        (folder / ".gitignore").write_text("*\n")
        with layout.opened(folder) as copy:
            with database.snapshot(backend.engine) as live, copy.begin() as saved:
                layout.copy_rows(live, saved, layout.EVERY_ROW)
            database.erase_log(backend.engine)
            _save_files(backend, copy, folder / layout.FILES)
            urls.forget_credentials(copy)
            with copy.begin() as saved:
                contents = layout.contents(saved, folder)
                layout.record_losses(saved, contents)
        layout.seal(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return contents


def _save_files(backend: Backend, copy: Engine, files: Path) -> None:
    """A file goes only after its row has changed, so a missing one sends us back for the row as it is now."""
    tried: set[PurePosixPath] = set()
    while True:
        with copy.connect() as saved:
            wanted = layout.stored_keys(saved).keys()
        missing = [key for key in wanted if key not in tried and not _save(backend.storage, key, files)]
        tried.update(wanted)
        if not missing:
            break
        _refresh(backend.engine, copy, {layout.owner_folder(key) for key in missing})
    for key in tried - wanted:
        (files / key).unlink(missing_ok=True)


def _save(storage: Storage, key: PurePosixPath, files: Path) -> bool:
    target = files / key
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        found = storage.fetch(str(key.parent), [key.name], target.parent) / key.name
        if found != target:
            layout.copier(storage, files)(found, target)
    except FileNotFoundError:
        target.unlink(missing_ok=True)
        return False
    return True


def _refresh(engine: Engine, copy: Engine, owner_folders: Collection[PurePosixPath]) -> None:
    with database.snapshot(engine) as live, copy.begin() as saved:
        for table_name, row_id in (folder.parts for folder in owner_folders):
            table = tables.metadata.tables[table_name]
            parts = {
                part: key.parent == row_id
                for part in layout.EVERY_ROW
                for key in part.foreign_keys
                if key.references(table)
            }
            saved.execute(delete(table).filter_by(id=row_id))
            layout.copy_rows(live, saved, {table: table.c.id == row_id} | parts)
        total = select(func.coalesce(func.sum(tables.jobs.c.stored_bytes), 0))
        total = total.where(tables.jobs.c.owner == tables.accounts.c.name)
        saved.execute(update(tables.accounts).values(stored_bytes=total.scalar_subquery()))
