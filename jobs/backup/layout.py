"""What a backup folder holds.

unmingle.db   the rows, in SQLite whatever the service uses, so that the migrations bring an old backup up to date
files/        the stored files that those rows refer to
SHA256SUMS    written last, so it also shows that the backup is whole
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    MetaData,
    Table,
    Text,
    func,
    insert,
    inspect,
    select,
    true,
)

from jobs import holdings, schema, tables, urls
from jobs.database import SQLITE_FILE, connect_sqlite
from jobs.errors import Refusal
from jobs.storage import Storage
from jobs.storage.local import link_or_copy

FILES = "files"
_SUMS = "SHA256SUMS"
_SUM = re.compile(rf"([0-9a-f]{{64}})  ({re.escape(SQLITE_FILE)}|{FILES}(?:/[^/.][^/]*)+)")
_ROWS_AT_ONCE = 200

# Only in a backup's database, where its checksum guards the list. Any other file that is missing is damage.
_LOST = Table("lost_files", MetaData(), Column("key", Text, primary_key=True))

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
    secret_urls: int = 0
    """Waiting jobs' URLs with a password or query. Without those, the jobs would fail once restored."""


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
    return Contents(jobs, people, sum(sizes.values()), lost, urls.count_with_credentials(connection))


def seal(folder: Path) -> None:
    paths = sorted(path for path in (folder / SQLITE_FILE, *(folder / FILES).rglob("*")) if path.is_file())
    sums = "".join(f"{digest(path)}  {path.relative_to(folder)}\n" for path in paths)
    os.sync()
    (folder / f"{_SUMS}.new").write_text(sums)
    (folder / f"{_SUMS}.new").rename(folder / _SUMS)
    os.sync()


def checked_sums(folder: Path) -> dict[str, str]:
    """Each listed file's digest by its path in the folder. Refuses unless they all match."""
    if not (folder / _SUMS).is_file():
        raise _bad_backup(f"this is no finished backup, since it has no {_SUMS}")
    sums = {}
    for number, line in enumerate((folder / _SUMS).read_text(errors="replace").splitlines(), 1):
        if not (listed := _SUM.fullmatch(line)):
            raise _bad_backup(f"line {number} of the backup's {_SUMS} is damaged")
        value, name = listed.groups()
        is_there = os.path.isfile(folder / name)  # noqa: PTH113  Path's own raises for too long a name.
        if not is_there or digest(folder / name) != value:
            raise _bad_backup(f"the backup's {name} is missing, or does not match line {number} of {_SUMS}")
        sums[name] = value
    if SQLITE_FILE not in sums:
        raise _bad_backup(f"the backup's {_SUMS} has no line for {SQLITE_FILE}")
    return sums


def record_losses(connection: Connection, found: Contents) -> None:
    _LOST.create(connection)
    if found.lost:
        connection.execute(insert(_LOST), [{"key": key} for key in found.lost])


def checked_contents(connection: Connection, folder: Path, sums: Mapping[str, str]) -> Contents:
    """Refuses unless each file that the rows refer to is listed and whole, or was lost before the backup."""
    for name in (f"{FILES}/{key}" for key in stored_keys(connection)):
        if name not in sums and (folder / name).exists():
            raise _bad_backup(f"the backup's {_SUMS} has no line for {name}")
    found = contents(connection, folder)
    is_recorded = inspect(connection).has_table(_LOST.name)  # Older backups cannot tell when a file was lost.
    if is_recorded and (since := set(found.lost) - set(connection.scalars(select(_LOST)))):
        raise _bad_backup(f"the backup's {FILES}/{min(since)} is missing or damaged")
    return found


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _bad_backup(cause: str) -> Refusal:
    return Refusal("bad_backup", f"{cause}; nothing was changed")
