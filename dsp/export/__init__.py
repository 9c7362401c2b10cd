"""A result's text files. They follow from the result and its transcript, so they can be made again after a rename."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from dsp.export.editors import LABELS_FILE, PROJECT_FILE, audacity_labels, reaper_project
from dsp.export.transcript import UNASSIGNED, transcript_files
from dsp.names import made_unique, without_spaces
from dsp.result import Result, Segment, Talker
from dsp.transcript import Transcript

RESULT_FILE = "result.json"


def text_files(result: Result, transcript: Transcript | None = None) -> dict[str, str]:
    """Each text file's content by its name."""
    names = [(talker.name or "").strip() or talker.id for talker in result.talkers]
    # Reserved first, so that a talker of that name stays apart from the speech that fits nobody.
    speakers = made_unique([UNASSIGNED, *(without_spaces(name) or "_" for name in names)])[1:]
    speaker_of = {talker.id: speaker for talker, speaker in zip(result.talkers, speakers, strict=True)}
    name_of = {talker.id: name for talker, name in zip(result.talkers, names, strict=True)}
    turns = sorted(
        ((segment, talker) for talker in result.talkers for segment in talker.segments), key=lambda turn: turn[0].start
    )
    files = {
        "talkers.rttm": "".join(_rttm_line(result, segment, speaker_of[talker.id]) for segment, talker in turns),
        "talkers.seglst.json": _list(
            _seglst_entry(result, segment.start, segment.end, speaker_of[talker.id]) for segment, talker in turns
        ),
        "recordings.jsonl": _lines(_lhotse_recording(result, talker) for talker in result.talkers),
        "supervisions.jsonl": _lines(
            supervision
            for talker in result.talkers
            for supervision in _lhotse_supervisions(result, talker, speaker_of[talker.id], transcript)
        ),
        LABELS_FILE: audacity_labels(result, name_of, UNASSIGNED),
        PROJECT_FILE: reaper_project(result, name_of),
    }
    if transcript:
        files |= transcript_files(transcript, result, speaker_of)
    if result.clips:
        files["clips.seglst.json"] = _list(
            _seglst_entry(result, clip.start, clip.end, speaker_of.get(clip.talker or "", UNASSIGNED))
            | {"audio_path": clip.file}
            for clip in result.clips
        )
    return files | {RESULT_FILE: result.model_dump_json(indent=1) + "\n"}


def _rttm_line(result: Result, segment: Segment, speaker: str) -> str:
    times = f"{segment.start:.3f} {segment.end - segment.start:.3f}"
    return f"SPEAKER {result.recording_id} 1 {times} <NA> <NA> {speaker} <NA> <NA>\n"


def _seglst_entry(result: Result, start: float, end: float, speaker: str) -> dict[str, Any]:
    return {"session_id": result.recording_id, "speaker": speaker, "start_time": start, "end_time": end, "words": ""}


def _lhotse_recording(result: Result, talker: Talker) -> dict[str, Any]:
    return {
        "id": f"{result.recording_id}-{talker.id}",
        "sources": [{"type": "file", "channels": [0], "source": talker.track}],
        "sampling_rate": result.output.sample_rate,
        "num_samples": result.output.samples,
        "duration": result.output.samples / result.output.sample_rate,
        "channel_ids": [0],
    }


def _lhotse_supervisions(
    result: Result, talker: Talker, speaker: str, transcript: Transcript | None
) -> Iterator[dict[str, Any]]:
    texts = transcript.texts(talker.id, talker.segments) if transcript else None
    for index, segment in enumerate(talker.segments):
        yield {
            "id": f"{result.recording_id}-{talker.id}-{index + 1:05d}",
            "recording_id": f"{result.recording_id}-{talker.id}",
            "start": segment.start,
            "duration": round(segment.end - segment.start, 3),
            "channel": 0,
            "speaker": speaker,
        } | ({"text": texts[index]} if texts else {})


def _lines(entries: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def _list(entries: Iterable[dict[str, Any]]) -> str:
    return "[" + ",".join("\n" + json.dumps(entry) for entry in entries) + "\n]\n"
