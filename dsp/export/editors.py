"""A result for audio editors: Audacity's labels and a Reaper project."""

from collections.abc import Mapping
from pathlib import PurePath

from dsp.names import on_one_line
from dsp.result import Result

LABELS_FILE, PROJECT_FILE = "talkers.labels.txt", "talkers.rpp"
PROJECT_OPENING = '<REAPER_PROJECT 0.1 "6.0" 0\n'
"""Reaper puts its own version and the time here whenever it saves."""


def audacity_labels(result: Result, name_of: Mapping[str, str], unassigned: str) -> str:
    labelled = [(segment, unassigned) for segment in result.unassigned]
    labelled += [(segment, name_of[talker.id]) for talker in result.talkers for segment in talker.segments]
    labelled.sort(key=lambda label: label[0].start)
    return "".join(f"{segment.start:.6f}\t{segment.end:.6f}\t{on_one_line(name)}\n" for segment, name in labelled)


def reaper_project(result: Result, name_of: Mapping[str, str]) -> str:
    """A track for each talker, and a muted one for the residual."""
    lines = [f"SAMPLERATE {result.output.sample_rate} 1 0"]
    if stamp := result.input.time_stamp:
        lines.append(f"PROJOFFS {stamp.samples / result.input.sample_rate:.6f} 0 0")
    seconds = result.output.samples / result.output.sample_rate
    for talker in result.talkers:
        lines += _track(name_of[talker.id], talker.track, seconds, muted=False)
    lines += _track("residual", result.output.residual, seconds, muted=True)
    return PROJECT_OPENING + "".join(f"  {line}\n" for line in lines) + ">\n"


def _track(name: str, file: str, seconds: float, *, muted: bool) -> list[str]:
    named = f"NAME {_quoted(on_one_line(name))}"
    source = _chunk("SOURCE FLAC" if PurePath(file).suffix == ".flac" else "SOURCE WAVE", f"FILE {_quoted(file)}")
    item = _chunk("ITEM", "POSITION 0", f"LENGTH {seconds:.9f}", "LOOP 0", named, *source)
    return _chunk("TRACK", named, f"MUTESOLO {muted:d} 0 0", *item)


def _chunk(head: str, *lines: str) -> list[str]:
    return [f"<{head}", *(f"  {line}" for line in lines), ">"]


def _quoted(text: str) -> str:
    """Reaper has no escapes: it takes whichever of three quotation marks the text lacks."""
    for mark in "\"'":
        if mark not in text:
            return f"{mark}{text}{mark}"
    return "`" + text.replace("`", "'") + "`"
