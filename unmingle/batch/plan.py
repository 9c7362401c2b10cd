"""From the paths that the user named to recordings, each with a result folder of its own."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from dsp.errors import InputError
from dsp.export import RESULT_FILE
from dsp.result import Result
from unmingle.batch.takes import Take, in_natural_order, takes_among
from unmingle.client.folder import Receipt

Join = Literal["auto", "never", "folder"]

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".bw64", ".w64", ".amb", ".ambix", ".caf", ".aif", ".aiff", ".aifc"}
    | {".flac", ".ogg", ".oga", ".opus", ".mp4", ".m4a", ".mov", ".webm", ".mkv", ".mka"}
)


@dataclass(frozen=True)
class Recording:
    name: Path
    """Its result folder, relative to the output folder."""
    take: Take


@dataclass
class Plan:
    recordings: list[Recording] = field(default_factory=list)
    not_audio: list[Path] = field(default_factory=list)
    unreadable: list[OSError] = field(default_factory=list)


def make_plan(given: Sequence[Path], join: Join) -> Plan:
    """Result folders mirror the recordings' places below the deepest folder that holds everything given."""
    for path in given:
        if not path.exists():
            raise InputError("unreadable_file", f"{path} does not exist; check the path")
    paths = [Path(os.path.abspath(path)) for path in given]  # noqa: PTH100  Links keep their own names.
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    plan, by_folder, visited = Plan(), defaultdict(set), set[Path]()
    for path in paths:
        for file in _audio_below(path, plan, visited) if path.is_dir() else [path]:
            by_folder[file.parent].add(file)
    for folder, files in sorted(by_folder.items()):
        takes = _takes(folder, list(files), join)
        names = _folder_names(takes, folder)
        plan.recordings += [
            Recording(folder.relative_to(root) / name, take) for name, take in zip(names, takes, strict=True)
        ]
    if not plan.recordings:
        kinds = ", ".join(sorted(AUDIO_SUFFIXES))
        raise InputError("no_file", f"no recording was found in {', '.join(map(str, given))}; looked for {kinds}")
    return plan


def _audio_below(folder: Path, plan: Plan, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # Links may lead in a circle.
        return
    visited.add(folder.resolve())
    results = _result_files(folder)
    try:
        entries = sorted((path, path.is_dir()) for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        plan.unreadable.append(error)
        return
    for path, is_folder in entries:
        if is_folder:
            yield from _audio_below(path, plan, visited)
        elif path.name in results:
            continue
        elif path.suffix.lower() in AUDIO_SUFFIXES:
            yield path
        else:
            plan.not_audio.append(path)


def _result_files(folder: Path) -> set[str]:
    """What a download or `unmingle separate` has put there."""
    names = set(Receipt.of(folder).files)
    with suppress(OSError, ValidationError):
        names.update(Result.model_validate_json((folder / RESULT_FILE).read_bytes()).audio_files)
    return names


def _takes(folder: Path, files: list[Path], join: Join) -> list[Take]:
    if join == "auto":
        return takes_among(files)
    if join == "folder" and files[1:]:
        return [Take(in_natural_order(files), folder.name, "one recording, by --join folder")]
    return [Take([file], file.stem) for file in in_natural_order(files)]


def _folder_names(takes: Sequence[Take], folder: Path) -> list[str]:
    """Different even where letter case is ignored, and never `..` or hidden."""
    names = [take.stem.strip(". ") or folder.name.strip(". ") or "recording" for take in takes]
    for telling_apart in (lambda path: path.suffix[1:], lambda path: hashlib.sha256(bytes(path)).hexdigest()[:8]):
        uses = Counter(name.casefold() for name in names)
        names = [
            f"{name}-{telling_apart(Path(take.files[0].name))}" if uses[name.casefold()] > 1 else name
            for name, take in zip(names, takes, strict=True)
        ]
    return names
