"""What a backup folder holds.

unmingle.db   the rows, in SQLite whatever the service uses, so that the migrations bring an old backup up to date
files/        the stored files that those rows refer to
SHA256SUMS    written last, so it also shows that the backup is whole
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sqlalchemy import ColumnElement, Connection, Engine, Table, func, insert, select, true

from jobs import holdings, schema, tables
from jobs.database import SQLITE_FILE, connect_sqlite
from jobs.errors import Refusal
from jobs.storage import Storage
from jobs.storage.local import link_or_copy

FILES = "files"
_SUMS = "SHA256SUMS"
_ROWS_AT_ONCE = 200

# These say what is going on at the moment. Restored, they would sweep away an upload that has since become a job.
_PASSING = (tables.loose_folders, tables.processes, tables.sessions)
EVERY_ROW: dict[Table, ColumnElement[bool]] = {
    table: true() for table in tables.metadata.sorted_tables if table not in _PASSING
}


@dataclass(frozen=True)
class Contents:
    jobs: int
    people: int
    size: int
    lost: list[str]
    """Files that the storage had lost or cut short when the backup was made."""


@contextmanager
def opened(folder: Path) -> Iterator[Engine]:
    engine = connect_sqlite(folder / SQLITE_FILE)
    try:
        schema.migrate(engine)
        yield engine
    finally:
        engine.dispose()


def copy_rows(source: Connection, target: Connection, which: Mapping[Table, ColumnElement[bool]]) -> None:
    for table, condition in which.items():
        found = source.execute(select(table).where(condition).execution_options(yield_per=_ROWS_AT_ONCE))
        for rows in found.mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])


def count_rows(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def stored_keys(connection: Connection) -> dict[PurePosixPath, int | None]:
    """The size of each file that the rows refer to, where they know it."""
    folders = holdings.stored_files(connection)
    return {PurePosixPath(folder, name): size for folder, sizes in folders for name, size in sizes.items()}


def owner_folder(key: PurePosixPath) -> PurePosixPath:
    """The folder of the row that owns a file. Its two parts are the table's name and the row's id."""
    return PurePosixPath(*key.parts[:2])


def copier(storage: Storage, folder: Path) -> Callable[[Path, Path], object]:
    """How files get into and out of a backup. One in scratch is only passing through, and need not take room."""
    return link_or_copy if folder.is_relative_to(storage.scratch) else shutil.copyfile


def contents(connection: Connection, folder: Path) -> Contents:
    wanted = stored_keys(connection)
    sizes = {key: path.stat().st_size for key in wanted if (path := folder / FILES / key).exists()}
    lost = [str(key) for key, size in wanted.items() if key not in sizes or size not in (None, sizes[key])]
    jobs, people = count_rows(connection, tables.jobs), count_rows(connection, tables.people)
    return Contents(jobs, people, sum(sizes.values()), lost)


def seal(folder: Path) -> None:
    paths = sorted(path for path in (folder / SQLITE_FILE, *(folder / FILES).rglob("*")) if path.is_file())
    sums = "".join(f"{digest(path)}  {path.relative_to(folder)}\n" for path in paths)
    os.sync()
    (folder / f"{_SUMS}.new").write_text(sums)
    (folder / f"{_SUMS}.new").rename(folder / _SUMS)
    os.sync()


def checked_sums(folder: Path) -> dict[str, str]:
    """Each file's digest by its path in the folder. Refuses a backup that is not as it was made."""
    lines = (folder / _SUMS).read_text().splitlines() if (folder / _SUMS).is_file() else []
    sums = {name: value for value, _, name in (line.partition("  ") for line in lines)}
    if SQLITE_FILE not in sums:  # Its line is the last.
        raise Refusal("bad_backup", f"this is no finished backup, since it has no whole {_SUMS}; nothing was changed")
    for name, value in sums.items():
        if not (folder / name).is_file() or digest(folder / name) != value:
            raise Refusal("bad_backup", f"the backup's {name} is missing or damaged; nothing was changed")
    return sums


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
