"""What the last download put into a folder, and what a later one may therefore skip or replace."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import field
from pathlib import Path
from typing import Self

from unmingle.client.documents import Job, Result
from unmingle.client.records import Record
from unmingle.client.s3 import Location

RESULT_FILE = "result.json"
# No separator, drive or leading dot, so a name can neither leave the folder nor be taken for the receipt.
PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


class Receipt(Record):
    file_name = ".unmingle-job.json"

    job_id: str | None = None
    """None until all of the job's files are in place."""
    idempotency_key: str | None = None
    files: list[str] = field(default_factory=list)
    upload_id: str | None = None
    recording_sha256: list[str] | None = None
    talker_names: dict[str, str] = field(default_factory=dict)
    text_sha256: dict[str, str] | None = None
    """The text files as they came, to tell whether the user has edited one."""

    def __post_init__(self) -> None:
        if not all(map(PLAIN_NAME.fullmatch, self.files)):
            raise ValueError("a receipt lists only plain file names")

    @classmethod
    def for_job(cls, job: Job, text_sha256: Mapping[str, str]) -> Self:
        return cls(
            job_id=job.id,
            idempotency_key=job.idempotency_key,
            files=[file.name for file in job.files],
            upload_id=job.upload_id,
            recording_sha256=_recording_sha256(job),
            talker_names=_talker_names(job),
            text_sha256=dict(text_sha256),
        )

    def present(self, folder: Location) -> set[str]:
        return names_in(folder).intersection(self.files) if self.files else set()

    def has_names_of(self, job: Job) -> bool:
        return self.talker_names == _talker_names(job)

    def unedited_texts(self, folder: Location, job: Job) -> dict[str, str]:
        """The digest of each of the job's text files that is still as it came."""
        digests = digests_of(folder, self.present(folder).intersection(text_files(job)))
        if self.text_sha256 is None and isinstance(folder, Path) and digests:  # The first release kept no digests.
            saved_ns = (folder / self.file_name).stat().st_mtime_ns
            return {name: digest for name, digest in digests.items() if (folder / name).stat().st_mtime_ns <= saved_ns}
        return dict(digests.items() & (self.text_sha256 or {}).items())

    def is_of_same_sound(self, folder: Location, job: Job) -> bool:
        if self.upload_id == job.upload_id or self.job_id == job.id:
            return True
        if self.upload_id:
            return bool(self.recording_sha256) and self.recording_sha256 == _recording_sha256(job)
        # The first release kept no digests, and leaves only the recording's name and exact length to go by.
        ours, theirs = result_in(folder), job.result
        return bool(
            ours and theirs and (ours.recording_id, ours.input.duration) == (theirs.recording_id, theirs.input.duration)
        )


def names_in(folder: Location) -> set[str]:
    try:
        return {path.name for path in folder.iterdir()}
    except FileNotFoundError:
        return set()


def result_in(folder: Location) -> Result | None:
    try:
        return Result.model_validate_json((folder / RESULT_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def text_files(job: Job) -> set[str]:
    """Those that can hold the talkers' names."""
    return {file.name for file in job.files}.difference(job.result.audio_files if job.result else ())


def digests_of(folder: Location, names: Iterable[str]) -> dict[str, str]:
    return {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names}


def _talker_names(job: Job) -> dict[str, str]:
    return {talker.id: talker.name for talker in job.result.talkers if talker.name} if job.result else {}


def _recording_sha256(job: Job) -> list[str] | None:
    digests = [file.sha256 or "" for file in job.inputs if file.role == "file"]
    return digests if all(digests) else None
