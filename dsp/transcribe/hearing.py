"""Taking the windows through a recogniser. This runs in the recogniser's own process."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

import numpy as np

from dsp.models import cause_of, whisper_endpoint, whisper_model_name
from dsp.transcribe.recogniser import Heard, Recogniser
from dsp.transcribe.windows import Utterance, Window
from dsp.transcribe.words import with_spaced_marks
from dsp.transcript import Word

# Nobody speaks this slowly: the recogniser has skipped something.
_FEWEST_WORDS_PER_S = 0.5
# One more than are ever under way at once, so that a single bad moment does not end the work.
_MOST_FAILURES_IN_A_ROW = 5


class Said(NamedTuple):
    words: dict[Utterance, list[Word]]
    """It lacks the utterances that could not be heard."""
    language: str | None = None
    failure: str | None = None


def load_recogniser(at_once: int = 1, alive: Callable[[], None] = lambda: None) -> Recogniser:
    """For that many windows `at_once`, at most. Whisper is fetched at its first use, which calls `alive` all along."""
    if endpoint := whisper_endpoint():
        from dsp.transcribe.endpoint import Remote

        return Remote(endpoint)
    from dsp.transcribe.whisper import Whisper

    return Whisper(whisper_model_name(), at_once=at_once, alive=alive)


def hear_windows(
    report: Callable[[dict[int, Said]], None],
    windows: Sequence[Window],
    said: dict[int, Said],
    language: str | None,
    at_once: int,
) -> bool:
    """Reports what is said in each window, by its number, going on from what is `said` already.

    An empty report is a sign of life. Returns whether nothing failed.
    """
    waiting = [number for number in longest_first(windows) if number not in said]
    try:
        recogniser = load_recogniser(at_once, lambda: report({}))
    except Exception as error:
        report(dict.fromkeys(waiting, Said({}, failure=cause_of(error))))
        return False
    hearing = _Hearing(recogniser, lambda: report({}))

    def hear(numbers: Sequence[int], language: str | None) -> None:
        batches = [numbers[first : first + recogniser.batch] for first in range(0, len(numbers), recogniser.batch)]
        with ThreadPoolExecutor(recogniser.lanes) as pool:
            futures = {pool.submit(hearing.said, [windows[n] for n in batch], language): batch for batch in batches}
            for future in as_completed(futures):
                said.update(news := dict(zip(futures[future], future.result(), strict=True)))
                report(news)

    hear(waiting, language)
    # A short window is often taken for another language, and then translated, so all of them vote.
    language = language or main_language(windows, said)
    hear([number for number in longest_first(windows) if said[number].language not in (language, None)], language)
    return not any(one.failure for one in said.values())


def longest_first(windows: Sequence[Window]) -> list[int]:
    """The windows' numbers in the order of hearing, in which the lanes end together, as do the windows of a batch."""
    return sorted(range(len(windows)), key=lambda number: -windows[number].seconds)


def main_language(windows: Sequence[Window], said: Mapping[int, Said]) -> str | None:
    votes: Counter[str] = Counter()
    for number in longest_first(windows):
        if number in said and (language := said[number].language):
            votes[language] += round(windows[number].seconds * 1000)
    return votes.most_common(1)[0][0] if votes else None


class _Hearing:
    """A failure costs only the utterances at hand. After several in a row, the recogniser is asked no more."""

    def __init__(self, recogniser: Recogniser, alive: Callable[[], None]) -> None:
        self._recogniser, self._alive = recogniser, alive
        self._failures: list[str] = []

    def said(self, windows: Sequence[Window], language: str | None) -> list[Said]:
        if len(self._failures) >= _MOST_FAILURES_IN_A_ROW:
            return [Said({}, failure=self._failures[0])] * len(windows)
        sounds = {one: sound for one in windows if not self._needs_parting(one) and (sound := one.sound()).any()}
        try:
            heard = dict(zip(sounds, self._heard(list(sounds.values()), language), strict=True))
        except Exception as error:  # Whatever its libraries raise.
            if len(windows) > 1:  # Only by itself does each show whether it is to blame.
                return [said for one in windows for said in self.said([one], language)]
            self._failures.append(cause_of(error))
            return [Said({}, failure=cause_of(error))]
        return [self._completed(window, heard.get(window, Heard([], None)), language) for window in windows]

    def _heard(self, sounds: Sequence[np.ndarray], language: str | None) -> list[Heard]:
        if not sounds:
            return []
        heard = self._recogniser.hear(sounds, language)
        self._alive()
        if len(self._failures) < _MOST_FAILURES_IN_A_ROW:
            self._failures = []
        return heard

    def _needs_parting(self, window: Window, *, timed: bool = True) -> bool:
        return len(window.utterances) > 1 and not (timed and self._recogniser.times_words)

    def _completed(self, window: Window, heard: Heard, language: str | None) -> Said:
        if self._needs_parting(window, timed=heard.timed):
            apart = [said for one in window.utterances for said in self.said([window.holding(one)], language)]
            failure = next((said.failure for said in apart if said.failure), None)
            found = next((said.language for said in apart if said.language), None)
            return Said({one: words for said in apart for one, words in said.words.items()}, found, failure)
        words = window.placed(with_spaced_marks(heard.words))
        # Whisper may stop at a pause, or pass over an utterance. Those are heard again without the others.
        missed = [one for one in window.utterances if len(words[one]) < _FEWEST_WORDS_PER_S * one.speaking_s]
        if not (heard.words and (rest := missed[1:] if len(missed) == len(words) else missed)):
            return Said(words, heard.language)
        (again,) = self.said([window.holding(*rest)], heard.language)
        for one in rest:
            if one in again.words:
                words[one] = max(words[one], again.words[one], key=len)
            else:
                del words[one]
        return Said(words, heard.language, again.failure)
