"""Webhooks waiting to be sent. One becomes due in the transaction that ends its job, so none is lost."""

from typing import Any, Literal
from urllib.parse import urlsplit

from sqlalchemy import Connection, Engine, Row, case, func, insert, select, update

from jobs.addresses import is_plainly_private
from jobs.database import clock, now
from jobs.errors import Refusal
from jobs.settings import Settings
from jobs.tables import accounts, jobs, webhooks

WebhookStatus = Literal["waiting", "pending", "delivered", "failed"]

MOST_TRIES = 10
_GROWTH = 3  # From 5 s, ten tries span almost 14 hours.
_SENDING_SECONDS = 30  # A sender that has said nothing by then is taken for dead.
_LONGEST_ASKED_SECONDS = 24 * 3600
_DUE = webhooks.c.due_at <= clock()


def check_address(settings: Settings, url: str) -> None:
    """Refuse what is plainly private. Names are looked up, and judged, at each delivery."""
    if is_plainly_private(urlsplit(url).hostname or "") and not settings.webhook_allow_private:
        raise Refusal(
            "webhook_refused",
            "webhook_url is a private or loopback address; the operator can allow these with "
            "UNMINGLE_WEBHOOK_ALLOW_PRIVATE=true",
        )


def add(connection: Connection, job_id: str, url: str) -> None:
    connection.execute(insert(webhooks).values(job_id=job_id, url=url, status="waiting"))


def release(connection: Connection, job_id: str) -> None:
    connection.execute(update(webhooks).filter_by(job_id=job_id).values(status="pending", due_at=clock()))


def due_by_owner(engine: Engine) -> dict[str, int]:
    query = select(jobs.c.owner, func.count()).select_from(webhooks.join(jobs)).where(_DUE).group_by(jobs.c.owner)
    with engine.connect() as connection:
        return dict(connection.execute(query).all())


def take_due(engine: Engine, owner: str) -> Row | None:
    """The owner's longest due webhook with its job and secrets, held back from other senders for a while."""
    first = select(webhooks.c.job_id).join(jobs).where(_DUE, jobs.c.owner == owner).order_by(webhooks.c.due_at).limit(1)
    first = first.correlate(None).with_for_update(of=webhooks, skip_locked=True)
    taking = update(webhooks).where(webhooks.c.job_id == first.scalar_subquery())
    taking = taking.values(due_at=clock() + _SENDING_SECONDS, attempts=webhooks.c.attempts + 1)
    old_secret = case((accounts.c.old_webhook_secret_until > clock(), accounts.c.old_webhook_secret))
    full = select(
        jobs, webhooks.c.url, webhooks.c.attempts, accounts.c.webhook_secret, old_secret.label("old_webhook_secret")
    ).select_from(jobs.join(webhooks).join(accounts))
    with engine.begin() as connection:
        taken = connection.scalar(taking.returning(webhooks.c.job_id))
        return connection.execute(full.where(jobs.c.id == taken)).first() if taken else None


def record(
    engine: Engine, settings: Settings, sent: Row, error: str | None, *, final: bool = False, pause: float = 0
) -> None:
    """`pause` is the seconds that the receiver asked for."""
    values: dict[str, Any]
    if error is None:
        values = {"status": "delivered", "due_at": None, "delivered_at": now()}
    elif final or sent.attempts >= MOST_TRIES:
        values = {"status": "failed", "due_at": None}
    else:
        backoff = settings.webhook_retry_seconds * _GROWTH ** (sent.attempts - 1)
        values = {"due_at": clock() + max(backoff, min(pause, _LONGEST_ASKED_SECONDS))}
    with engine.begin() as connection:
        connection.execute(
            update(webhooks).filter_by(job_id=sent.id, status="pending").values(last_error=error, **values)
        )


def pending(engine: Engine) -> int:
    with engine.connect() as connection:
        return connection.execute(select(func.count()).where(webhooks.c.due_at.is_not(None))).scalar_one()
