"""The Python client. It imports nothing of the service or the library; docs/client.md is its manual."""

from unmingle.client.calls import Client
from unmingle.client.documents import Job, JobSummary, Person, Result, Transcript
from unmingle.client.errors import JobFailed, Refused, UnmingleError, Unreachable, WaitTimeout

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
