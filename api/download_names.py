"""What downloads are saved as: after the recording and the talker, in names that every system takes."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import PurePosixPath
from urllib.parse import quote

from sqlalchemy import Row

_LONGEST_PART_BYTES = 100  # File systems take 255 for a whole name.


def download_names(job: Row, files: Collection[str], talker_names: Mapping[str, str | None]) -> dict[str, str]:
    """Each file's, by its name in the API. `talker_names` are by track."""
    recording = recording_name(job)
    names = {file: f"{recording} - {file}" for file in files}
    taken = {name.casefold() for file, name in names.items() if file not in talker_names}  # Such as "residual".
    for track, talker in sorted(talker_names.items()):
        stem, _, ending = track.partition(".")
        stem = f"{recording} - {_fit_for_files(talker or '') or stem}"
        choices = (f"{stem}.{ending}" if number == 1 else f"{stem} ({number}).{ending}" for number in count(1))
        names[track] = next(name for name in choices if name.casefold() not in taken)
        taken.add(names[track].casefold())
    return names


def recording_name(job: Row) -> str:
    first = next(file["name"] for file in job.inputs if file["role"] == "file")
    return _fit_for_files(PurePosixPath(first).stem) or "recording"


def saved_as(name: str) -> dict[str, str]:
    """The header of RFC 6266. Clients such as curl read only the plain form."""
    unaccented = "".join(letter for letter in unicodedata.normalize("NFD", name) if not unicodedata.combining(letter))
    plain = re.sub(r"[^\w .,()+&'-]", "_", unaccented, flags=re.ASCII)
    whole = "" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    return {"Content-Disposition": f'attachment; filename="{plain}"{whole}'}


def _fit_for_files(text: str) -> str:
    letters = unicodedata.normalize("NFC", text)
    kept = "".join(letter if letter.isprintable() and letter not in '<>:"/\\|?*' else " " for letter in letters)
    return " ".join(kept.split()).encode()[:_LONGEST_PART_BYTES].decode(errors="ignore").strip(" .")
