"""Putting a job's files into a folder, on disk or in S3, without replacing anything that should stay."""

import dataclasses
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from unmingle.client.documents import File, Job
from unmingle.client.errors import UnmingleError
from unmingle.client.receipt import PLAIN_NAME, RESULT_FILE, Receipt, digests_of, names_in, text_files
from unmingle.client.s3 import Location, S3Path

_STAGING_PREFIX = ".unmingle-download-"
_REAPER_PROJECT = "talkers.rpp"


def fill(
    folder: Location, job: Job, fetch: Callable[[Sequence[File], Path], None], *, only_missing: bool, replace: bool
) -> None:
    """`fetch` puts files into an empty folder. They replace the last download only if all goes well."""
    for file in job.files:
        if not PLAIN_NAME.fullmatch(file.name):
            raise UnmingleError("bad_answer", f"the server lists {file.name!r:.80}, which is not a plain file name")
    earlier = _replaceable(folder, job, replace)
    kept, digests = set[str](), {}
    if only_missing and earlier.job_id == job.id:
        kept, digests = earlier.present(folder), earlier.unedited_texts(folder, job)
        if not earlier.has_names_of(job):
            kept -= digests.keys()
    if not kept:
        _refuse_saved_project(folder, earlier)
    with _staging(folder) as staging:
        fetch([file for file in job.files if file.name not in kept], staging)
        receipt = Receipt.for_job(job, digests | digests_of(staging, text_files(job) - kept))
        earlier = _replaceable(folder, job, replace)  # Much time may have passed.
        if not kept:  # Otherwise the earlier receipt stays true throughout, and goes on protecting the user's edits.
            _refuse_saved_project(folder, earlier)
            dataclasses.replace(receipt, job_id=None, files=sorted({*earlier.files, *receipt.files})).save(folder)
            # result.json goes first and comes last, so where it stands, everything that it lists is there.
            for name in sorted(earlier.files, key=lambda name: name != RESULT_FILE):
                (folder / name).unlink(missing_ok=True)
        for path in sorted(staging.iterdir(), key=lambda path: path.name == RESULT_FILE):
            _move(path, folder / path.name)
    # Last of all, as nothing comes back to tidy a folder whose receipt names its job.
    receipt.save(folder)


def other_sound(folder: Location) -> UnmingleError:
    remedy = "move it, choose another folder, or ask for it to be replaced (--replace, or replace=True)"
    return UnmingleError("bad_output_folder", f"{folder} holds the result of another recording; {remedy}")


def _replaceable(folder: Location, job: Job, replace: bool) -> Receipt:
    """The folder's receipt. Raises if the job's files would destroy anything."""
    earlier, present = Receipt.of(folder), names_in(folder)
    # Some disks ignore letter case.
    wanted = {file.name.casefold() for file in job.files}
    for name in sorted(present.difference(earlier.files)):
        if name.casefold() in wanted:
            message = f"{folder / name} is not from an earlier download; move it, or choose another folder"
            raise UnmingleError("bad_output_folder", message)
    if present.intersection(earlier.files) and not (replace or earlier.is_of_same_sound(folder, job)):
        raise other_sound(folder)
    return earlier


def _refuse_saved_project(folder: Location, earlier: Receipt) -> None:
    """Reaper saves the user's work into the project that it opened. A broken-off download has been checked already."""
    if not earlier.job_id or earlier.text_sha256 is None:  # The first release wrote neither digests nor projects.
        return
    if digests_of(folder, earlier.present(folder) & {_REAPER_PROJECT}).items() - earlier.text_sha256.items():
        message = f"{folder / _REAPER_PROJECT} holds work saved in Reaper; move it, or choose another folder"
        raise UnmingleError("bad_output_folder", message)


@contextmanager
def _staging(folder: Location) -> Iterator[Path]:
    """An empty folder from which files can move into `folder`. It takes the place of any that a killed run left."""
    if isinstance(folder, S3Path):
        parent = Path(tempfile.gettempdir())
        prefix = _STAGING_PREFIX + hashlib.sha256(str(folder).encode()).hexdigest()
    else:
        parent, prefix = folder, _STAGING_PREFIX
    is_new = not parent.exists()
    parent.mkdir(parents=True, exist_ok=True)
    for abandoned in parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    try:
        with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as staging:
            yield Path(staging)
    finally:
        if is_new:
            with suppress(OSError):
                parent.rmdir()


def _move(file: Path, target: Location) -> None:
    if isinstance(target, S3Path):
        target.upload(file)
    else:
        file.replace(target)
