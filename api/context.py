"""What routes are handed."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from fastapi.security import HTTPBearer
from sqlalchemy import Row

from jobs import queries
from jobs.backend import Backend
from jobs.errors import Refusal, no_such_job, no_such_person

ID_PATTERN = r"^[0-9a-f]{32}$"

_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="Needed once the service has any key.")


async def _backend(request: Request) -> Backend:
    return request.state.backend  # Set by the gate, and acting for the caller.


async def _owner(request: Request, _: Annotated[object, Depends(_bearer)]) -> str:
    return request.state.owner  # Set by the gate. `_bearer` is here for the OpenAPI schema.


Service = Annotated[Backend, Depends(_backend)]
Owner = Annotated[str, Depends(_owner)]


def _id_in_path(not_found: Callable[[], Refusal]) -> Any:
    async def checked(text: Annotated[str, Path(alias="id")]) -> str:
        if not (text.isascii() and text.isalnum()):
            raise not_found()
        return text

    return Depends(checked)


JobId = Annotated[str, _id_in_path(no_such_job)]
PersonId = Annotated[str, _id_in_path(no_such_person)]


def _own_job(backend: Service, owner: Owner, job_id: JobId) -> Row:
    return queries.get(backend.engine, owner, job_id)


OwnJob = Annotated[Row, Depends(_own_job)]
