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
    if args.folder != "-":
        return _report("Backed up", saving.back_up(backend, Path(args.folder)))
    if sys.stdout.isatty():
        raise Refusal("invalid_option", "send the backup to a file, and give docker compose the flag -T")
    if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
        os.fchmod(sys.stdout.fileno(), 0o600)
    with closing(ScratchFolder(backend.storage.scratch)) as scratch:
        contents = saving.back_up(backend, scratch.path)
        with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as archive:
            archive.add(scratch.path, ".")
    return _report("Backed up", contents)


def restore(backend: Backend, args: Namespace) -> int:
    if args.folder != "-":
        return _report("Restored and checked", restoring.restore(backend, Path(args.folder), replace=args.replace))
    with closing(ScratchFolder(backend.storage.scratch)) as scratch:
        try:
            with tarfile.open(fileobj=sys.stdin.buffer, mode="r|*") as archive:
                archive.extractall(scratch.path, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise Refusal("bad_backup", f"the input is no whole tar file ({error}); nothing was changed") from None
        return _report("Restored and checked", restoring.restore(backend, scratch.path, replace=args.replace))


def _report(done: str, contents: Contents) -> int:
    print(f"{done}: {contents.jobs:,} jobs, {contents.people:,} people, {contents.size:,} bytes.", file=sys.stderr)
    for key in contents.lost:
        print(f"unmingle: {key} was already missing or damaged in the storage that was backed up", file=sys.stderr)
    return 1 if contents.lost else 0
