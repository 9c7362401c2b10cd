"""JSON to and from frozen dataclasses, in pure Python."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from typing import Any, Literal, Self, dataclass_transform
from uuid import UUID

import cattrs
from cattrs.gen import make_dict_structure_fn
from cattrs.preconf.json import make_converter

_converter = make_converter()


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Document:
    """Each subclass is a frozen dataclass. Fields that it does not declare, from a newer writer, are attributes too."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def model_validate(cls, value: Any) -> Self:
        """From JSON values. Raises a `ValueError` that names the first field at fault."""
        if not isinstance(value, dict):
            raise ValueError("a JSON object is needed")
        try:
            return _converter.structure(value, cls)
        except cattrs.BaseValidationError as error:
            raise ValueError(cattrs.transform_error(error)[0]) from None

    @classmethod
    def model_validate_json(cls, text: str | bytes) -> Self:
        return cls.model_validate(json.loads(text))

    def model_dump(self, *, mode: Literal["python", "json"] = "python") -> dict[str, Any]:
        """As dicts and lists. With `json`, times become text."""
        return json_values(self) if mode == "json" else _converter.unstructure(self)

    def model_dump_json(self, *, indent: int | None = None) -> str:
        return as_json(self, indent)


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(_converter.unstructure(value), indent=indent, default=_encoded)


def json_values(value: Any) -> Any:
    """In the types that JSON has."""
    return json.loads(as_json(value))


def _encoded(value: Any) -> Any:
    if isinstance(value, datetime | time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, UUID | Decimal):
        return str(value)
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def _reader_of(kind: type[Document]) -> Callable[[Any, type], Document]:
    declared = make_dict_structure_fn(kind, _converter)

    def read(fields: Any, _: type) -> Document:
        document = declared(fields, kind)
        vars(document).update(fields | vars(document))
        return document

    return read


def _is_document(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Document)


_converter.register_structure_hook_factory(_is_document, _reader_of)
_converter.register_unstructure_hook_func(_is_document, lambda document: _converter.unstructure(vars(document)))
_converter.register_unstructure_hook(datetime, lambda moment: moment)
