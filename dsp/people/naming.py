"""Giving known people's names to a result's talkers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsp.describe.voice import voice_model
from dsp.models import voice_status
from dsp.names import quoted
from dsp.people.voiceprints import Person, embeddings, voice_of
from dsp.result import Notice, Result

# A likeness is measured against the next few, and against this if they are lower or missing: one stranger in twenty
# comes about so near.
_NEXT_ALIKE, _NEAR_STRANGERS_SIMILARITY = 3, 0.3
# The score at which a talker is as likely a given person as a stranger, and the step that changes those odds by e.
# `python -m benchmarks.naming --fit` finds both, and `TRACK_WEIGHT`.
_EVEN_SCORE, _SCORE_STEP = 0.25, 0.02
_LEAST_CONFIDENCE = 0.99
_MOST_LISTED = 10


class Match(NamedTuple):
    name: str
    confidence: float


def name_talkers(folder: Path, result: Result, people: Sequence[Person]) -> None:
    """Name the unnamed talkers who surely are one of `people`, and warn if any could not be looked for."""
    if not people or not result.talkers:
        return
    if not voice_model():
        result.warnings.append(Notice(code="people_not_named", message=voice_status().detail))
        return
    known = embeddings(people)
    if outdated := sorted({person.name for person in people} - set(known)):
        names = ", ".join(map(quoted, outdated[:_MOST_LISTED])) + " and others" * (len(outdated) > _MOST_LISTED)
        message = f"these voices were kept with another voice model, and must be added again to be recognised: {names}"
        result.warnings.append(Notice(code="other_voice_model", message=message))
    unnamed = [talker for talker in result.talkers if not talker.name]
    if not known or not unnamed:
        return
    voices = np.array([voice_of(talker, folder / talker.track) for talker in unnamed])
    taken = {talker.name for talker in result.talkers}
    for talker, match in zip(unnamed, matches(voices, known), strict=True):
        if match and match.name not in taken:
            talker.name, talker.name_confidence = match


def matches(voices: np.ndarray, known: Mapping[str, np.ndarray]) -> list[Match | None]:
    """Who each of one recording's `voices` surely is, if anyone. `known` holds an embedding for each name."""
    confidences = _confidences(voices @ np.array(list(known.values())).T)
    best = [Match(list(known)[row.argmax()], round(float(row.max()), 3)) for row in confidences]
    return [match if match.confidence >= _LEAST_CONFIDENCE else None for match in best]


def scores(similarities: np.ndarray) -> np.ndarray:
    """How far each talker (row) and person (column) stand out: 0 is as alike as either's runners-up, 1 the same.

    Children, and people who were all heard through one microphone, are much more alike than others.
    """
    background = np.maximum(_runners_up(similarities)[:, None], _runners_up(similarities.T))
    return (similarities - background) / np.maximum(1 - background, 1e-3)


def _runners_up(similarities: np.ndarray) -> np.ndarray:
    """The mean of each row's highest but the very highest, which may be the same person.

    A mean over the whole row would not do: among many adults, any child stands out as like another.
    """
    others = np.pad(np.sort(similarities.astype(float))[:, :-1], ((0, 0), (_NEXT_ALIKE, 0)))
    return np.maximum(others[:, -_NEXT_ALIKE:], _NEAR_STRANGERS_SIMILARITY).mean(axis=1)


def _confidences(similarities: np.ndarray) -> np.ndarray:
    """Each pair's odds against a stranger and all its rivals: a talker is one person, and a person one talker."""
    odds = np.exp((scores(similarities) - _EVEN_SCORE) / _SCORE_STEP)
    return odds / (1 + odds.sum(axis=1, keepdims=True) + odds.sum(axis=0) - odds)
