"""A recording with its truth, rendered from who says what, when and from where."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.rooms import Room, Seat, diffuse_noise, heard
from dsp.arrays import BFormat, MicArray, Omnis
from dsp.separation import BASE_RATE, Recording, Span
from dsp.signals import MemorySignal

ARRAYS: dict[str, MicArray] = {"b-format": BFormat(), "triangle": Omnis.triangle(4)}
FORMATS = {"b-format": "ambix", "triangle": "triangle"}
SPEECH_RMS = 0.03
HIGHEST_PEAK = 0.9
# Each microphone's own hiss, against the room's noise.
HISS_DB = -15
STEP_DEG = 5


class Utterance(NamedTuple):
    talker: int
    start_s: float
    samples: np.ndarray
    gain_db: float = 0.0
    seat: Seat | None = None
    """Where it is said, if not from the talker's own seat."""
    walk_deg: float = 0.0
    """How far the talker walks around the array meanwhile."""


@dataclass(frozen=True, eq=False)
class Scene:
    """`mixture` is (channels, samples). The others have a row for each talker.

    `voices` are dry, at the time and level of the direct sound in the first channel. `images` are the talkers as that
    channel hears them, reverberation included.
    """

    array: MicArray
    mixture: np.ndarray
    voices: np.ndarray
    images: np.ndarray
    seats: tuple[Seat, ...]
    turns: tuple[tuple[Span, ...], ...]
    rate: int = BASE_RATE

    @property
    def seconds(self) -> float:
        return self.mixture.shape[1] / self.rate

    @property
    def azimuths_deg(self) -> list[float]:
        return [seat.azimuth_deg for seat in self.seats]

    @property
    def recording(self) -> Recording:
        return Recording(MemorySignal(self.mixture), self.array, self.rate)

    def write(self, path: Path, subtype: str = "PCM_16") -> Path:
        soundfile.write(path, self.mixture.T, self.rate, subtype)
        return path

    def write_references(self, folder: Path, prefix: str = "reference") -> list[Path]:
        paths = [folder / f"{prefix}-{number}.flac" for number in range(1, len(self.voices) + 1)]
        for path, voice in zip(paths, self.voices, strict=True):
            soundfile.write(path, voice, self.rate)
        return paths


def render(
    array: MicArray,
    room: Room,
    seats: Sequence[Seat],
    utterances: Sequence[Utterance],
    *,
    seconds: float,
    snr_db: float | None,
    rng: np.random.Generator,
    sway_deg: float = 0.0,
    rate: int = BASE_RATE,
) -> Scene:
    """`snr_db` is one talker's direct sound over the noise. With `sway_deg`, talkers shift between utterances."""
    length = round(seconds * rate)
    mixture = diffuse_noise(array, length, rng, rate=rate)
    mixture += 10 ** (HISS_DB / 20) * rng.standard_normal(mixture.shape, np.float32)
    mixture *= 0 if snr_db is None else SPEECH_RMS / 10 ** (snr_db / 20)
    voices, images = np.zeros((2, len(seats), length), np.float32)
    turns: list[list[Span]] = [[] for _ in seats]
    responses = [room.response(array, seat, rng, rate=rate) for seat in seats]
    for talker, start_s, samples, gain_db, elsewhere, walk_deg in sorted(utterances, key=lambda one: one.start_s):
        start = round(start_s * rate)
        if start >= length:
            break
        if sway_deg:
            seat = seats[talker]._replace(azimuth_deg=seats[talker].azimuth_deg + rng.uniform(-sway_deg, sway_deg))
            responses[talker] = room.response(array, seat, rng, rate=rate)
        voice = samples[: length - start] * (SPEECH_RMS * 10 ** (gain_db / 20) / samples.std())
        if elsewhere or walk_deg:
            image = _heard_walking(voice, array, room, elsewhere or seats[talker], walk_deg, rng, rate)
        else:
            image = heard(voice, responses[talker], rate=rate)
        image = image[:, : length - start]
        voices[talker, start : start + len(voice)] += voice
        images[talker, start : start + image.shape[1]] += image[0]
        mixture[:, start : start + image.shape[1]] += image
        turns[talker].append(Span(start / rate, (start + len(voice)) / rate))
    headroom = HIGHEST_PEAK / max(np.abs(mixture).max(), np.abs(voices).max(initial=0), HIGHEST_PEAK)
    for samples in (mixture, voices, images):
        samples *= headroom
    return Scene(array, mixture, voices, images, tuple(seats), tuple(map(tuple, turns)), rate)


def _heard_walking(
    voice: np.ndarray, array: MicArray, room: Room, seat: Seat, walk_deg: float, rng: np.random.Generator, rate: int
) -> np.ndarray:
    """The voice cross-faded from place to place."""
    places = int(abs(walk_deg) // STEP_DEG) + 2 if walk_deg else 1
    along, image = np.linspace(0, places - 1, len(voice)), np.zeros((0, 0), np.float32)
    for place, turned_deg in enumerate(np.linspace(0, walk_deg, places)):
        shares = np.maximum(1 - np.abs(along - place), 0)
        first, last = np.flatnonzero(shares)[[0, -1]]
        response = room.response(array, seat._replace(azimuth_deg=seat.azimuth_deg + turned_deg), rng, rate=rate)
        step = heard((voice * shares)[first : last + 1], response, rate=rate)
        image = image if place else np.zeros((len(step), len(voice) + 2 * rate), np.float32)
        image[:, first : first + step.shape[1]] += step[:, : image.shape[1] - first]
    return image


def trimmed(samples: np.ndarray, *, rate: int = BASE_RATE) -> np.ndarray:
    """Without the silence before and after the speech, so that a turn's times are true."""
    frame = rate // 100
    energies = np.square(samples[: len(samples) // frame * frame]).reshape(-1, frame).sum(axis=1)
    loud = np.flatnonzero(energies > energies.max() / 10**3.5)
    return samples[max(loud[0] - 1, 0) * frame : (loud[-1] + 2) * frame]
