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
from dsp.read.mono import read_mono
from dsp.result import Result, Talker
from dsp.separation import BASE_RATE, Span
from dsp.stored import StoredSignal

# A voiceprint needs the first much speech, and gains nothing past the second.
_SHORTEST_SPEECH_S, _LONGEST_SPEECH_S = 2.0, 30.0
_LONGEST_SAMPLE_S = 120
# Frames this far below the loud ones are pauses.
_FRAME_SAMPLES, _PAUSE_DB = BASE_RATE // 50, 30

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
    return _needed_model().embed(_without_pauses(_speech_of(talker, track)))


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
