"""What routes are handed."""

from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPBearer
from sqlalchemy import Row

from jobs import queries
from jobs.backend import Backend
from jobs.errors import no_such_job

ID_PATTERN = r"^[0-9a-f]{32}$"

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="Needed once the service has any key.")


async def _backend(request: Request) -> Backend:
    return request.app.state.backend


async def _owner(request: Request, _: Annotated[object, Depends(_bearer)]) -> str:
    return request.state.owner  # Set by the gate. `_bearer` is here for the OpenAPI schema.


Service = Annotated[Backend, Depends(_backend)]
Owner = Annotated[str, Depends(_owner)]


async def _job_id(job_id: Annotated[str, Path(alias="id")]) -> str:
    if not (job_id.isascii() and job_id.isalnum()):
        raise no_such_job()
    return job_id


JobId = Annotated[str, Depends(_job_id)]


def _own_job(backend: Service, owner: Owner, job_id: JobId) -> Row:
    return queries.get(backend.engine, owner, job_id)


OwnJob = Annotated[Row, Depends(_own_job)]
