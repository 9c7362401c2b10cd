"""The kinds of edit, as users write them in JSON."""

import unicodedata
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
    model_validator,
)

from dsp.errors import InputError
from dsp.options.mistakes import in_plain_words

RESIDUAL, NEW = "residual", "new"
MOST_EDITS = 1000


def _one_line(text: str) -> str:
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise ValueError("it must be one line of text, without tabs or other control characters")
    return text


OneLine = AfterValidator(_one_line)
TalkerId = Annotated[str, StringConstraints(max_length=40)]
TalkerName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100), OneLine]


class _Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )


class Merge(_Strict):
    merge: list[TalkerId] = Field(min_length=2, description="Talkers who are one person. The first id is kept.")


class Discard(_Strict):
    discard: TalkerId = Field(description="A talker who is not a person. The sound goes to the residual.")


class Stretch(_Strict):
    source: TalkerId = Field(alias="from", description="A talker's id, or residual.")
    to: TalkerId = Field(description="A talker's id, new, or residual.")
    start: float = Field(ge=0)
    end: float

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.end <= self.start:
            raise ValueError(f"end ({self.end:g}) must come after start ({self.start:g})")
        return self


class Move(_Strict):
    move: Stretch


class Rename(_Strict):
    rename: dict[TalkerId, TalkerName | None] = Field(description="Names by id. Null takes a name away.")


def _kind(edit: Any) -> str | None:
    keys = type(edit).model_fields if isinstance(edit, BaseModel) else edit
    return next(iter(keys)) if isinstance(keys, dict) and len(keys) == 1 else None


def _of_one_kind(edit: Any) -> Any:
    if _kind(edit) not in ("merge", "discard", "move", "rename"):
        raise ValueError("an edit has exactly one of the keys merge, discard, move and rename")
    return edit


Edit = Annotated[
    Annotated[Merge, Tag("merge")]
    | Annotated[Discard, Tag("discard")]
    | Annotated[Move, Tag("move")]
    | Annotated[Rename, Tag("rename")],
    Discriminator(_kind),
    BeforeValidator(_of_one_kind),
]
Edits = Annotated[list[Edit], Field(max_length=MOST_EDITS)]


class _Listed(BaseModel):
    edits: Edits


def parse_edits(values: Any) -> list[Edit]:
    """Edits from JSON values. Raises `InputError`."""
    try:
        return _Listed(edits=values).edits
    except ValidationError as error:
        raise InputError("invalid_edit", in_plain_words(error.errors()[:1])) from None
