"""How option values may be typed: form fields and flags arrive as text."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from dsp.errors import InputError
from dsp.options.mistakes import in_plain_words

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d{1,2}")


class OptionGroup(BaseModel):
    """Takes text or JSON values, and raises `InputError` naming each bad one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError("invalid_option", in_plain_words(error.errors())) from None

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        return cls(**values)


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _split(value: Any) -> Any:
    """Commas part a list, unless something else does too: then they may be decimal commas, as in 40,5; 160,2."""
    if not isinstance(value, str):
        return value
    groups = [group for text in re.findall(r"[^\s;\[\]()\"']+", value) if (group := text.strip(","))]
    decimal = [bool(_DECIMAL_COMMA.fullmatch(group)) for group in groups if "," in group]
    if len(groups) > 1 and any(decimal):
        if ";" not in value or not all(decimal):
            raise ValueError("its commas could part numbers or decimals; write it like 40.5, 160.2")
        return [group.replace(",", ".") for group in groups]
    return [item for group in groups for item in group.split(",") if item]


AnyCase = BeforeValidator(_lowered)
CommaSeparated = BeforeValidator(_split)
