"""Room held back beside an SQLite database. Even deleting a job writes, so a full disk could never be freed otherwise.

The database is given a slice whenever its disk is full, and nothing more is stored until the reserve is whole again.
"""

import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

from jobs.errors import storage_full

_MOST_BYTES = 2**24  # A few times what the write-ahead log grows to.
_MOST_OF_DISK = 8
_SLICES = 8


class Reserve:
    def __init__(self, database: Path) -> None:
        self._path = database.with_name(f"{database.name}-reserve")

    def give_if_needed(self) -> None:
        free, slice_bytes = self._room()
        if free < slice_bytes:
            with suppress(OSError):
                os.truncate(self._path, max(self._path.stat().st_size - slice_bytes, 0))

    def refill(self) -> None:
        """Raises `storage_full` if there is no room for it."""
        free, slice_bytes = self._room()
        self._path.touch(0o600)
        held = self._path.stat().st_size
        missing = max(slice_bytes * _SLICES - held, 0)
        if free < missing + slice_bytes:
            raise storage_full()
        if missing:
            with self._path.open("r+b") as file:
                file.seek(held)
                file.write(random.randbytes(missing))  # Zeros would take no room on a disk that compresses.

    def _room(self) -> tuple[int, int]:
        disk = shutil.disk_usage(self._path.parent)
        return disk.free, min(_MOST_BYTES, disk.total // _MOST_OF_DISK) // _SLICES
