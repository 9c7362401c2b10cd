"""Who said what: a result's tracks, heard by a recogniser one talker at a time, so that overlapping speech is kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dsp.memory import keeping_huge_blocks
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
        # Each layer of Whisper's encoder takes 70 MB or more, and clearing new pages would be a third of its time.
        with keeping_huge_blocks():
            said, language = _in_one_language(load_recogniser(len(windows)), windows, language, progress)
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


def _in_one_language(
    recogniser: Recogniser, windows: Sequence[Window], language: str | None, progress: Progress
) -> tuple[dict[Window, _Said], str | None]:
    said = _hear_all(recogniser, windows, language, part(progress, 0, 0.95))
    # A short window is often taken for another language, and then translated, so all of them vote.
    language = language or _main_language(said)
    strays = [window for window in windows if said[window].language not in (language, None)]
    return said | _hear_all(recogniser, strays, language, part(progress, 0.95, 1)), language


def _hear_all(
    recogniser: Recogniser, windows: Sequence[Window], language: str | None, progress: Progress
) -> dict[Window, _Said]:
    pool = ThreadPoolExecutor(recogniser.lanes)
    said: dict[Window, _Said] = {}
    try:
        # The longest first, so that the lanes end together, and so do the windows of a batch.
        ordered = sorted(windows, key=lambda window: -window.seconds)
        batches = [ordered[first : first + recogniser.batch] for first in range(0, len(ordered), recogniser.batch)]
        for future in [pool.submit(_hear, recogniser, batch, language) for batch in batches]:
            while wait([future], _TICK_S).not_done:
                progress(len(said) / len(windows))
            with _as_model_error():
                said |= future.result()
            progress(len(said) / len(windows))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return said


def _hear(recogniser: Recogniser, windows: Sequence[Window], language: str | None) -> dict[Window, _Said]:
    sounds = {one: sound for one in windows if not _needs_parting(recogniser, one) and (sound := one.sound()).any()}
    heard = dict(zip(sounds, recogniser.hear(list(sounds.values()), language), strict=True))
    return {window: _completed(recogniser, window, heard.get(window, Heard([], None)), language) for window in windows}


def _needs_parting(recogniser: Recogniser, window: Window) -> bool:
    return len(window.utterances) > 1 and not recogniser.times_words


def _completed(recogniser: Recogniser, window: Window, heard: Heard, language: str | None) -> _Said:
    if _needs_parting(recogniser, window):
        apart = list(_hear(recogniser, [window.holding(one) for one in window.utterances], language).values())
        return _Said({one: words for said in apart for one, words in said.words.items()}, apart[0].language)
    words = window.placed(heard.words)
    # Whisper may stop at a pause, or pass over an utterance. Those are heard again without the others.
    missed = [one for one in window.utterances if len(words[one]) < _FEWEST_WORDS_PER_S * one.speaking_s]
    if heard.words and (rest := missed[1:] if len(missed) == len(words) else missed):
        (again,) = _hear(recogniser, [window.holding(*rest)], heard.language).values()
        words |= {one: max(words[one], again.words[one], key=len) for one in rest}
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
        last = count == len(words)
        abbreviated = text in _TITLES or (text.endswith(".") and not last and words[count].text.strip()[:1].islower())
        if last or (text.endswith(_SENTENCE_ENDS) and not abbreviated):
            yield words[first:count]
            first = count
