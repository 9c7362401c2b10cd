"""The tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
UNFINISHED = ("queued", "running")


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


# Seconds since 1970 by the database's clock (`database.clock`), so that machines need not agree on the time.
Deadline = Double

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)


def _part_of_job() -> Column[str]:
    return Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


# The holder of a key. Jobs belong to it, so a key can be replaced without losing them.
accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("key_digest", Text, unique=True),
    Column("webhook_secret", Text, nullable=False),
    Column("old_webhook_secret", Text),
    Column("old_webhook_secret_until", Deadline),
    Column("s3_prefixes", JSON(none_as_null=True)),
    Column("stored_bytes", BigInteger, nullable=False, default=0),
    Column("served_at", Deadline, nullable=False, default=0),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("owner", Text, ForeignKey("accounts.name"), nullable=False),
    Column("expires_at", Deadline, nullable=False),
)

# Their voiceprints are in the storage: PostgreSQL keeps what a deleted row said until it needs the room.
people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, ForeignKey("accounts.name"), nullable=False),
    Column("name", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    UniqueConstraint("owner", "name"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, ForeignKey("accounts.name"), nullable=False),
    Column("upload_id", Text, nullable=False),
    Column("parent_id", Text),
    Column("edits", JSON(none_as_null=True)),  # Null if the job separates.
    Column("inputs", JSON, nullable=False),
    Column("addresses", JSON(none_as_null=True)),  # The inputs' whole URLs, which are secret, until they are fetched.
    Column("fetched_in", Integer),  # The attempt that fetched them.
    Column("search_text", Text, nullable=False, server_default=""),
    Column("duration", Double),
    Column("options", JSON, nullable=False),
    Column("batch", Text),
    Column("metadata", JSON, nullable=False),
    Column("idempotency_key", Text),
    Column("fingerprint", Text),
    Column("lane", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("stage", Text),
    Column("progress", Double, nullable=False, default=0),
    Column("attempt", Integer, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("due_at", Deadline, nullable=False),  # Queued: not to start before. Running: the lease's end.
    Column("error", JSON(none_as_null=True)),
    Column("talker_count", Integer),
    Column("stored_bytes", BigInteger, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("started_at", Moment),
    Column("finished_at", Moment, index=True),
    UniqueConstraint("owner", "idempotency_key"),
    Index(None, "owner", "id"),
    Index(None, "owner", "status", "id"),
    Index(None, "owner", "batch", "id"),
    Index(None, "owner", "batch", "status", "id"),
    Index(None, "owner", "upload_id", "id"),
    Index(None, "status", "lane", "owner", "id"),
)

# What an unfinished job needs of its parent, which may be renamed or deleted meanwhile.
earlier_results = Table(
    "earlier_results",
    metadata,
    _part_of_job(),
    Column("result", JSON, nullable=False),
)

# `details` holds whatever part of result.json has no column, so a new field needs no migration.
results = Table(
    "results",
    metadata,
    _part_of_job(),
    Column("details", JSON, nullable=False),
    Column("files", JSON, nullable=False),
)

talkers = Table(
    "talkers",
    metadata,
    _part_of_job(),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("name", Text),
    Column("track", Text, nullable=False),
    Column("azimuth_deg", Double),
    Column("elevation_deg", Double),
    Column("details", JSON, nullable=False),
)

scores = Table(
    "scores",
    metadata,
    _part_of_job(),
    Column("talker_number", Integer, primary_key=True, autoincrement=False),
    Column("metric", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

webhooks = Table(
    "webhooks",
    metadata,
    _part_of_job(),
    Column("url", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("due_at", Deadline, index=True),
    Column("last_error", Text),
    Column("delivered_at", Moment),
)

loose_folders = Table(
    "loose_folders",
    metadata,
    Column("folder", Text, primary_key=True),
    Column("due_at", Deadline, nullable=False),
    Column("condemned", Boolean, nullable=False),
)

processes = Table(
    "processes",
    metadata,
    Column("host", Text, primary_key=True),
    Column("pid", Integer, primary_key=True, autoincrement=False),
    Column("role", Text, nullable=False),
    Column("alive_until", Deadline, nullable=False),
    Column("transcribes", Boolean),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("value", Double, nullable=False),
)
