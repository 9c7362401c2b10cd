"""Giving known people's names to a result's talkers."""

from collections.abc import Iterator, Mapping, Sequence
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
# Two voiceprints this alike are of one voice. `python -m benchmarks.voice_samples --fit` finds it.
_SAME_VOICE = 0.63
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
        message = "these voices were kept with another voice model, and must be added again to be recognised: "
        result.warnings.append(Notice(code="other_voice_model", message=message + _listed(outdated)))
    unnamed = [talker for talker in result.talkers if not talker.name]
    shared = shared_voices(known)
    if known and unnamed:
        voices = np.array([voice_of(talker, folder / talker.track) for talker in unnamed])
        taken = {talker.name for talker in result.talkers}
        for talker, match in zip(unnamed, matches(voices, known), strict=True):
            if match and match.name not in taken:
                talker.name, talker.name_confidence = match
        shared += [pair for pair in _rivals(voices, known) if not any({*pair} <= {*names} for names in shared)]
    result.warnings += map(_same_voice, sorted(set(shared))[:_MOST_LISTED])


def same_voice_warnings(name: str, people: Sequence[Person]) -> list[Notice]:
    """Whether the voice of the one of `people` who is called `name` is also kept under other names."""
    return [_same_voice(names) for names in shared_voices(embeddings(people)) if name in names]


def shared_voices(known: Mapping[str, np.ndarray]) -> list[tuple[str, ...]]:
    """The groups of names whose voiceprints are of one voice."""
    if not known:
        return []
    names, vectors = np.array(list(known), object), np.array(list(known.values()))
    lengths = np.linalg.norm(vectors, axis=1)
    # A track's weight counts only against another track.
    alike = vectors @ vectors.T / np.minimum.outer(lengths, lengths) >= _SAME_VOICE
    groups = {frozenset(names[row]) for row in alike if row.sum() > 1}
    return sorted(tuple(sorted(group)) for group in groups if not any(group < other for other in groups))


def _rivals(voices: np.ndarray, known: Mapping[str, np.ndarray]) -> Iterator[tuple[str, ...]]:
    """Two names for each voice that gets neither, only because the other is known too."""
    for row, match in enumerate(matches(voices, known) if len(known) > 1 else []):
        pair = sorted(known, key=lambda name: known[name] @ voices[row])[-2:]
        without_either = ({name: known[name] for name in known if name != one} for one in pair)
        if not match and all(matches(voices, rest)[row] for rest in without_either):
            yield tuple(sorted(pair))


def _same_voice(names: Sequence[str]) -> Notice:
    message = (
        f"the voices kept as {_listed(names)} sound the same, so a talker with that voice may get none of these names; "
        "if they are one person, keep only one, and otherwise use longer, clearer samples"
    )
    return Notice(code="same_voice", message=message)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:_MOST_LISTED])) + " and others" * (len(names) > _MOST_LISTED)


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
