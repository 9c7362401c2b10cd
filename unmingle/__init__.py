"""The command line and the Python client: `from unmingle import Client`."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unmingle.client import (
        Client,
        Job,
        JobFailed,
        JobSummary,
        Person,
        Refused,
        Result,
        Transcript,
        UnmingleError,
        Unreachable,
        WaitTimeout,
    )

__all__ = [
    "Client",
    "Job",
    "JobFailed",
    "JobSummary",
    "Person",
    "Refused",
    "Result",
    "Transcript",
    "UnmingleError",
    "Unreachable",
    "WaitTimeout",
]


def __getattr__(name: str) -> Any:
    """The client loads on first use, so that commands which need no HTTP start quickly."""
    if name in __all__:
        return getattr(importlib.import_module("unmingle.client"), name)
    raise AttributeError(f"module 'unmingle' has no attribute {name!r}")
