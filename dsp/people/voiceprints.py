"""What is kept of a known person's voice, and making it from a sample or a track."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dsp.describe.voice import VoiceModel, voice_model
from dsp.errors import InputError
from dsp.models import voice_status
from dsp.names import quoted
from dsp.people.screening import LEAST_ONENESS, LONGEST_SPEECH_S, Sound, oneness
from dsp.read.mono import read_mono
from dsp.result import Result, Talker
from dsp.separation import BASE_RATE, Span
from dsp.stored import StoredSignal

SHORTEST_SPEECH_S = 2.0
_LONGEST_SAMPLE_S = 120

TRACK_WEIGHT = 0.85
"""Separation leaves its mark on every track, so any two are more alike, by this ratio, than a track and a sample."""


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
    return tuple(one / np.linalg.norm(one) for one in embeddings(people).values())


def voice_of(talker: Talker, track: Path) -> np.ndarray:
    """Zeros, which are like nobody, for a track without speech: all noise is alike to the model."""
    speech = Sound.of(_speech_of(talker, track)).speech
    return _needed_model().embed(speech) * bool(len(speech))


def _needed_model() -> VoiceModel:
    if model := voice_model():
        return model
    raise InputError("no_voice_model", f"Knowing a voice needs the voice model. {voice_status().detail}")


def embeddings(people: Sequence[Person]) -> dict[str, np.ndarray]:
    """By name, the mean direction and length of the voiceprints that the present model made."""
    model = voice_model() if people else None
    kept: dict[str, list[np.ndarray]] = defaultdict(list)
    for person in people:
        if model and person.voiceprint.model == model.name:
            kept[person.name].append(person.voiceprint.embedding)
    sums = {name: np.sum(own, axis=0) for name, own in kept.items()}
    return {name: one * np.linalg.norm(kept[name], axis=1).mean() / np.linalg.norm(one) for name, one in sums.items()}


def _voiceprint(model: VoiceModel, samples: np.ndarray, source: str, *, weight: float) -> Voiceprint:
    speech, remedy = Sound.of(samples).speech, "a voice is kept from one person speaking alone, best for 10 s"
    if samples.any() and not len(speech):
        raise InputError("not_speech", f"{source} holds sound, but no speech; {remedy}")
    if (seconds := len(speech) / BASE_RATE) < SHORTEST_SPEECH_S:
        raise InputError(
            "too_little_speech",
            f"{source} has {seconds:.1f} s of speech, but a voice needs {SHORTEST_SPEECH_S:.0f} s, and 10 s is best",
        )
    if oneness(model, speech) < LEAST_ONENESS:
        message = f"{source} seems to hold several voices, or one in too much noise or echo; {remedy}"
        raise InputError("several_voices", message)
    return Voiceprint(model.name, (weight * model.embed(speech)).astype("<f4").tobytes())


def _speech_of(talker: Talker, track: Path) -> np.ndarray:
    """From the longest segments, which are the surest to be this talker's."""
    signal, pieces, room_s = StoredSignal(track), [np.zeros(0, np.float32)], LONGEST_SPEECH_S
    for segment in sorted(talker.segments, key=lambda segment: segment.start - segment.end):
        if room_s > 0:
            pieces.append(signal.speech(Span(segment.start, min(segment.end, segment.start + room_s))))
            room_s -= segment.end - segment.start
    return np.concatenate(pieces)
