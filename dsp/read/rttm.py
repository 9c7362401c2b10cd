"""Reading the RTTM guide: who spoke when, from the user's own diarizer."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from dsp.errors import InputError
from dsp.names import quoted, without_spaces
from dsp.options import Options
from dsp.options.talkers import MOST_TALKERS
from dsp.result import Notice
from dsp.separation import Turn

_LONGEST_LINE, _LONGEST_NAME = 1000, 100
# Diarizers work in frames and pad the last one.
_OVERRUN_S = 2.0
_OTHER_TYPES = (
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
)
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d{1,2})?"
_FRACTION = r"[-+]?\d*[.,]\d+(?:e[-+]?\d{1,2})?"
_EMPTY = r"(?:<?N/?A>?|-)"
# People type spaces into recordings' and talkers' names, so the fields are found from the numbers outward.
_SPEAKER = re.compile(
    rf"SPEAKER (?P<recording>.+?) \S+ (?P<start>{_NUMBER}) (?P<duration>{_NUMBER}) "
    rf"(?!{_NUMBER} )\S+ \S+ (?P<talker>.+?)(?P<trailing>(?: (?:{_EMPTY}|{_FRACTION})){{0,2}})",
    re.IGNORECASE,
)
_FORM = "SPEAKER recording 1 start duration <NA> <NA> talker <NA> <NA>"


class _Line(NamedTuple):
    recording: str
    turn: Turn
    trailing: list[str]
    """The fields after the talker that cannot be part of a name."""


@dataclass(frozen=True)
class Rttm:
    name: str
    turns: tuple[Turn, ...]

    def within(self, seconds: float) -> tuple[tuple[Turn, ...], list[Notice]]:
        """The turns inside a recording of this length, sorted, with each talker's overlapping turns joined."""
        inside = [turn._replace(end=min(turn.end, seconds)) for turn in self.turns if turn.start < seconds]
        last = max(turn.end for turn in self.turns)
        overrun = f"runs to {last:.1f} s, but the recording ends at {seconds:.1f} s"
        if not inside or (last > seconds + _OVERRUN_S and self._reads_wrongly(inside)):
            raise _invalid(
                self.name, f"{overrun}; check that it is this recording's, with starts and durations in seconds"
            )
        message = f"the rttm guide {quoted(self.name)} {overrun}; what lies beyond was left out"
        return _joined(inside), [Notice(code="guide_too_long", message=message)] if last > seconds + _OVERRUN_S else []

    def _reads_wrongly(self, inside: Sequence[Turn]) -> bool:
        """Mostly outside, as with milliseconds; or every duration past its start, as when they are end times."""
        spoken, kept = (sum(turn.end - turn.start for turn in turns) for turns in (self.turns, inside))
        return kept < spoken / 2 or all(turn.end > 2 * turn.start for turn in self.turns)


def read_rttm(path: Path, name: str, *, recording_names: Sequence[str], options: Options) -> Rttm:
    """`recording_names` are the recording's file names, which pick its lines from a guide that covers several."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise _invalid(name, "is not UTF-8 text; save it as UTF-8")
    by_recording: dict[str, list[_Line]] = {}
    for number, raw in enumerate(text.splitlines(), 1):
        line = " ".join(raw.lstrip("\ufeff").split())
        if line.strip("\x1a") and not line.startswith((";", "#")) and line.split()[0].upper() not in _OTHER_TYPES:
            parsed = _parsed(line, name, number)
            if parsed.turn.end > parsed.turn.start:
                by_recording.setdefault(parsed.recording, []).append(parsed)
    turns = _without_whole_confidences(_of_this_recording(by_recording, name, recording_names))

    count, (fewest, most) = len({turn.talker for turn in turns}), options.talker_range
    if not fewest <= count <= most:
        allowed = f"exactly {most}" if fewest == most else f"{fewest} to {most}"
        raise _invalid(name, f"names {count} talkers, but the options allow {allowed}; correct one or the other")
    return Rttm(name, tuple(turns))


def _parsed(line: str, name: str, number: int) -> _Line:
    fields = _SPEAKER.fullmatch(line) if len(line) <= _LONGEST_LINE else None
    if not fields:
        raise _invalid(name, f"has {quoted(line[:60])} in line {number}, where this belongs: {_FORM}")
    start, duration = (float(fields[part].replace(",", ".")) for part in ("start", "duration"))
    talker = fields["talker"].strip('"')
    if duration < 0 or start < -_OVERRUN_S:
        raise _invalid(name, f"has a negative time in line {number}; give the start and the duration in seconds")
    if not 0 < len(talker) <= _LONGEST_NAME or "<NA>" in talker.upper() or not talker.isprintable():
        raise _invalid(name, f"has no usable talker's name as the eighth field of line {number}: {_FORM}")
    return _Line(
        fields["recording"], Turn(talker, max(start, 0), round(start + duration, 6)), fields["trailing"].split()
    )


def _without_whole_confidences(lines: Sequence[_Line]) -> list[Turn]:
    """A whole number after a name is part of it, as in Speaker 2, unless the other lines show it to be a confidence."""
    numbered = [re.fullmatch(r"(.+) (\d+)", line.turn.talker) if len(line.trailing) < 2 else None for line in lines]
    names, numbers = {found[1] for found in numbered if found}, {int(found[2]) for found in numbered if found}
    # Every line has one, after several names: all the same, or too high to count talkers.
    if not (all(numbered) and len(names) > 1 and (len(numbers) == 1 or max(numbers) > MOST_TALKERS)):
        names = {line.turn.talker for line in lines if any(re.fullmatch(_FRACTION, field) for field in line.trailing)}
    return [
        line.turn._replace(talker=found[1]) if found and found[1] in names else line.turn
        for line, found in zip(lines, numbered, strict=True)
    ]


def _of_this_recording(by_recording: dict[str, list[_Line]], name: str, recording_names: Sequence[str]) -> list[_Line]:
    if not by_recording:
        raise _invalid(name, f"has no turns; it needs lines such as {_FORM}")
    own = {without_spaces(form).casefold() for one in recording_names for form in (one, PurePath(one).stem)}
    matching = [key for key in by_recording if len(by_recording) == 1 or without_spaces(key).casefold() in own]
    if len(matching) != 1:
        first, second = (quoted(key) for key in list(by_recording)[:2])
        raise _invalid(
            name,
            f"covers several recordings, such as {first} and {second}, and the audio file's name does not pick one; "
            "keep only this recording's lines, timed from its start",
        )
    return by_recording[matching[0]]


def _joined(turns: Sequence[Turn]) -> tuple[Turn, ...]:
    joined: list[Turn] = []
    for turn in sorted(turns):
        if joined and joined[-1].talker == turn.talker and turn.start <= joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(turn.end, joined[-1].end))
        else:
            joined.append(turn)
    return tuple(sorted(joined, key=lambda turn: (turn.start, turn.talker)))


def _invalid(name: str, problem: str) -> InputError:
    return InputError("invalid_guide", f"the rttm guide {quoted(name)} {problem}")
