"""The files a job was given."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Row

Role = Literal["file", "reference", "rttm"]


class InputFile(BaseModel):
    role: Role = Field(description="The form field it came in.")
    name: str = Field(description="The name it came with.")
    size: int = Field(description="0 while it is yet to be fetched.")
    sha256: str | None = Field(None, description="Of its content, if it was fetched or came with an Idempotency-Key.")
    url: str | None = Field(None, description="Where it is fetched from, without the query and any password.")
    address: str | None = Field(None, exclude=True, repr=False)
    """The whole URL, for as long as the file is yet to be fetched."""


def inputs_of(job: Row) -> list[InputFile]:
    addresses = job.addresses or [None] * len(job.inputs)
    return [InputFile(**file, address=address) for file, address in zip(job.inputs, addresses, strict=True)]


def by_stored_name(inputs: Sequence[InputFile]) -> dict[str, InputFile]:
    """file-1, file-2, reference-1 and so on: users' names never reach the storage."""
    seen: Counter[str] = Counter()
    files = {}
    for file in inputs:
        seen[file.role] += 1
        files[f"{file.role}-{seen[file.role]}"] = file
    return files


def stored_names(inputs: Sequence[InputFile]) -> list[str]:
    return list(by_stored_name(inputs))


def pipeline_arguments(inputs: Sequence[InputFile], folder: Path) -> dict[str, Any]:
    """The files in `folder`, as `precheck` and `separate` take them."""
    files = {folder / name: file for name, file in by_stored_name(inputs).items()}

    def having(role: Role) -> list[Path]:
        return [path for path, file in files.items() if file.role == role]

    return {
        "paths": having("file"),
        "references": having("reference"),
        "guide": next(iter(having("rttm")), None),
        "names": {path: file.name for path, file in files.items()},
    }
