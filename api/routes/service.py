"""About the service itself: health and metrics."""

import logging
from collections.abc import Callable
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from api import problems
from api.context import Owner, Service
from api.documents import Health
from api.metrics import Metrics
from dsp.models import voice_status
from jobs import presence
from jobs.database import keep_room
from jobs.errors import Refusal

router = APIRouter(tags=["service"], responses=problems.documented(403))

log = logging.getLogger(__name__)


class Readiness(Health):
    voice_model: Literal["ready", "off", "missing"] = Field(description="Jobs also run without it.")
    detail: str


@router.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", responses=problems.documented(503))
def readiness(backend: Service) -> Readiness:
    """A job sent now would be stored, run and looked after."""
    checks: dict[str, Callable[[], object]] = {
        "database": lambda: presence.alive(backend.engine),
        "storage": backend.storage.check,
        "disk space": lambda: keep_room(backend.engine),
        "broker": backend.queue.length,
    }
    missing = [name for name, check in checks.items() if not _passes(name, check)]
    if "database" not in missing:
        alive = presence.alive(backend.engine)
        missing += [role for role in ("worker", "sweeper") if not alive[role]]
    if missing:
        raise Refusal("unavailable", f"not ready: {', '.join(missing)}")
    voice = voice_status()
    return Readiness(voice_model=voice.state, detail=voice.detail)


@router.get("/metrics", response_class=PlainTextResponse, responses=problems.documented(401, 503))
def metrics(backend: Service, _: Owner) -> Response:
    """Totals over all accounts, for Prometheus. Any key may read them."""
    return Response(generate_latest(Metrics(backend.engine)), media_type=CONTENT_TYPE_LATEST)


def _passes(name: str, check: Callable[[], object]) -> bool:
    try:
        check()
    except Exception as error:
        log.warning("the %s is not ready: %s", name, error)
        return False
    return True
