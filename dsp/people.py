"""Known people: their voiceprints, and giving their names to a result's talkers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dsp.describe.voice import VoiceModel, voice_model
from dsp.errors import InputError
from dsp.models import voice_status
from dsp.names import quoted
from dsp.read.mono import read_mono
from dsp.result import Notice, Result, Talker
from dsp.separation import BASE_RATE, Span
from dsp.stored import StoredSignal

# A voiceprint needs the first much speech, and gains nothing past the second.
_SHORTEST_SPEECH_S, _LONGEST_SPEECH_S = 2.0, 30.0
_LONGEST_SAMPLE_S = 120
# Frames this far below the loud ones are pauses.
_FRAME_SAMPLES, _PAUSE_DB = BASE_RATE // 50, 30

TRACK_WEIGHT = 0.85
"""Separation leaves its mark on every track, so any two are more alike, by this ratio, than a track and a sample."""
# A likeness is measured against the next few, and against this if they are lower or missing: one stranger in twenty
# comes about so near.
_NEXT_ALIKE, _NEAR_STRANGERS_SIMILARITY = 3, 0.3
# The score at which a talker is as likely a given person as a stranger, and the step that changes those odds by e.
# `python -m benchmarks.naming --fit` finds both, and `TRACK_WEIGHT`.
_EVEN_SCORE, _SCORE_STEP = 0.25, 0.02
_LEAST_CONFIDENCE = 0.99
# Two results' talkers are one person if they mostly speak at the same times, and clearly more so than with any other.
_LEAST_AGREEMENT, _CLEAR_LEAD = 0.5, 0.1
_MOST_LISTED = 10


@dataclass(frozen=True)
class Voiceprint:
    """Biometric data. `vector` is little-endian float32, and means something only to the model that made it.

    Its length is how much a likeness to it counts.
    """

    model: str
    vector: bytes = field(repr=False)

    @property
    def embedding(self) -> np.ndarray:
        return np.frombuffer(self.vector, "<f4")


@dataclass(frozen=True)
class Person:
    """One name may come with several voiceprints."""

    name: str
    voiceprint: Voiceprint


class Match(NamedTuple):
    name: str
    confidence: float


def voiceprint_of_sample(path: Path, *, name: str | None = None) -> Voiceprint:
    """From any audio file in which one person speaks. `name` is what its user calls the file."""
    model, name = _needed_model(), name or path.name
    return _voiceprint(model, read_mono(path, name, seconds=_LONGEST_SAMPLE_S), quoted(name), weight=1)


def voiceprint_of_talker(track: Path, result: Result, talker_id: str) -> Voiceprint:
    talker = next(talker for talker in result.talkers if talker.id == talker_id)
    return _voiceprint(_needed_model(), _speech_of(talker, track), talker_id, weight=TRACK_WEIGHT)


def person_from_file(path: Path) -> Person:
    """The file's stem is their name."""
    return Person(path.stem, voiceprint_of_sample(path))


def known_voices(people: Sequence[Person]) -> tuple[np.ndarray, ...]:
    """One unit vector for each person whom the present model can recognise."""
    return tuple(one / np.linalg.norm(one) for one in _embeddings(people).values())


def name_talkers(folder: Path, result: Result, people: Sequence[Person]) -> None:
    """Name the unnamed talkers who surely are one of `people`, and warn if any could not be looked for."""
    if not people or not result.talkers:
        return
    if not voice_model():
        result.warnings.append(Notice(code="people_not_named", message=voice_status().detail))
        return
    known = _embeddings(people)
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


def voice_of(talker: Talker, track: Path) -> np.ndarray:
    return _needed_model().embed(_without_pauses(_speech_of(talker, track)))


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


def carried_names(earlier: Result, later: Result) -> dict[str, str]:
    """The names that were given in `earlier`, by the id of the talker of `later` who speaks at the same times."""
    agreements = np.array([[_agreement(old, new) for new in later.talkers] for old in earlier.talkers])
    names = {}
    for row, old in enumerate(earlier.talkers if later.talkers else []):
        column = int(agreements[row].argmax())
        rivals = [*np.delete(agreements[row], column), *np.delete(agreements[:, column], row)]
        sure = agreements[row, column] >= max(_LEAST_AGREEMENT, max(rivals, default=0) + _CLEAR_LEAD)
        if sure and old.name and old.name_confidence is None:
            names[later.talkers[column].id] = old.name
    return names


def _agreement(one: Talker, other: Talker) -> float:
    """The share of the time when either speaks in which both do."""
    edges = sorted((time, step) for s in (*one.segments, *other.segments) for time, step in ((s.start, 1), (s.end, -1)))
    times, steps = np.array(edges).reshape(-1, 2).T
    lengths, speaking = np.diff(times), np.cumsum(steps)[:-1]
    return lengths[speaking > 1].sum() / (lengths[speaking > 0].sum() or 1)


def _needed_model() -> VoiceModel:
    if model := voice_model():
        return model
    raise InputError("no_voice_model", f"Knowing a voice needs the voice model. {voice_status().detail}")


def _embeddings(people: Sequence[Person]) -> dict[str, np.ndarray]:
    """By name, the mean direction and length of the voiceprints that the present model made."""
    model = voice_model() if people else None
    kept: dict[str, list[np.ndarray]] = defaultdict(list)
    for person in people:
        if model and person.voiceprint.model == model.name:
            kept[person.name].append(person.voiceprint.embedding)
    sums = {name: np.sum(own, axis=0) for name, own in kept.items()}
    return {name: one * np.linalg.norm(kept[name], axis=1).mean() / np.linalg.norm(one) for name, one in sums.items()}


def _voiceprint(model: VoiceModel, samples: np.ndarray, source: str, *, weight: float) -> Voiceprint:
    speech = _without_pauses(samples)
    if (seconds := len(speech) / BASE_RATE) < _SHORTEST_SPEECH_S:
        raise InputError(
            "too_little_speech",
            f"{source} has {seconds:.1f} s of speech, but a voice needs {_SHORTEST_SPEECH_S:.0f} s, and 10 s is best",
        )
    return Voiceprint(model.name, (weight * model.embed(speech)).astype("<f4").tobytes())


def _speech_of(talker: Talker, track: Path) -> np.ndarray:
    """From the longest segments, which are the surest to be this talker's."""
    signal, pieces, room_s = StoredSignal(track), [np.zeros(0, np.float32)], _LONGEST_SPEECH_S
    for segment in sorted(talker.segments, key=lambda segment: segment.start - segment.end):
        if room_s > 0:
            pieces.append(signal.speech(Span(segment.start, min(segment.end, segment.start + room_s))))
            room_s -= segment.end - segment.start
    return np.concatenate(pieces)


def _without_pauses(samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
    power = frames.var(axis=1, dtype=float)
    loud = np.quantile(power[power > 0], 0.95) if power.any() else 0
    return frames[power > loud * 10 ** (-_PAUSE_DB / 10)].ravel()[: round(_LONGEST_SPEECH_S * BASE_RATE)]
