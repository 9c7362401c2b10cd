"""The database, the storage and the queue of one deployment."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Engine

from jobs.database import connect
from jobs.queue import Queue
from jobs.settings import Settings
from jobs.storage import Storage, open_storage


@dataclass(frozen=True)
class Backend:
    settings: Settings
    engine: Engine
    storage: Storage
    queue: Queue

    @classmethod
    def open(cls, settings: Settings, *, make_folders: bool = True) -> Self:
        if make_folders and not (settings.database_url and settings.storage_url):
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(settings, connect(settings), open_storage(settings, make_folders=make_folders), Queue(settings))
