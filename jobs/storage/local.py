"""Storage in a local folder or on a shared volume."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

_PIECE_BYTES = 2**19


class LocalStorage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / "scratch"  # On the same file system, so that storing a file only renames it.

    def make_folders(self) -> None:
        for folder in (self.root, self.scratch, self.root / "jobs"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, folder: str, paths: Sequence[Path]) -> None:
        target = self._made(folder)
        for path in paths:
            path.replace(target / path.name)
        self._flush(target)

    def copy(self, source: str, target: str, names: Mapping[str, str]) -> None:
        folder = self._made(target)
        for name, new_name in names.items():
            link_or_copy(self.root / source / name, folder / new_name)
        self._flush(folder)

    def local_folder(self, folder: str) -> Path:
        return self.root / folder

    def fetch(self, folder: str, names: Sequence[str], spare: Path) -> Path:
        for name in names:
            (self.root / folder / name).stat()
        return self.root / folder

    def read(self, key: str, start: int, end: int) -> Iterator[bytes]:
        return _pieces((self.root / key).open("rb"), start, end)

    def remove(self, folder: str) -> None:
        path = self.root / folder
        shutil.rmtree(path, ignore_errors=True)  # A file that a late attempt adds meanwhile must not spare the rest.
        while path.exists():
            with suppress(FileNotFoundError):  # Another process is removing it too.
                shutil.rmtree(path)
        if path.parent.parent != self.root:
            with suppress(OSError):
                path.parent.rmdir()  # Empty if a late attempt made it again for a deleted job.

    def check(self) -> None:
        with tempfile.TemporaryFile(dir=self.scratch) as probe:
            probe.write(bytes(2**16))

    def _made(self, folder: str) -> Path:
        (self.root / Path(folder).parts[0]).mkdir(mode=0o700, exist_ok=True)  # The root may be open to others.
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        return self.root / folder

    def _flush(self, folder: Path) -> None:
        """The row that points here is about to be committed, and must not outlive the files in a power cut."""
        for path in (*folder.iterdir(), folder, folder.parent, folder.parent.parent):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # Not every file system has links.
        shutil.copyfile(source, target)


def _pieces(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        for offset in range(start, end, _PIECE_BYTES):
            yield file.read(min(_PIECE_BYTES, end - offset))
