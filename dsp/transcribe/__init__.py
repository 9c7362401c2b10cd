"""Who said what: a result's tracks, heard by a recogniser one talker at a time, so that overlapping speech is kept."""

import math
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from dsp.models import ModelError, whisper_endpoint, whisper_model_name
from dsp.progress import Progress, no_progress
from dsp.result import Result, Segment
from dsp.stored import StoredSignal
from dsp.transcribe.hearing import Said, hear_windows, longest_first, main_language
from dsp.transcribe.process import Died, Overdue, reports_of
from dsp.transcribe.windows import Window, packed
from dsp.transcribe.words import sentences
from dsp.transcript import Gap, Line, Transcript

_MOST_DEATHS_IN_A_ROW = 3


class TranscriptionFailed(ModelError):
    """`transcript` has what was heard all the same, and lists the rest as `missing`."""

    def __init__(self, cause: str, transcript: Transcript) -> None:
        super().__init__("transcription_failed", f"{transcript.model} could not transcribe: {cause}")
        self.transcript = transcript


def transcribe(
    folder: Path,
    result: Result,
    *,
    language: str | None = None,
    known: Sequence[Line] = (),
    deadline: float = math.inf,
    progress: Progress = no_progress,
) -> Transcript:
    """The words in the segments and the unassigned speech of `result`, whose audio files are in `folder`.

    `known` are the lines of other speech in those files. Raises `TranscriptionFailed` unless all is heard by the
    `deadline`, a time of `time.monotonic`.
    """
    speech: list[tuple[str | None, str, Sequence[Segment]]] = [
        *((talker.id, talker.track, talker.segments) for talker in result.talkers),
        (None, result.output.residual, result.unassigned),
    ]
    windows: list[Window] = []
    for talker, file, segments in speech:
        if segments:
            beside = [word for line in known if line.talker == talker for word in line.words]
            windows += packed(talker, StoredSignal(folder / file), segments, beside)
    said, stopped_by = _said_in(windows, language, deadline, progress) if windows else ({}, None)
    language = language or main_language(windows, said)
    lines, missing, causes = list[Line](), list[Gap](), list[str | None]()
    for number, window in enumerate(windows):
        # What is still in another language is most likely a translation, or made up.
        usable = number in said and said[number].language in (language, None)
        words, _, failure = said[number] if usable else Said({})
        lines += [Line.of(window.talker, sentence) for spoken in words.values() for sentence in sentences(spoken)]
        unheard = [span for one in window.utterances if one not in words for span in one.speech]
        missing += [Gap(talker=window.talker, start=start, end=end) for start, end in unheard]
        causes.append(failure)
    transcript = Transcript(
        model=recogniser_name(),
        language=language,
        lines=sorted(lines, key=lambda line: line.start),
        missing=sorted(missing, key=lambda gap: gap.start),
    )
    if missing:
        raise TranscriptionFailed(next(filter(None, [stopped_by, *causes]), "it failed"), transcript)
    return transcript


def recogniser_name() -> str:
    """For users' eyes, so of a folder only its own name."""
    name = endpoint.model if (endpoint := whisper_endpoint()) else whisper_model_name()
    return (Path(name).name if Path(name).is_absolute() else name).encode(errors="replace").decode()


def _said_in(
    windows: Sequence[Window], language: str | None, deadline: float, progress: Progress
) -> tuple[dict[int, Said], str | None]:
    """What is said in each window that was tried, by its number, and why the work was stopped, if it was."""
    said: dict[int, Said] = {}
    singly, deaths = False, 0
    while True:
        at_once = 1 if singly else len(windows)
        try:
            with closing(reports_of(hear_windows, windows, said, language, at_once, deadline=deadline)) as reports:
                for news in reports:
                    if news:
                        said, deaths = said | news, 0
                    progress(0.95 * len(said) / len(windows))
            return said, None
        except Overdue as error:
            return said, str(error)
        except Died as error:
            deaths += 1
            waiting = [number for number in longest_first(windows) if number not in said]
            if singly and waiting:
                said[waiting.pop(0)] = Said({}, failure=str(error))
            if deaths == _MOST_DEATHS_IN_A_ROW:
                return said, str(error)
            # One window at a time takes the least memory, and shows which of them is to blame.
            singly = True
