"""The people whose voices an account has asked to keep. A voiceprint is a stored file, and goes as audio does."""

import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Engine, Row, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from dsp.names import quoted
from dsp.people import Person, Voiceprint
from jobs import accounts, folders
from jobs.backend import Backend
from jobs.database import erase_log, now
from jobs.errors import Refusal, no_such_person
from jobs.holdings import VOICEPRINT, person_folder
from jobs.scratch import ScratchFolder
from jobs.storage import Storage
from jobs.tables import people

MOST_PEOPLE = 2000


def add(backend: Backend, owner: str, name: str, voiceprint: Voiceprint) -> Row:
    values = {"id": secrets.token_hex(16), "owner": owner, "name": name, "model": voiceprint.model}
    folder = person_folder(values["id"])
    folders.reserve(backend, folder, len(voiceprint.vector))
    with folders.removed_on_error(backend, folder), closing(ScratchFolder(backend.storage.scratch)) as scratch:
        (scratch.path / VOICEPRINT).write_bytes(voiceprint.vector)
        backend.storage.put(folder, [scratch.path / VOICEPRINT])
        with _name_is_free(name), backend.engine.begin() as connection:
            accounts.add_stored_bytes(connection, owner, 0)  # Its lock makes the count exact.
            if connection.execute(select(func.count()).where(people.c.owner == owner)).scalar_one() >= MOST_PEOPLE:
                raise Refusal("too_many_people", f"you keep {MOST_PEOPLE} people, the most allowed; delete some")
            folders.adopt(connection, folder)
            return connection.execute(insert(people).values(created_at=now(), **values).returning(people)).one()


def listed(engine: Engine, owner: str) -> Sequence[Row]:
    with engine.connect() as connection:
        found = connection.execute(select(people).filter_by(owner=owner)).all()
    return sorted(found, key=lambda person: person.name.casefold())


def with_voiceprints(storage: Storage, kept: Sequence[tuple[str, str, str]], spare: Path) -> list[Person]:
    """From the id, name and voice model of each. Any downloads go into the folder `spare`."""

    def read(person_id: str, name: str, model: str) -> Person | None:
        try:
            folder = storage.fetch(person_folder(person_id), [VOICEPRINT], spare / person_id)
            return Person(name, Voiceprint(model, (folder / VOICEPRINT).read_bytes()))
        except FileNotFoundError:  # Deleted this moment.
            return None

    with ThreadPoolExecutor(8) as pool:
        return list(filter(None, pool.map(lambda person: read(*person), kept)))


def get(engine: Engine, owner: str, person_id: str) -> Row:
    with engine.connect() as connection:
        return _found(connection.execute(select(people).filter_by(id=person_id, owner=owner)).first())


def rename(engine: Engine, owner: str, person_id: str, name: str) -> Row:
    renamed = update(people).filter_by(id=person_id, owner=owner).values(name=name)
    with _name_is_free(name), engine.begin() as connection:
        return _found(connection.execute(renamed.returning(people)).first())


def remove(backend: Backend, owner: str, person_id: str) -> None:
    with backend.engine.begin() as connection:
        _found(connection.execute(delete(people).filter_by(id=person_id, owner=owner).returning(people)).first())
        folders.condemn(connection, person_folder(person_id))
    folders.remove_if_loose(backend, person_folder(person_id))
    erase_log(backend.engine)


def _found(person: Row | None) -> Row:
    if person is None:
        raise no_such_person()
    return person


@contextmanager
def _name_is_free(name: str) -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        message = f"you already keep someone named {quoted(name)}; choose another name, or delete them first"
        raise Refusal("name_taken", message) from None
