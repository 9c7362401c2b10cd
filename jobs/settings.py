"""The operator's settings, from `UNMINGLE_*` variables. docs/operations.md explains each."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from dsp.errors import InputError
from dsp.limits import Limits


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="UNMINGLE_", env_ignore_empty=True, frozen=True)

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Path("unmingle-data")
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    storage_url: str | None = Field(None, repr=False)
    first_key: str | None = Field(None, min_length=32, repr=False)

    max_queued_jobs: int = Field(10_000, gt=0)
    max_stored_bytes: int = Field(2**40, gt=0)
    upload_stall_seconds: float = Field(60, gt=0)
    retention_days: float | None = Field(None, gt=0, le=36_500)

    warm_up: bool = True
    short_job_seconds: float = Field(60, ge=0)
    time_limit_seconds: float = Field(300, gt=0)
    time_limit_factor: float = Field(20, ge=0)
    lease_seconds: float = Field(20, ge=1)
    max_failures: int = Field(3, gt=0)

    url_allow_private: bool = False
    webhook_allow_private: bool = False
    webhook_retry_seconds: float = Field(5, gt=0)

    log_format: Literal["auto", "json", "text"] = "auto"

    @classmethod
    def load(cls) -> Self:
        """Raises `InputError` naming each bad variable, but not its value, which may be a secret."""
        try:
            return cls()
        except ValidationError as error:
            problems = [
                ": ".join([*(f"UNMINGLE_{name}".upper() for name in problem["loc"]), problem["msg"]])
                for problem in error.errors()
            ]
            raise InputError("invalid_setting", "; ".join(problems).replace("Value error, ", "")) from None

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    def time_limit(self, recording_seconds: float | None) -> float:
        return self.time_limit_seconds + self.time_limit_factor * (recording_seconds or self.max_seconds)

    @model_validator(mode="after")
    def _urls_are_of_known_kinds(self) -> Self:
        for name, starts in {
            "database_url": ("sqlite:///", "postgresql://", "postgres://", "postgresql+psycopg://"),
            "broker_url": ("redis://", "rediss://"),
            "storage_url": ("s3://", "file:///", "/"),
        }.items():
            if (url := getattr(self, name)) and not url.startswith(starts):
                raise ValueError(f"UNMINGLE_{name.upper()} must start with {' or '.join(starts)}")
        return self
