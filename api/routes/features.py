"""What this service can do, for clients that would rather ask than be refused."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from api import bodies, problems
from api.context import Owner, Service
from dsp.catalog import DEMIXED_TALKERS, METHODS, ArrayKind
from dsp.devices import DEVICES, Device
from dsp.errors import InputError
from dsp.models import voice_status
from dsp.options import Options
from jobs import grants, workers

router = APIRouter(prefix="/v1", tags=["service"], responses=problems.documented(403))


class Method(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    summary: str
    arrays: list[ArrayKind]
    takes_guide: bool
    takes_azimuths: bool
    max_seconds: float | None
    max_talkers: dict[str, int] | None = Field(
        None, description="By the option `inputs`, where the method has a limit."
    )
    parameters: dict[str, Any] = Field(description="The options that only some methods have, with their defaults.")


class Methods(BaseModel):
    methods: list[Method]


class Devices(BaseModel):
    devices: list[Device]


class Feature(BaseModel):
    available: bool = True
    reason: str | None = Field(None, description="Why not, and the remedy.")


class Features(BaseModel):
    transcribe: Feature
    people: Feature
    s3_prefixes: list[str] = Field(description="Where your jobs' s3:// addresses may lead.")


@router.get("/methods")
async def list_methods() -> Methods:
    methods = {name: Method.model_validate(method) for name, method in METHODS.items()}
    methods["wang"].max_talkers = dict(DEMIXED_TALKERS)
    return Methods(methods=list(methods.values()))


@router.get("/devices")
async def list_devices() -> Devices:
    """The microphones that the option `device` knows by name."""
    return Devices(devices=list(DEVICES.values()))


@router.get("/features", responses=problems.documented(401, 503))
def get_features(backend: Service, owner: Owner) -> Features:
    """What depends on how the operator has set the service up."""
    transcribe, voice = Feature(), voice_status()
    try:
        workers.require_transcription(backend.engine)
    except InputError as error:
        transcribe = Feature(available=False, reason=error.message)
    people = Feature() if voice.state == "ready" else Feature(available=False, reason=voice.detail)
    return Features(transcribe=transcribe, people=people, s3_prefixes=grants.prefixes(backend.engine, owner))


@router.post(
    "/options",
    responses=problems.documented(400, 401, 413, 415, 422, 503),
    openapi_extra=bodies.described(json="Options", required=False),
)
async def check_options(request: Request, _: Owner) -> dict[str, Any]:
    """Check options without making a job. The answer holds those that differ from their defaults, in standard form."""
    return Options.parse(await bodies.values_of(request)).model_dump(mode="json", exclude_defaults=True)
