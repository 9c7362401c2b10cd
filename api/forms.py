"""What requests may hold besides files."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

import pydantic_core
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl, StringConstraints
from sqlalchemy import Row

from api.context import ID_PATTERN
from dsp.catalog import METHODS
from dsp.edits import Edits, parse_edits
from dsp.edits.kinds import OneLine, TalkerName
from dsp.errors import InputError
from dsp.options import EditOptions, Options
from dsp.options.fields import OptionGroup
from dsp.options.output import MixOptions
from jobs import urls
from jobs.errors import Refusal
from jobs.inputs import InputFile

MOST_FIELD_BYTES = 2**16
_MOST_METADATA_BYTES = 2**14
_DEEPEST_METADATA = 16
_EMPTY = ("", None)  # Both stand for the default: an HTML form sends the first for a field left alone.


Label = Annotated[str, StringConstraints(min_length=1, max_length=200), OneLine]
Address = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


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


class Fields(OptionGroup):
    @classmethod
    def given(cls, values: Mapping[str, Any]) -> Self:
        return cls.parse({name: value for name, value in values.items() if value not in _EMPTY})


class Labels(Fields):
    """What the service keeps beside any job."""

    batch: Label | None = Field(None, description="A label for listing and counting jobs together.")
    metadata: Annotated[dict[str, Any], BeforeValidator(_checked_metadata)] | None = Field(
        None, description="Any JSON object. It comes back with the job and its webhook."
    )
    webhook_url: HttpUrl | None = Field(None, description="Gets a signed message when the job ends.")

    def fingerprint(self, inputs: Sequence[InputFile], content: str) -> str:
        """The same for the same files and values. Defaults are left out, so that a new option changes nothing."""
        files = [file.url or file.model_dump(include={"role", "name", "size"}) for file in inputs]
        values = self.model_dump(mode="json", exclude_defaults=True)
        for name in values.keys() & {"url", "reference_url", "rttm_url"}:
            values[name] = [urls.unsigned(one) for one in ([values[name]] if name == "rttm_url" else values[name])]
        return hashlib.sha256(json.dumps([content, files, values], sort_keys=True).encode()).hexdigest()


class SeparationFields(Labels, Options):
    reference_url: Annotated[list[Address], OneOrMore] = Field([], description="References, by their addresses.")
    rttm_url: Address | None = Field(None, description="The guide, by its address.")

    @property
    def options(self) -> Options:
        return Options.parse(self.model_dump(include=self.model_fields_set & set(Options.model_fields)))

    def addressed(self) -> list[InputFile]:
        guides = [urls.input_at("rttm", self.rttm_url)] if self.rttm_url else []
        return [*(urls.input_at("reference", address) for address in self.reference_url), *guides]


class JobFields(SeparationFields):
    """A recording by its address, with its options."""

    url: Annotated[list[Address], OneOrMore] = Field(
        [], description="The recording's https:// or s3:// address, or one for each part or channel."
    )

    def addressed(self) -> list[InputFile]:
        return [*(urls.input_at("file", address) for address in self.url), *super().addressed()]


class RerunFields(SeparationFields):
    """What to change. Options and metadata that are left out stay as they were; null means the default."""

    keep_rttm: bool = Field(True, description="Whether to follow the rttm guide again, if there was one.")
    drop_references: Annotated[list[str], OneOrMore] = Field([], description="By their names in `inputs`.")

    @classmethod
    def after(cls, job: Row, changes: dict[str, Any]) -> Self:
        before = job.options | {"metadata": job.metadata}
        if "method" in changes and JobFields.given({"method": changes["method"]}).method != before["method"]:
            before |= dict.fromkeys(METHODS[before["method"]].parameters)  # They would not fit the new method.
        return cls.given(_changed(before, changes))


class EditFields(Labels):
    """Options and metadata that are left out stay as they were; null means the default."""

    edits: Edits = Field([], description="Carried out in order.")
    options: EditOptions = EditOptions()

    @classmethod
    def after(cls, job: Row, values: dict[str, Any]) -> Self:
        changes = values.get("options") or {}
        if not isinstance(changes, dict):
            raise InputError("invalid_option", 'options must be a JSON object, such as {"transcribe": true}')
        for name in sorted(changes.keys() & Options.model_fields.keys() - EditOptions.model_fields.keys()):
            raise InputError("invalid_option", f"{name} needs a new separation; send it to the job's /rerun")
        if not (values.get("edits") or changes):
            raise InputError("invalid_edit", 'there is nothing to do; send "edits", "options" or both')
        before = {name: value for name, value in job.options.items() if name in EditOptions.model_fields}
        options = {name: value for name, value in _changed(before, changes).items() if value not in _EMPTY}
        parsed = {"edits": parse_edits(values.get("edits") or []), "options": EditOptions.parse(options)}
        return cls.given({"metadata": job.metadata} | values | parsed)


def _changed(options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Only the changes say whether a mix is asked for: a job's stored options hold every setting of it."""
    of_mix = {name: value for name, value in changes.items() if name in MixOptions.model_fields and value not in _EMPTY}
    mix = MixOptions.parse(of_mix).mix if of_mix or "mix" in changes else options.get("mix", False)
    return options | changes | {"mix": mix}


class TalkerNames(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"talkers": {"talker-1": "Anna"}}]})

    talkers: dict[Label, TalkerName | None] = Field(description="Names by talker id. Null takes a name away.")


class PersonName(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), OneLine]


class NewPerson(Fields):
    name: TalkerName | None = Field(
        None, description="By default the talker's name, or the sample's without its ending."
    )
    job_id: str | None = Field(None, pattern=ID_PATTERN, description="A job that has succeeded.")
    talker: Label | None = Field(None, description="The id of one of its talkers.")


_LISTS = {
    name
    for name, schema in Options.model_json_schema()["properties"].items()
    if any(choice.get("type") == "array" for choice in schema.get("anyOf", [schema]))
}
_LISTS_OF_ANY_TEXT = {"url", "reference_url", "drop_references"}


def merged(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A form's fields by name. A list may come as a field for each item, and an option's in one field too."""
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in _LISTS_OF_ANY_TEXT:
            values.setdefault(name, []).extend([value] if value else [])
        elif name in values and name in _LISTS:
            values[name] += f",{value}"
        elif values.setdefault(name, value) != value:
            raise InputError("invalid_option", f"{name:.60} is given twice, with different values; give it once")
    return values


def parsed_json(body: bytes) -> dict[str, Any]:
    try:
        return json_object(body)
    except ValueError as error:
        raise Refusal("bad_request", f"the body is not a JSON object: {error}") from None
