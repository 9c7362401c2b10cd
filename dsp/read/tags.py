"""Reading what a file declares about its channels: .amb, bext, iXML, AmbiX CAF, track and file names."""

import re
import struct
from collections.abc import Iterable, Mapping
from pathlib import PurePath

import numpy as np

from dsp.read.file import Tags
from dsp.result import TimeStamp

_AMB_GUID_TAIL = bytes.fromhex("2107d3118644c8c1ca000000")
_AMBIX_UUIDS = (bytes.fromhex("1ad318c300e55576be2d0dca2460bc89"), b"IEM.AT/AMBIX/XML")
_BEXT_TEXT, _BEXT_HISTORY = slice(256), slice(602, None)
_BEXT_DATE, _BEXT_TIME, _BEXT_CLOCK = slice(320, 330), slice(330, 338), slice(338, 346)

# The upper half of Core Audio's channel layout tag.
_CAF_LAYOUTS = {107: "fuma", 190: "ambix", 191: "n3d"}
_MODES = {"ambix": "ambix", "fuma": "fuma", "ambisonicsa": "a-format"}
_POSITIONS = {
    "upright": "upright",
    "upsidedown": "upside-down",
    "endfire": "end-fire",
    "endfireinvert": "end-fire-inverted",
}
_ROLES = {
    **{role: role for role in ("W", "X", "Y", "Z", "FLU", "FRD", "BLD", "BRU")},
    **{"LFU": "FLU", "RFD": "FRD", "LBD": "BLD", "RBU": "BRU"},
    **{"ACN0": "W", "ACN1": "Y", "ACN2": "Z", "ACN3": "X"},
}


def chunk_tags(chunks: Mapping[bytes, bytes], channels: int) -> Tags:
    """Tags from the chunks of a WAV or CAF file. Damaged metadata says nothing, and is no error."""
    if chunks.get(b"uuid", b"")[:16] in _AMBIX_UUIDS:
        return Tags("ambix", to_ambix=_adaptor_matrix(chunks[b"uuid"][16:], channels))
    bext = chunks.get(b"bext", b"")
    text = b"\n".join([bext[_BEXT_TEXT], bext[_BEXT_HISTORY], chunks.get(b"iXML", b"")]).decode("latin-1")
    labels = _ixml_labels(chunks.get(b"iXML", b"")) or _bext_labels(bext[_BEXT_TEXT].decode("latin-1"), channels)
    labels = [(channel, label) for channel, label in labels if 0 <= channel < channels]

    layout = _MODES.get(_setting("Rec Mode", text)) or _CAF_LAYOUTS.get(int.from_bytes(chunks.get(b"chan", b"")[:2]))
    if any("ACN" in label.upper() for _, label in labels):
        layout = "n3d" if any(re.search(r"\bN3D", label.upper()) for _, label in labels) else "ambix"
    if chunks.get(b"fmt ", b"")[28:40] == _AMB_GUID_TAIL:
        layout = "fuma"
    return Tags(
        layout,
        roles_of(labels),
        orientation=_POSITIONS.get(_setting("Mic Position", text)),
        time_stamp=_time_stamp(bext),
    )


def roles_of(labels: Iterable[tuple[int, str]]) -> dict[str, int]:
    """The channel of each ambisonic role that labels such as "W", "Ambi FLU" or "ACN1-FOA" name exactly once."""
    channels: dict[str, set[int]] = {}
    for channel, label in labels:
        named = {_ROLES[word] for word in re.findall(r"[A-Z0-9]+", label.upper()) if word in _ROLES}
        if len(named) == 1:
            channels.setdefault(named.pop(), set()).add(channel)
    return {role: found.pop() for role, found in channels.items() if len(found) == 1}


def label_in_name(file_name: str) -> str:
    """The last word of a mono file's name, such as the W of take1_W.wav."""
    return re.split(r"[\W_]+", PurePath(file_name).stem.rstrip(")]"))[-1]


def _time_stamp(bext: bytes) -> TimeStamp | None:
    """Any separator may stand between the numbers of the date and of the time."""
    date, time = (re.fullmatch(rb"(\d+)\D(\d\d)\D(\d\d)", bext[part]) for part in (_BEXT_DATE, _BEXT_TIME))
    stamp = TimeStamp(
        samples=int.from_bytes(bext[_BEXT_CLOCK], "little"),
        date=b"-".join(date.groups()).decode() if date else "",
        time=b":".join(time.groups()).decode() if time else "",
    )
    return stamp if stamp.samples or stamp.date else None


def _setting(key: str, text: str) -> str:
    found = re.search(rf"{key}=([\w -]{{1,40}})", text, re.IGNORECASE)
    return re.sub(r"[\W_]", "", found[1]).lower() if found else ""


def _bext_labels(description: str, channels: int) -> list[tuple[int, str]]:
    """Recorders number their inputs, armed or not, so the numbers count only when there is one for each channel."""
    named = dict(re.findall(r"\b[a-z]?TRK?(\d{1,3})=([^\r\n\0|;]*)", description))
    return list(enumerate(named[number] for number in sorted(named, key=int))) if len(named) == channels else []


def _ixml_labels(document: bytes) -> list[tuple[int, str]]:
    # Only the track list is parsed: recorders put unescaped text into the notes around it.
    start, end = document.find(b"<TRACK_LIST>"), document.find(b"</TRACK_LIST>")
    if not 0 <= start < end:
        return []
    from defusedxml import ElementTree

    try:
        tracks = ElementTree.fromstring(document[start:end].decode("latin-1") + "</TRACK_LIST>").findall("TRACK")
        channels = [int(track.findtext("INTERLEAVE_INDEX") or place) - 1 for place, track in enumerate(tracks, 1)]
    except (ElementTree.ParseError, ValueError):
        return []
    labels = [f"{track.findtext('NAME', '')} {track.findtext('FUNCTION', '')}" for track in tracks]
    return [(channel, label) for channel, label in zip(channels, labels, strict=True) if label.strip()]


def _adaptor_matrix(body: bytes, channels: int) -> np.ndarray | None:
    """The first-order rows of an extended AmbiX file's matrix. Channels past its columns are not ambisonic."""
    rows, columns = struct.unpack(">II", body[:8].ljust(8, b"\0"))
    if rows < 4 or not 0 < columns <= channels or len(body) < 8 + 4 * rows * columns:
        return None
    matrix = np.frombuffer(body, ">f4", 4 * columns, 8).reshape(4, columns)
    return matrix.astype(float) if np.isfinite(matrix).all() else None
