"""The last stages, which a separation and an edit share: scores, audio, names, transcript, mix and text files."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from dsp.export import text_files
from dsp.export.clips import list_clips
from dsp.export.sound import Stems, write_sounds
from dsp.metrics import score_tracks
from dsp.names import quoted
from dsp.options import EditOptions
from dsp.people import Person, name_talkers
from dsp.progress import Progress, Stages
from dsp.result import Notice, Result, Scores
from dsp.separation import BASE_RATE, Span
from dsp.signals import Signal
from dsp.transcribe import TranscriptionFailed, transcribe
from dsp.transcript import TRANSCRIPT_FILE, Transcript

_BLIND_SCORES = ("speaking_s", "overlap_share", "estimated_sir_db")
_MOST_GAPS_NAMED = 10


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

    @property
    def is_whole(self) -> bool:
        return not (self.rest.unassigned or any(talker.segments for talker in self.rest.talkers))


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
    deadline: float,
    people: Sequence[Person] = (),
    heard: Heard | None = None,
) -> None:
    """Complete `result`, whose talkers have their segments, and write all its files. `deadline` is the recogniser's."""
    _score(result, stems, references, options, stage("scoring"))

    writing = stage("writing")
    result.clips = list_clips(result, stems, options.output_format) if options.clips else []
    result.output = write_sounds(folder, result, stems, writing)
    _restate_warnings(result)
    name_talkers(folder, result, people)
    writing(1)

    transcript = None
    if options.transcribe:
        transcript = _transcript(folder, result, options.language, heard, deadline, stage("transcribing"))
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
    folder: Path, result: Result, language: str | None, heard: Heard | None, deadline: float, progress: Progress
) -> Transcript | None:
    """A recogniser that fails costs only the words that it failed on, and never the tracks."""
    if heard and heard.is_whole:
        return heard.transcript.model_copy(update={"missing": []})
    speech, language = (heard.rest, heard.transcript.language) if heard else (result, language)
    known, failure = heard.transcript.lines_outside(speech.talkers) if heard else [], None
    try:
        transcript = transcribe(folder, speech, language=language, known=known, deadline=deadline, progress=progress)
    except TranscriptionFailed as error:
        transcript, failure = error.transcript, error.message
    progress(1)
    if heard:
        kept = heard.transcript.lines_outside(heard.rest.talkers, but=transcript.missing)
        lines = sorted([*kept, *transcript.lines], key=lambda line: line.start)
        model = transcript.model if transcript.lines else heard.transcript.model
        transcript = transcript.model_copy(update={"model": model, "lines": lines})
    elif failure and not transcript.lines:
        _warn(result, "transcription_failed", [failure])
        return None
    if failure:
        remedy = "an edit with transcribe hears only these again"
        _warn(result, "transcription_failed", [f"{failure}. Words are missing for {_gaps(transcript)}; {remedy}"])
    return transcript


def _gaps(transcript: Transcript) -> str:
    """In words. A talker's gaps count as one where none of their lines is between."""
    stretches = []
    for talker in dict.fromkeys(gap.talker for gap in transcript.missing):
        starts = [line.start for line in transcript.lines if line.talker == talker]
        gaps = [(bisect_right(starts, gap.start), gap) for gap in transcript.missing if gap.talker == talker]
        for _, numbered in groupby(gaps, lambda pair: pair[0]):
            run = [gap for _, gap in numbered]
            stretches.append(f"{talker or 'unassigned speech'} from {run[0].start:.1f} to {run[-1].end:.1f} s")
    more = len(stretches) - _MOST_GAPS_NAMED
    return ", ".join(stretches[:_MOST_GAPS_NAMED]) + (f", and {more} more in {TRANSCRIPT_FILE}" if more > 0 else "")
