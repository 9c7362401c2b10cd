"""What requests may hold besides files."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

import pydantic_core
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl, StringConstraints

from api.context import PLAIN_TEXT
from dsp.catalog import METHODS
from dsp.errors import InputError
from dsp.options import Options
from jobs.errors import Refusal
from jobs.inputs import InputFile

MOST_FIELD_BYTES = 2**16
_MOST_METADATA_BYTES = 2**14
_DEEPEST_METADATA = 16

Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=PLAIN_TEXT)]
TalkerName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100, pattern=PLAIN_TEXT)]


def json_object(text: str | bytes) -> dict[str, Any]:
    """Raises `ValueError`."""
    value = pydantic_core.from_json(text, allow_inf_nan=False)
    if not isinstance(value, dict):
        raise ValueError('a JSON object is needed, such as {"room": "B2"}')
    return value


def _checked_metadata(value: Any) -> Any:
    if isinstance(value, str):
        value = json_object(value)
    if len(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) > _MOST_METADATA_BYTES:
        raise ValueError(f"at most {_MOST_METADATA_BYTES} bytes of JSON are allowed")
    if _depth(value) > _DEEPEST_METADATA:
        raise ValueError(f"at most {_DEEPEST_METADATA} levels of nesting are allowed")
    return value


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


class JobFields(Options):
    """The options, and what the service keeps beside them."""

    batch: Label | None = Field(None, description="A label for listing and counting jobs together.")
    metadata: Annotated[dict[str, Any], BeforeValidator(_checked_metadata)] | None = Field(
        None, description="Any JSON object. It comes back with the job and its webhook."
    )
    webhook_url: HttpUrl | None = Field(None, description="Gets a signed message when the job ends.")

    @classmethod
    def given(cls, values: Mapping[str, Any]) -> Self:
        """An empty value stands for the default, since that is what an HTML form sends for a field left alone."""
        return cls.parse({name: value for name, value in values.items() if value not in ("", None)})

    @property
    def options(self) -> Options:
        return Options.model_validate(self.model_dump(include=self.model_fields_set & set(Options.model_fields)))

    def fingerprint(self, inputs: Sequence[InputFile], content: str) -> str:
        """The same for the same files and values. Defaults are left out, so that a new option changes nothing."""
        files = [file.model_dump(include={"role", "name", "size"}) for file in inputs]
        parts = [content, files, self.model_dump(mode="json", exclude_defaults=True)]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class RerunFields(JobFields):
    """What to change. Options and metadata that are left out stay as they were; null means the default."""

    keep_rttm: bool = Field(True, description="Whether to follow the rttm guide again, if there was one.")

    @classmethod
    def after(cls, options: dict[str, Any], metadata: dict[str, Any], changes: dict[str, Any]) -> Self:
        before = options | {"metadata": metadata}
        if "method" in changes and JobFields.given({"method": changes["method"]}).method != options["method"]:
            before |= dict.fromkeys(METHODS[options["method"]].parameters)  # They would not fit the new method.
        return cls.given(before | changes)


class TalkerNames(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"talkers": {"talker-1": "Anna"}}]})

    talkers: dict[Label, TalkerName | None] = Field(description="Names by talker id. Null takes a name away.")


_LISTS = {
    name
    for name, schema in Options.model_json_schema()["properties"].items()
    if any(choice.get("type") == "array" for choice in schema.get("anyOf", [schema]))
}


def merged(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A form's fields by name. A list may come in one field or as a field for each item."""
    values: dict[str, str] = {}
    for name, value in pairs:
        if name in values and name in _LISTS:
            value = f"{values[name]},{value}"
        elif values.get(name, value) != value:
            raise InputError("invalid_option", f"{name:.60} is given twice, with different values; give it once")
        values[name] = value
    return values


def parsed_json(body: bytes) -> dict[str, Any]:
    try:
        return json_object(body)
    except ValueError as error:
        raise Refusal("bad_request", f"the body is not a JSON object: {error}") from None
