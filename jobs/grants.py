"""Where in S3 an account's jobs may be fetched from. The service reads there with its own credentials."""

import re
from urllib.parse import unquote

from sqlalchemy import Engine, select, update

from jobs.backend import Backend
from jobs.errors import Refusal
from jobs.settings import Settings
from jobs.tables import accounts

_ADDRESS = re.compile(r"s3://([a-z0-9][a-z0-9._-]{1,254})((?:/[^/\x00-\x1f\x7f]+)*)/?")


def bucket_and_key(address: str) -> tuple[str, str]:
    """The key is taken letter for letter, as `aws s3` takes it."""
    match = _ADDRESS.fullmatch(address)
    # Servers and libraries disagree on what dots mean in a key, and they might lead out of a prefix.
    if not match or {".", ".."} & set(re.split(r"[/\\]", unquote(match[2]))):
        raise Refusal("url_refused", "an S3 address looks like s3://bucket/folder/name, with no empty, . or .. part")
    return match[1], match[2].removeprefix("/")


def grant(backend: Backend, name: str, prefix: str) -> None:
    """The prefix is a folder: a grant of s3://bucket/in does not reach s3://bucket/invoices."""
    folder = _as_folder(prefix)
    _refuse_own_storage(backend.settings, folder)
    _set(backend.engine, name, {*prefixes(backend.engine, name), folder})


def ungrant(backend: Backend, name: str, prefix: str) -> None:
    granted, folder = set(prefixes(backend.engine, name)), _as_folder(prefix)
    if folder not in granted:
        raise Refusal("not_found", f"{name} has no grant of {prefix}; unmingle keys list shows them")
    _set(backend.engine, name, granted - {folder})


def prefixes(engine: Engine, name: str) -> list[str]:
    with engine.connect() as connection:
        return connection.scalar(select(accounts.c.s3_prefixes).filter_by(name=name)) or []


def require(backend: Backend, owner: str, address: str) -> None:
    place = _as_folder(address)
    _refuse_own_storage(backend.settings, place)
    if not place.startswith(tuple(prefixes(backend.engine, owner))):
        raise Refusal(
            "url_refused",
            "this key has not been granted that place in S3; send a presigned https:// URL, or ask the operator to "
            f"run unmingle keys grant {owner} s3://BUCKET/FOLDER",
        )


def _set(engine: Engine, name: str, folders: set[str]) -> None:
    with engine.begin() as connection:
        if not connection.execute(update(accounts).filter_by(name=name).values(s3_prefixes=sorted(folders))).rowcount:
            raise Refusal("not_found", f"there is no key named {name}; unmingle keys list shows them")


def _as_folder(address: str) -> str:
    return "s3://" + "/".join(filter(None, bucket_and_key(address))) + "/"


def _refuse_own_storage(settings: Settings, folder: str) -> None:
    own = settings.storage_url or ""
    # The storage's own setting is a URL, and so may be written with escapes.
    if own.startswith("s3://") and unquote(folder).lower().startswith(unquote(own).lower().rstrip("/") + "/"):
        raise Refusal("url_refused", "that place in S3 is the service's own storage, which no key may read")
