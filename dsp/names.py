"""Users' names, made fit for the messages and formats that they go into."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PureWindowsPath

_LONGEST_ID = 80


def quoted(name: str) -> str:
    """A user's file name for a one-line message."""
    return "'" + "".join(letter if letter.isprintable() else "?" for letter in name[:120]) + "'"


def on_one_line(text: str) -> str:
    """Without tabs, line breaks and control codes. Joiners stay: Persian and emoji need them."""
    return " ".join("".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text).split())


def without_spaces(name: str) -> str:
    """One field of a line that is split at white space. Quotes go too: pyannote reads RTTM as CSV."""
    return re.sub(r"[\s\"]+", "_", "".join(letter if letter.isprintable() else " " for letter in name).strip())


def recording_id(file_name: str) -> str:
    """The file's name without folders and extension, in letters, digits, dots, hyphens and underscores."""
    stem = unicodedata.normalize("NFC", PureWindowsPath(file_name).stem)
    kept = "".join(letter if unicodedata.category(letter)[0] in "LMN" or letter in "._-" else " " for letter in stem)
    return "_".join(kept.split())[:_LONGEST_ID].strip(".-") or "recording"


def made_unique(names: Iterable[str]) -> list[str]:
    """The names in order, with -2, -3 and so on after those that came before."""
    unique: list[str] = []
    for name in names:
        numbered = (f"{name}-{number}" for number in range(2, len(unique) + 2))
        unique.append(next(one for one in (name, *numbered) if one not in unique))
    return unique
