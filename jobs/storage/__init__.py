"""Where recordings and results are kept: a folder, or an S3 bucket. Folders in it hold plain files only."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from jobs.settings import Settings


class Storage(Protocol):
    """A missing file raises `FileNotFoundError`, and any other fault `OSError`."""

    scratch: Path
    """A local folder for files on their way in."""

    def make_folders(self) -> None:
        """Those that it needs on this machine."""

    def put(self, folder: str, paths: Sequence[Path]) -> None:
        """Store files durably under their own names. They may be moved away in the process."""

    def copy(self, source: str, target: str, names: Mapping[str, str]) -> None:
        """`names` gives each file's name in `target`."""

    def local_folder(self, folder: str) -> Path | None:
        """Where the folder can be read in place, if it can."""

    def fetch(self, folder: str, names: Sequence[str], spare: Path) -> Path:
        """A local folder with these files: `spare` if they have to be downloaded."""

    def read(self, key: str, start: int, end: int) -> Iterator[bytes]:
        """Opens the file at once, then gives bytes `start` to `end`, exclusive, in pieces."""

    def remove(self, folder: str) -> None: ...

    def check(self) -> None:
        """Raise unless a file can be written now."""


def open_storage(settings: Settings, *, make_folders: bool = True) -> Storage:
    url = settings.storage_url or str(settings.data_dir / "files")
    if url.startswith("s3://"):
        from jobs.storage.s3 import S3Storage

        storage: Storage = S3Storage(url, scratch=settings.data_dir / "scratch")
    else:
        from jobs.storage.local import LocalStorage

        storage = LocalStorage(Path(unquote(urlsplit(url).path) if url.startswith("file://") else url))
    if make_folders:
        storage.make_folders()
    return storage


def job_folder(job_id: str) -> str:
    return f"jobs/{job_id}"


def input_folder(job_id: str) -> str:
    return f"{job_folder(job_id)}/input"


def attempt_folder(job_id: str, attempt: int) -> str:
    return f"{job_folder(job_id)}/attempt-{attempt}"
