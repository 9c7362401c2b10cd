"""From the paths that the user named to recordings, each with a result folder of its own."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Literal

from unmingle.batch.grouping import FileGroup, group_files, in_natural_order
from unmingle.batch.settings import SETTINGS_FILE
from unmingle.client import UnmingleError
from unmingle.client.receipt import RESULT_FILE, Receipt, result_in
from unmingle.client.s3 import Location

Join = Literal["auto", "never", "folder"]

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".bw64", ".w64", ".amb", ".ambix", ".caf", ".aif", ".aiff", ".aifc"}
    | {".flac", ".ogg", ".oga", ".opus", ".wv", ".tta", ".aac", ".mp4", ".m4a", ".mov", ".webm", ".mkv", ".mka"}
    | {".pcm"}  # The server says what a file without a header needs.
)
NOT_AUDIO = "not named as audio"


@dataclass(frozen=True, eq=False)
class BatchItem:
    """One recording."""

    name: PurePosixPath
    """Its result folder, relative to the output folder."""
    group: FileGroup

    @property
    def folder(self) -> Location:
        return self.group.files[0].parent


@dataclass
class Inventory:
    items: list[BatchItem] = field(default_factory=list)
    left_out: dict[Location, str] = field(default_factory=dict)
    """Files and folders, with the reason."""


def find_recordings(given: Sequence[Location], join: Join) -> Inventory:
    """Result folders mirror the recordings' places below the deepest folder that holds everything given."""
    for path in given:
        require(path)
    # Not resolved, so that links keep their own names.
    paths = [Path(os.path.abspath(path)) if isinstance(path, Path) else path for path in given]  # noqa: PTH100
    inventory, by_folder, visited, tops = Inventory(), defaultdict(set), set[Location](), []
    for path in paths:
        is_folder = path.is_dir()
        tops.append((path if is_folder else path.parent).parts)
        for file in _audio_below(path, inventory, visited) if is_folder else [path]:
            by_folder[file.parent].add(file)
    shared = takewhile(lambda names: len(set(names)) == 1, zip(*tops, strict=False))
    if not (depth := len(list(shared))):
        raise UnmingleError("invalid_option", "the recordings are in different buckets or drives; send each by itself")
    for folder in sorted(by_folder, key=lambda folder: folder.parts):
        groups = _groups(folder, list(by_folder[folder]), join, inventory)
        names = _folder_names(groups, folder)
        inventory.items += [
            BatchItem(PurePosixPath(*folder.parts[depth:], name), group)
            for name, group in zip(names, groups, strict=True)
        ]
    if not inventory.items:
        kinds = ", ".join(sorted(AUDIO_SUFFIXES))
        raise UnmingleError("no_file", f"no recording was found in {', '.join(map(str, given))}; looked for {kinds}")
    return inventory


def require(path: Location) -> None:
    if not path.exists():
        raise UnmingleError("unreadable_file", f"{path} does not exist; check the path")


def _audio_below(folder: Location, inventory: Inventory, visited: set[Location]) -> Iterator[Location]:
    if folder.resolve() in visited:  # Links may lead in a circle.
        return
    visited.add(folder.resolve())
    try:
        listed: list[Location] = [*folder.iterdir()]
        entries = [(path, path.is_dir()) for path in sorted(listed, key=lambda path: path.name)]
        ours = {SETTINGS_FILE, *_result_files(folder, {path.name for path, is_folder in entries if not is_folder})}
    except PermissionError as error:
        inventory.left_out[folder] = str(error.strerror)
        return
    for path, is_folder in entries:
        if path.name.startswith("."):
            continue
        if is_folder:
            yield from _audio_below(path, inventory, visited)
        elif path.name in ours:
            continue
        elif path.suffix.lower() in AUDIO_SUFFIXES:
            yield path
        else:
            inventory.left_out[path] = NOT_AUDIO


def _result_files(folder: Location, present: set[str]) -> Iterator[str]:
    """What a download or `unmingle separate` has put there."""
    if Receipt.file_name in present:
        yield from Receipt.of(folder).files
    if RESULT_FILE in present and (result := result_in(folder)):
        yield from result.audio_files


def _groups(folder: Location, files: list[Location], join: Join, inventory: Inventory) -> list[FileGroup]:
    if join == "auto" and files[1:]:
        groups, close_talk = group_files(files)
        inventory.left_out |= dict.fromkeys(close_talk, "a headset or lapel microphone beside an array")
        return groups
    if join == "folder" and files[1:]:
        return [FileGroup(in_natural_order(files), folder.name, "one recording, by --join folder")]
    return [FileGroup([file], file.stem) for file in in_natural_order(files)]


def _folder_names(groups: Sequence[FileGroup], folder: Location) -> list[str]:
    """Different even where letter case is ignored, and never `..` or hidden."""
    names = [group.stem.strip(". ") or folder.name.strip(". ") or "recording" for group in groups]
    for telling_apart in (
        lambda file: file.suffix[1:],
        lambda file: sha256(os.fsencode(file.name)).hexdigest()[:8],
    ):
        uses = Counter(name.casefold() for name in names)
        names = [
            f"{name}-{telling_apart(group.files[0])}" if uses[name.casefold()] > 1 else name
            for name, group in zip(names, groups, strict=True)
        ]
    return names
