"""Who said what: a result's tracks, heard by a recogniser one talker at a time, so that overlapping speech is kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dsp.models import ModelError, cause_of, whisper_endpoint, whisper_model_name
from dsp.progress import Progress, no_progress, part
from dsp.result import Result, Segment
from dsp.stored import StoredSignal
from dsp.transcribe.recogniser import Heard, Recogniser
from dsp.transcribe.windows import Utterance, Window, packed
from dsp.transcript import Line, Transcript, Word

# Nobody speaks this slowly: the recogniser has skipped something.
_FEWEST_WORDS_PER_S = 0.5
_SENTENCE_ENDS, _CLOSING_MARKS = tuple(".?!…。？！؟।"), "\"'”’»」)"
_TITLES = {"mr.", "mrs.", "ms.", "dr.", "prof.", "st."}
_TICK_S = 0.2


class _Said(NamedTuple):
    words: dict[Utterance, list[Word]]
    language: str | None


def transcribe(
    folder: Path, result: Result, *, language: str | None = None, progress: Progress = no_progress
) -> Transcript:
    """The words in the segments and the unassigned speech of `result`, whose audio files are in `folder`.

    Raises `ModelError` if recognition fails.
    """
    speech: list[tuple[str | None, str, Sequence[Segment]]] = [
        *((talker.id, talker.track, talker.segments) for talker in result.talkers),
        (None, result.output.residual, result.unassigned),
    ]
    windows = [
        window
        for talker, file, segments in speech
        if segments
        for window in packed(talker, StoredSignal(folder / file), segments)
    ]
    said: dict[Window, _Said] = {}
    if windows:
        recogniser = load_recogniser(len(windows))
        said = _hear_all(recogniser, windows, language, part(progress, 0, 0.95))
        # A short window is often taken for another language, and then translated, so all of them vote.
        language = language or _main_language(said)
        strays = [window for window in windows if said[window].language not in (language, None)]
        said |= _hear_all(recogniser, strays, language, part(progress, 0.95, 1))
    lines = [
        Line.of(window.talker, sentence)
        for window in windows
        for words in said[window].words.values()
        for sentence in _sentences(words)
    ]
    return Transcript(model=recogniser_name(), language=language, lines=sorted(lines, key=lambda line: line.start))


def recogniser_name() -> str:
    """For users' eyes, so of a folder only its own name."""
    name = endpoint.model if (endpoint := whisper_endpoint()) else whisper_model_name()
    return Path(name).name if Path(name).is_absolute() else name


def load_recogniser(windows: int = 1) -> Recogniser:
    """Whisper is fetched at its first use. It is loaded for each job, so that an idle worker stays small."""
    with _as_model_error():
        if endpoint := whisper_endpoint():
            from dsp.transcribe.endpoint import Remote

            return Remote(endpoint)
        from dsp.transcribe.whisper import Whisper

        return Whisper(whisper_model_name(), windows=windows)


@contextmanager
def _as_model_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Whatever the recogniser's libraries raise, the tracks are still good.
        raise ModelError(
            "transcription_failed", f"{recogniser_name()} could not transcribe: {cause_of(error)}"
        ) from error


def _hear_all(
    recogniser: Recogniser, windows: Sequence[Window], language: str | None, progress: Progress
) -> dict[Window, _Said]:
    pool = ThreadPoolExecutor(recogniser.lanes)
    said: dict[Window, _Said] = {}
    try:
        # The longest first, so that the lanes end together.
        ordered = sorted(windows, key=lambda window: -window.seconds)
        for window, future in [(window, pool.submit(_hear, recogniser, window, language)) for window in ordered]:
            while wait([future], _TICK_S).not_done:
                progress(len(said) / len(windows))
            with _as_model_error():
                said[window] = future.result()
            progress(len(said) / len(windows))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return said


def _hear(recogniser: Recogniser, window: Window, language: str | None) -> _Said:
    sound, several = window.sound(), len(window.utterances) > 1
    worthwhile = sound.any() and (recogniser.times_words or not several)
    heard = recogniser.hear(sound, language) if worthwhile else Heard([], None)
    if several and not recogniser.times_words:
        apart = [_hear(recogniser, window.holding(utterance), language) for utterance in window.utterances]
        return _Said({one: words for said in apart for one, words in said.words.items()}, apart[0].language)
    words = window.placed(heard.words)
    # Whisper may stop at a pause, or pass over an utterance. Those are heard again without the others.
    missed = [one for one in window.utterances if len(words[one]) < _FEWEST_WORDS_PER_S * one.speaking_s]
    if heard.words and (rest := missed[1:] if len(missed) == len(words) else missed):
        for utterance, again in _hear(recogniser, window.holding(*rest), heard.language).words.items():
            words[utterance] = max(words[utterance], again, key=len)
    return _Said(words, heard.language)


def _main_language(said: dict[Window, _Said]) -> str | None:
    votes: Counter[str] = Counter()
    for window, (_, language) in said.items():
        if language:
            votes[language] += round(window.seconds * 1000)
    return votes.most_common(1)[0][0] if votes else None


def _sentences(words: list[Word]) -> Iterator[list[Word]]:
    first = 0
    for count, word in enumerate(words, 1):
        text = word.text.strip().rstrip(_CLOSING_MARKS).lower()
        if count == len(words) or (text.endswith(_SENTENCE_ENDS) and text not in _TITLES):
            yield words[first:count]
            first = count
