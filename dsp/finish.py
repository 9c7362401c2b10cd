"""The last stages, which a separation and an edit share: scores, audio, names, transcript, mix and text files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dsp.export import text_files
from dsp.export.clips import list_clips
from dsp.export.sound import Stems, write_sounds
from dsp.metrics import score_tracks
from dsp.models import ModelError
from dsp.names import quoted
from dsp.options import EditOptions
from dsp.people import Person, name_talkers
from dsp.progress import Progress, Stages
from dsp.result import Notice, Result, Scores
from dsp.separation import BASE_RATE, Span
from dsp.signals import Signal
from dsp.transcribe import transcribe
from dsp.transcript import TRANSCRIPT_FILE, Transcript

_BLIND_SCORES = ("speaking_s", "overlap_share", "estimated_sir_db")


@dataclass(frozen=True)
class References:
    """Clean voices by name, at the stems' rate, and the lowest rate that one was recorded at."""

    voices: Mapping[str, Signal] = field(default_factory=dict)
    lowest_rate: int = BASE_RATE


@dataclass(frozen=True)
class Heard:
    """A transcript that an edit carries over, and the result with only the speech to hear anew."""

    transcript: Transcript
    rest: Result


def last_stages(options: EditOptions, *, references: bool, transcribing: bool) -> dict[str, float]:
    """About how long each takes, where separating takes 100."""
    return {
        "scoring": 40 if references else 1,
        "writing": 6,
        "transcribing": 200 if transcribing else 0,
        "mixing": 20 if options.mix else 0,
    }


def finish(
    folder: Path,
    result: Result,
    stems: Stems,
    options: EditOptions,
    stage: Stages,
    *,
    references: References,
    people: Sequence[Person] = (),
    heard: Heard | None = None,
) -> None:
    """Complete `result`, whose talkers have their segments, and write all its files."""
    _score(result, stems, references, options, stage("scoring"))

    writing = stage("writing")
    result.clips = list_clips(result, stems, options.output_format) if options.clips else []
    result.output = write_sounds(folder, result, stems, writing)
    _restate_warnings(result)
    name_talkers(folder, result, people)
    writing(1)

    transcript = _transcript(folder, result, options, heard, stage("transcribing")) if options.transcribe else None
    result.transcript = TRANSCRIPT_FILE if transcript else None
    if options.mix:
        # Imported here because it loads FFmpeg, which most jobs do without.
        from dsp.export.mix import missed_target, write_mix

        mixing = stage("mixing")
        result.mix = write_mix(folder, result, stems, options, mixing)
        result.warnings += missed_target(result, result.mix)
        mixing(1)
    for name, text in text_files(result, transcript).items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def _score(result: Result, stems: Stems, references: References, options: EditOptions, progress: Progress) -> None:
    scores = score_tracks(
        stems.tracks,
        stems.mixture,
        references.voices,
        rate=stems.rate,
        reference_rate=references.lowest_rate,
        segments=[[Span(one.start, one.end) for one in talker.segments] for talker in result.talkers],
        options=options,
        progress=progress,
    )
    for talker, new in zip(result.talkers, scores, strict=True):
        talker.scores = new if references.voices else _with_blind_scores(talker.scores, new)
    if references.voices:
        unmatched = [name for name in references.voices if name not in {score.reference for score in scores}]
        cause = "is not heard in the recording, or matches no talker that was found"
        _warn(result, "unmatched_reference", [f"the reference {quoted(name)} {cause}" for name in unmatched])


def _with_blind_scores(earlier: Scores, new: Scores) -> Scores:
    reasons = {name: reason for name, reason in earlier.reasons.items() if name not in _BLIND_SCORES} | new.reasons
    return earlier.model_copy(update=new.model_dump(include=set(_BLIND_SCORES)) | {"reasons": reasons})


def _restate_warnings(result: Result) -> None:
    seconds, gain_db = sum(one.end - one.start for one in result.unassigned), result.output.gain_db
    unassigned = f"{seconds:.1f} s of speech fits no talker; it is in the residual, at the times listed as unassigned"
    change = "would have clipped" if gain_db < 0 else "were too faint for FLAC"
    gain = f"the tracks {change}, so every audio file has a gain of {gain_db:+g} dB"
    _warn(result, "unassigned_speech", [unassigned] if seconds else [])
    _warn(result, "gain_applied", [gain] if gain_db else [])
    _warn(result, "transcription_failed", [])
    _warn(result, "mix_off_target", [])


def _warn(result: Result, code: str, messages: Sequence[str]) -> None:
    """In place of any warnings of that code which an earlier result had."""
    result.warnings = [one for one in result.warnings if one.code != code]
    result.warnings += [Notice(code=code, message=message) for message in messages]


def _transcript(
    folder: Path, result: Result, options: EditOptions, heard: Heard | None, progress: Progress
) -> Transcript | None:
    """A recogniser that fails costs only words, never the tracks."""
    transcript = heard.transcript if heard else None
    try:
        if not heard:
            transcript = transcribe(folder, result, language=options.language, progress=progress)
        elif any(talker.segments for talker in heard.rest.talkers):
            more = transcribe(folder, heard.rest, language=heard.transcript.language, progress=progress)
            kept = heard.transcript.lines_outside(heard.rest.talkers)
            lines = sorted([*kept, *more.lines], key=lambda line: line.start)
            transcript = more.model_copy(update={"lines": lines})
    except ModelError as error:
        partly = "for the speech that was moved out of the residual, " if heard else ""
        _warn(result, "transcription_failed", [partly + error.message])
    progress(1)
    return transcript
