"""`unmingle backup` and `unmingle restore`. For the folder, `-` stands for a tar stream, which suits containers."""

import os
import stat
import sys
import tarfile
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from jobs.backend import Backend
from jobs.backup import restoring, saving
from jobs.backup.layout import Contents
from jobs.errors import Refusal
from jobs.scratch import ScratchFolder


def backup(backend: Backend, args: Namespace) -> int:
    os.umask(0o077)
    if (stored := backend.storage.local_folder("jobs")) and not stored.is_dir():
        raise Refusal(
            "unavailable", f"there is no storage at {stored.parent}; check --data-dir and UNMINGLE_STORAGE_URL"
        )
    if args.folder != "-":
        return _backed_up(saving.back_up(backend, Path(args.folder)))
    if sys.stdout.isatty():
        raise Refusal("invalid_option", "send the backup to a file, and give docker compose the flag -T")
    if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
        os.fchmod(sys.stdout.fileno(), 0o600)
    backend.storage.make_folders()
    with closing(ScratchFolder(backend.storage.scratch)) as scratch:
        contents = saving.back_up(backend, scratch.path)
        with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
            archive.add(scratch.path, ".")
    return _backed_up(contents)


def restore(backend: Backend, args: Namespace) -> int:
    if args.folder != "-":
        return _restored(restoring.restore(backend, Path(args.folder), replace=args.replace))
    with closing(ScratchFolder(backend.storage.scratch)) as scratch:
        try:
            with tarfile.open(fileobj=sys.stdin.buffer, mode="r|*") as archive:
                archive.extractall(scratch.path, filter="data")
        except (tarfile.TarError, EOFError, KeyError, ValueError) as error:  # A link to nothing; a garbled header.
            raise Refusal("bad_backup", f"the input is no whole tar file ({error}); nothing was changed") from None
        return _restored(restoring.restore(backend, scratch.path, replace=args.replace))


def _backed_up(contents: Contents) -> int:
    status = _report("Backed up", contents, "was already missing or damaged in the storage")
    if contents.secret_urls:
        note = f"It holds the passwords and queries of {contents.secret_urls:,} URLs that jobs have yet to fetch."
        print(note, file=sys.stderr)
    return status


def _restored(contents: Contents) -> int:
    done = "Restored, but not whole" if contents.lost else "Restored and checked"
    return _report(done, contents, "is missing or damaged in the backup")


def _report(done: str, contents: Contents, loss: str) -> int:
    print(f"{done}: {contents.jobs:,} jobs, {contents.people:,} people, {contents.size:,} bytes.", file=sys.stderr)
    for key in contents.lost:
        print(f"unmingle: {key} {loss}", file=sys.stderr)
    return 1 if contents.lost else 0
