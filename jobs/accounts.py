"""Accounts, their API keys, and browsers' sessions. Only digests of keys and sessions are stored."""

import base64
import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, Engine, Row, delete, insert, select, update

from jobs.database import clock, now, upsert
from jobs.errors import Refusal
from jobs.tables import accounts, sessions

LOCAL = "local"  # Owns the jobs of a service without keys.
FIRST = "first"  # Holds the key that the operator sets.
KEY_PREFIX = "um_"
SESSION_SECONDS = 14 * 24 * 3600
_OLD_SECRET_SECONDS = 24 * 3600
_ANY_KEY = select(accounts.c.name).where(accounts.c.key_digest.is_not(None)).exists()


@dataclass(frozen=True)
class Caller:
    """An account, and the key that a request was let in under: none, on a service without keys."""

    name: str
    key_digest: str | None = field(default=None, repr=False)


def ensure_local(engine: Engine) -> None:
    with engine.begin() as connection:
        _add(connection, LOCAL, None)


def create_key(engine: Engine, name: str, key: str | None = None) -> str:
    if not re.fullmatch(r"[\w.@+-]{1,64}", name):
        raise Refusal("invalid_name", "a key's name is 1 to 64 letters, digits and . _ @ + -")
    key = key or _new_key()
    with engine.begin() as connection:
        _lock(connection, LOCAL)  # The first key ends its requests, so it takes turns with them.
        if not _add(connection, name, _digest(key)):
            raise Refusal("name_taken", f"the name {name} is taken; choose another, or run unmingle keys rotate {name}")
    return key


def rotate_key(engine: Engine, name: str) -> str:
    """A new key for the same jobs. The old one stops working, and the webhook secret it could read is replaced."""
    key = _new_key()
    _change_key(engine, name, key_digest=_digest(key), revoked_at=None, **_rotated_secret())
    return key


def rotate_webhook_secret(engine: Engine, name: str) -> None:
    with engine.begin() as connection:
        _lock(connection, name)
        connection.execute(update(accounts).filter_by(name=name).values(_rotated_secret()))


def revoke_key(engine: Engine, name: str) -> None:
    if name == LOCAL and not has_keys(engine):
        raise Refusal("not_found", "there are no keys yet")
    _change_key(engine, name, revoked_at=now())


def listed(engine: Engine) -> Sequence[Row]:
    with engine.connect() as connection:
        return connection.execute(select(accounts).order_by(accounts.c.created_at)).all()


def get(engine: Engine, name: str) -> Row:
    with engine.connect() as connection:
        return connection.execute(select(accounts).filter_by(name=name)).one()


def has_keys(engine: Engine) -> bool:
    """Revoked keys count: revoking the last one must not open the service."""
    with engine.connect() as connection:
        return bool(connection.scalar(select(_ANY_KEY)))


def owner_of_key(engine: Engine, key: str) -> str | None:
    with engine.connect() as connection:
        return connection.scalar(select(accounts.c.name).filter_by(key_digest=_digest(key), revoked_at=None))


def caller_with_key(engine: Engine, key: str) -> Caller | None:
    owner = owner_of_key(engine, key)
    return Caller(owner, _digest(key)) if owner else None


def caller_with_session(engine: Engine, token: str) -> Caller | None:
    valid = select(sessions.c.owner, accounts.c.key_digest).join(accounts).where(sessions.c.expires_at > clock())
    with engine.connect() as connection:
        found = connection.execute(valid.where(sessions.c.digest == _digest(token), accounts.c.revoked_at.is_(None)))
        return next((Caller(*row) for row in found.all()), None)


def acting_for(engine: Engine, caller: Caller) -> Engine:
    """The same database, where a transaction that locks the account fails once the caller's key no longer holds.

    A request may take hours. So no job, person or session of its making can follow a revocation.
    """
    return engine.execution_options(caller=caller)


def confirm_caller(engine: Engine) -> None:
    """Raises unless the key still holds that `engine` is acting for."""
    with engine.connect() as connection:
        _confirm_caller(connection)


def start_session(engine: Engine, owner: str) -> str:
    token = secrets.token_urlsafe(32)
    with engine.begin() as connection:
        _lock(connection, owner)
        connection.execute(delete(sessions).where(sessions.c.expires_at < clock()))
        connection.execute(
            insert(sessions).values(digest=_digest(token), owner=owner, expires_at=clock() + SESSION_SECONDS)
        )
    return token


def end_session(engine: Engine, token: str) -> None:
    with engine.begin() as connection:
        connection.execute(delete(sessions).filter_by(digest=_digest(token)))


def add_stored_bytes(connection: Connection, name: str, change: int) -> int:
    """Returns the new total. Locks the account until the transaction ends."""
    changed = update(accounts).filter_by(name=name).values(stored_bytes=accounts.c.stored_bytes + change)
    total = connection.execute(changed.returning(accounts.c.stored_bytes)).scalar_one()
    _confirm_caller(connection)
    return total


def _lock(connection: Connection, name: str) -> None:
    connection.execute(update(accounts).filter_by(name=name).values(stored_bytes=accounts.c.stored_bytes))
    _confirm_caller(connection)


def _confirm_caller(connection: Connection) -> None:
    caller: Caller | None = connection.get_execution_options().get("caller")
    if caller is None:
        return
    if caller.key_digest is None:
        if connection.scalar(select(_ANY_KEY)):
            raise Refusal("unauthorized", "the service has just got its first API key; send the request again with one")
    elif not connection.scalar(select(accounts.c.name).filter_by(key_digest=caller.key_digest, revoked_at=None)):
        raise Refusal("unauthorized", "this API key was revoked or replaced while the request was under way")


def _add(connection: Connection, name: str, key_digest: str | None) -> bool:
    values = {"name": name, "key_digest": key_digest, "webhook_secret": _new_secret(), "created_at": now()}
    new = upsert(connection, accounts).values(values)
    return connection.scalar(new.on_conflict_do_nothing().returning(accounts.c.name)) is not None


def _change_key(engine: Engine, name: str, **values: object) -> None:
    with engine.begin() as connection:
        if not connection.execute(update(accounts).filter_by(name=name).values(values)).rowcount:
            raise Refusal("not_found", f"there is no key named {name}; unmingle keys list shows them")
        connection.execute(delete(sessions).filter_by(owner=name))


def _rotated_secret() -> dict[str, object]:
    """The old secret signs beside the new one for a while, so that a receiver misses nothing before it has switched."""
    return {
        "webhook_secret": _new_secret(),
        "old_webhook_secret": accounts.c.webhook_secret,
        "old_webhook_secret_until": clock() + _OLD_SECRET_SECONDS,
    }


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _new_key() -> str:
    return KEY_PREFIX + secrets.token_hex(24)


def _digest(secret: str) -> str:
    # Keys are long and random, so a fast hash without salt is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
