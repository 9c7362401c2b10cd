"""A transcript as text, subtitles and SegLST. A name or a word never becomes markup, or a line of its own."""

import html
import json
import math
from collections.abc import Iterator, Mapping
from itertools import groupby

from dsp.names import made_unique, on_one_line
from dsp.result import Result
from dsp.transcript import TRANSCRIPT_FILE, Line, Transcript

UNASSIGNED = "unassigned"
# Two rows of 42 letters, for at most 7 s, are the subtitlers' convention.
_LONGEST_CUE_LETTERS, _LONGEST_CUE_S = 84, 7.0
# Players drop a cue that does not end after it starts.
_SHORTEST_CUE_S = 0.2
# SRT has no escapes, and players act on tags and on commands in braces, so those get look-alikes.
_SRT_LOOK_ALIKES = str.maketrans("<>{}\\", "‹›❴❵⧵")


def transcript_files(transcript: Transcript, result: Result, speaker_of: Mapping[str, str]) -> dict[str, str]:
    """Each file's content by its name. `speaker_of` gives the label that each talker's id has in the RTTM."""
    names = made_unique([UNASSIGNED, *(on_one_line(talker.name or "") or talker.id for talker in result.talkers)])
    name_of = dict(zip([None, *(talker.id for talker in result.talkers)], names, strict=True))
    cues = sorted((cue for line in transcript.lines for cue in _cues(line)), key=lambda cue: cue.start)
    entries = [
        {
            "session_id": result.recording_id,
            "speaker": speaker_of[line.talker] if line.talker else UNASSIGNED,
            "start_time": line.start,
            "end_time": line.end,
            "words": line.text,
        }
        for line in transcript.lines
    ]
    return {
        TRANSCRIPT_FILE: transcript.model_dump_json() + "\n",
        "transcript.txt": "".join(
            f"[{_clock(line.start)[:-4]}] {name_of[line.talker]}: {on_one_line(line.text)}\n"
            for line in transcript.lines
        ),
        "transcript.srt": "".join(_srt_cue(number, cue, name_of[cue.talker]) for number, cue in enumerate(cues, 1)),
        "transcript.vtt": "WEBVTT\n\n" + "".join(_vtt_cue(cue, name_of[cue.talker]) for cue in cues),
        "transcript.seglst.json": json.dumps(entries, indent=1) + "\n",
    }


def _cues(line: Line) -> Iterator[Line]:
    """The line in pieces of about equal length, each short enough to read."""
    count = math.ceil(max(len(line.text) / _LONGEST_CUE_LETTERS, (line.end - line.start) / _LONGEST_CUE_S))
    for _, numbered in groupby(enumerate(line.words), lambda pair: pair[0] * count // len(line.words)):
        yield Line.of(line.talker, [word for _, word in numbered])


def _srt_cue(number: int, cue: Line, name: str) -> str:
    text = f"{name}: {on_one_line(cue.text)}".translate(_SRT_LOOK_ALIKES)
    return f"{number}\n{_cue_times(cue).replace('.', ',')}\n{text}\n\n"


def _vtt_cue(cue: Line, name: str) -> str:
    return (
        f"{_cue_times(cue)}\n<v {html.escape(name, quote=False)}>{html.escape(on_one_line(cue.text), quote=False)}\n\n"
    )


def _cue_times(cue: Line) -> str:
    return f"{_clock(cue.start)} --> {_clock(max(cue.end, cue.start + _SHORTEST_CUE_S))}"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
