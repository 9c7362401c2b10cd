"""Known people: their voiceprints, and giving their names to a result's talkers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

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

# How alike two strangers are, where there are no others to compare with.
_STRANGERS_SIMILARITY = 0.15
# The score at which a talker is as likely a given person as a stranger, and the step that changes those odds by e.
# `python -m benchmarks.naming --fit` finds both.
_EVEN_SCORE, _SCORE_STEP = 0.35, 0.02
_LEAST_CONFIDENCE = 0.8
# Two results' talkers are one person if they mostly speak at the same times, and clearly more so than with any other.
_LEAST_AGREEMENT, _CLEAR_LEAD = 0.5, 0.1
_MOST_LISTED = 10


@dataclass(frozen=True)
class Voiceprint:
    """Biometric data. `vector` is little-endian float32, and means something only to the model that made it."""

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


def voiceprint_of_sample(path: Path, *, name: str | None = None) -> Voiceprint:
    """From any audio file in which one person speaks. `name` is what its user calls the file."""
    model, name = _needed_model(), name or path.name
    return _voiceprint(model, read_mono(path, name, seconds=_LONGEST_SAMPLE_S), quoted(name))


def voiceprint_of_talker(track: Path, result: Result, talker_id: str) -> Voiceprint:
    talker = next(talker for talker in result.talkers if talker.id == talker_id)
    return _voiceprint(_needed_model(), _speech_of(talker, track), talker_id)


def person_from_file(path: Path) -> Person:
    """The file's stem is their name."""
    return Person(path.stem, voiceprint_of_sample(path))


def known_voices(people: Sequence[Person]) -> tuple[np.ndarray, ...]:
    """One embedding for each person whom the present model can recognise."""
    return tuple(_embeddings(people).values())


def name_talkers(folder: Path, result: Result, people: Sequence[Person]) -> None:
    """Name the unnamed talkers who surely are one of `people`, and warn if any could not be looked for."""
    if not people or not result.talkers:
        return
    if not (model := voice_model()):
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
    speech = (_without_pauses(_speech_of(talker, folder / talker.track)) for talker in unnamed)
    similarities = np.array([model.embed(samples) for samples in speech]) @ np.array(list(known.values())).T
    taken = {talker.name for talker in result.talkers}
    for talker, row in zip(unnamed, _confidences(similarities), strict=True):
        name = list(known)[row.argmax()]
        if row.max() >= _LEAST_CONFIDENCE and name not in taken:
            talker.name, talker.name_confidence = name, round(float(row.max()), 3)


def scores(similarities: np.ndarray) -> np.ndarray:
    """How far each talker (row) and person (column) stand out: 0 is as alike as either is to the others, 1 the same.

    Children, and people who were all heard through one microphone, are much more alike than others.
    """
    background = np.maximum(_usual(similarities)[:, None], _usual(similarities.T))
    return (similarities - background) / np.maximum(1 - background, 1e-3)


def _usual(similarities: np.ndarray) -> np.ndarray:
    """Each row's median, with that of strangers in place of its highest, which may be the same person."""
    rows = np.sort(similarities.astype(float))
    rows[:, -1] = _STRANGERS_SIMILARITY
    return np.median(rows, axis=1)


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
    """By name, the mean of the voiceprints that the present model made."""
    model = voice_model() if people else None
    sums: dict[str, np.ndarray] = {}
    for person in people:
        if model and person.voiceprint.model == model.name:
            sums[person.name] = sums.get(person.name, 0) + person.voiceprint.embedding
    return {name: total / np.linalg.norm(total) for name, total in sums.items()}


def _voiceprint(model: VoiceModel, samples: np.ndarray, source: str) -> Voiceprint:
    speech = _without_pauses(samples)
    if (seconds := len(speech) / BASE_RATE) < _SHORTEST_SPEECH_S:
        raise InputError(
            "too_little_speech",
            f"{source} has {seconds:.1f} s of speech, but a voice needs {_SHORTEST_SPEECH_S:.0f} s, and 10 s is best",
        )
    return Voiceprint(model.name, model.embed(speech).astype("<f4").tobytes())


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
