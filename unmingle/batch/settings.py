"""Each folder's options: the flags, overridden by every unmingle.toml from the top folder down to it."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from unmingle.client import UnmingleError
from unmingle.client.s3 import Location
from unmingle.client.serialization import as_json

SETTINGS_FILE = "unmingle.toml"

OptionCheck = Callable[[Mapping[str, Any]], dict[str, Any]]
"""Gives options as the server reads them, without defaults. Raises `UnmingleError` with `invalid_option`."""


@dataclass(frozen=True)
class FolderOptions:
    given: Mapping[str, Any] = field(default_factory=dict)
    checked: Mapping[str, Any] = field(default_factory=dict)
    """The same for another spelling, or a default typed out."""
    files: tuple[Location, ...] = ()
    fault: str | None = None
    """Why the folder's recordings cannot be sent."""


def options_by_folder(
    folders: set[Location], flags: Mapping[str, Any], check: OptionCheck
) -> dict[Location, FolderOptions]:
    """A bad settings file spoils only its own folders. Bad flags that no file mends are raised."""
    settings: dict[Location, dict[str, Any] | None] = {}
    checked: dict[str, dict[str, Any]] = {"{}": {}}

    def options_of(folder: Location) -> FolderOptions:
        given, files = dict(flags), []
        try:
            for above in _from_the_top(folder):
                if above not in settings:
                    settings[above] = _read(above / SETTINGS_FILE)
                if own := settings[above]:
                    given |= own
                    files.append(above / SETTINGS_FILE)
        except ValueError as error:
            return FolderOptions(fault=f"{above / SETTINGS_FILE} cannot be used: {error}")
        try:
            if (text := as_json(given)) not in checked:
                checked[text] = check(given)
        except UnmingleError as error:
            if error.code != "invalid_option" or not files:
                raise
            return FolderOptions(fault=f"{error} (with {', '.join(map(str, files))})")
        return FolderOptions(given, checked[text], tuple(files))

    return {folder: options_of(folder) for folder in sorted(folders, key=str)}


def _from_the_top(folder: Location) -> list[Location]:
    """Folders above those that were named count too, so that sending a part of a tree changes no result."""
    return [folder] if folder.parent == folder else [*_from_the_top(folder.parent), folder]


def _read(file: Location) -> dict[str, Any] | None:
    try:
        text = file.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return None
    except PermissionError as error:
        # A bucket says the same of every key outside the prefix that the user may read.
        if not _is_listed(file):
            return None
        raise ValueError(error.strerror) from None
    return {name.replace("-", "_"): value for name, value in tomllib.loads(text).items()}


def _is_listed(file: Location) -> bool:
    try:
        return file in file.parent.iterdir()
    except PermissionError:
        return False
