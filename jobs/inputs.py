"""The files a job was given."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Row

from dsp.errors import InputError
from dsp.limits import Limits

Role = Literal["file", "reference", "rttm"]

_LONGEST_NAME = 255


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


def display_name(path: str) -> str:
    """Only ever shown."""
    name = re.split(r"[/\\]", path)[-1]
    return re.sub(r"[\x00-\x1f\x7f]", " ", name)[-_LONGEST_NAME:].strip() or "recording"


def check_counts(inputs: Sequence[InputFile], limits: Limits) -> None:
    counts = Counter[str](file.role for file in inputs)
    for role, most in {"file": limits.max_parts, "reference": limits.max_references, "rttm": 1}.items():
        if counts[role] > most:
            raise InputError("too_many_files", f"{role} is given more often than the limit of {most}")


def check_sizes(inputs: Sequence[InputFile], limits: Limits) -> None:
    if sum(file.size for file in inputs) > limits.max_bytes:
        raise InputError("too_large", f"the files are larger than the limit of {limits.max_bytes:,} bytes")
    for file in inputs:
        if file.role == "rttm" and file.size > limits.max_guide_bytes:
            raise InputError("too_large", f"{file.name} is larger than the limit of {limits.max_guide_bytes:,} bytes")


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
