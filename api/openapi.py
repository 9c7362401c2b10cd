"""The OpenAPI schema, with the bodies that routes read by themselves."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from api.forms import EditFields, JobFields, NewPerson, RerunFields
from api.problems import Problem
from dsp.options import Options

_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
_FILES = {
    "file": {
        "type": "array",
        "items": _FILE,
        "minItems": 1,
        "description": "The recording. Repeat for consecutive parts, or for one mono file per channel.",
    },
    "reference": {"type": "array", "items": _FILE, "description": "One clean file per talker. Turns scoring on."},
    "rttm": _FILE | {"description": "Who spoke when, from your own diarizer. Steers and names the tracks."},
}


def build(app: FastAPI) -> dict[str, Any]:
    schema = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    schema["servers"] = [{"url": "."}]  # Wherever this schema was found, which a proxy may have moved.
    _, ours = models_json_schema(
        [(model, "validation") for model in (JobFields, RerunFields, EditFields, NewPerson, Options, Problem)],
        ref_template="#/components/schemas/{model}",
    )
    models = schema["components"]["schemas"]
    models.update(ours["$defs"])
    models["Upload"] = _form(models["JobFields"], _FILES)
    models["RerunUpload"] = _form(models["RerunFields"], {name: _FILES[name] for name in ("reference", "rttm")})
    sample = _FILE | {"description": "Some ten seconds of this person alone, in any ordinary audio file."}
    name = {"properties": {"name": models["NewPerson"]["properties"]["name"]}}
    models["VoiceSample"] = _form(name, {"file": sample}) | {"required": ["file"]}
    models["JobFields"]["required"] = ["url"]
    return schema


def _form(model: dict[str, Any], files: dict[str, Any]) -> dict[str, Any]:
    fields = {name: _as_form_field(field) for name, field in model["properties"].items()}
    if "metadata" in fields:
        fields["metadata"] = {"type": "string", "description": fields["metadata"]["description"]}
    return {"type": "object", "additionalProperties": False, "properties": files | fields}


def _as_form_field(field: dict[str, Any]) -> dict[str, Any]:
    """A form has no null: the field is just left out."""
    choices = [choice for choice in field.get("anyOf", []) if choice.get("type") != "null"]
    rest = {key: value for key, value in field.items() if key != "anyOf" and value is not None}
    return rest | (choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {})
