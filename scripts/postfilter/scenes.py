"""What the post-filter learns from: voices and sounds of Debian's packages, in simulated rooms, on imperfect arrays."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import soxr
from scipy import fft, signal

from benchmarks.rooms import Room, Seat
from benchmarks.scenes import Scene, Utterance, render, trimmed
from dsp.arrays import BFormat, MicArray, Omnis, unit_vectors
from dsp.separation import BASE_RATE
from scripts.speech_detector.corpus import SOUNDS, decoded, whispered

SECONDS = 10
# For each kind: its share of the talkers, its files under usr/share, and what in their paths tells one voice.
VOICES = {
    "prompts": (0.25, ["asterisk/sounds/*/*.g722"], r"sounds/(\w+)/"),
    "dialogue": (
        0.33,
        ["games/fillets-ng/sound/*/cs/*.ogg", "games/fillets-ng/sound/*/nl/*.ogg"],
        r"/(\w+)/\w+-(\w+)-",
    ),
    "reading": (0.2, ["festival/voices/russian/*/wav/*.wav"], r"(russian)"),
    "names": (0.12, ["tuxpaint/stamps/**/*_desc*.ogg"], r"_desc(\w*)"),
    "words": (0.1, ["ktuberling/sounds/*/*", "klettres/*/*/*.ogg"], r"(sounds|klettres)/(\w+)/"),
}
FILES_PER_KIND, FEWEST_FILES = 900, 6


class Library:
    def __init__(self, root: Path, rng: np.random.Generator) -> None:
        def read(patterns: list[str], most: int) -> dict[Path, np.ndarray]:
            paths = sorted(path for pattern in patterns for path in (root / "usr/share").glob(pattern))
            clips = {}
            for at in rng.permutation(len(paths))[:most]:
                try:
                    if (samples := decoded(paths[at], 12)).any():
                        clips[paths[at]] = trimmed(samples)
                except av.FFmpegError:
                    continue
            return clips

        self._voices, shares = [], []
        for share, patterns, speaker in VOICES.values():
            voices = defaultdict(list)
            for path, samples in read(patterns, FILES_PER_KIND).items():
                if match := re.search(speaker, str(path)):
                    voices[match.groups()].append(samples)
            kept = [clips for clips in voices.values() if len(clips) >= FEWEST_FILES]
            weights = np.sqrt([len(clips) for clips in kept])
            self._voices += kept
            shares += list(share * weights / weights.sum())
        self._shares = np.array(shares) / sum(shares)
        self._sounds = [
            clip
            for patterns, _ in SOUNDS.values()
            for path, clip in read(patterns, 60).items()
            if "_desc" not in path.name
        ]

    def voice(self, rng: np.random.Generator) -> np.ndarray:
        return _strung(self._voices[rng.choice(len(self._voices), p=self._shares)], rng)

    def sound(self, rng: np.random.Generator) -> np.ndarray:
        return _strung([self._sounds[rng.integers(len(self._sounds))]], rng)


def scene(library: Library, rng: np.random.Generator) -> Scene:
    """Its `array` is what a user would state, which is not quite what recorded it."""
    count = rng.choice([1, 2, 3, 4, 5], p=[0.12, 0.3, 0.32, 0.22, 0.04])
    size = rng.uniform([4.6, 4.6, 2.5], [10, 8, 4])
    centre = (*(size[:2] / 2 + rng.uniform(-1, 1, 2) * (size[:2] / 2 - 2.2)), rng.uniform(0.7, 1.3))
    room = Room(0 if rng.random() < 0.04 else rng.uniform(0.15, 0.8), tuple(size), centre)
    azimuths = rng.uniform(0, 360) + np.cumsum(22 + rng.dirichlet(np.ones(count)) * (360 - 22 * count))
    seats = [Seat(azimuth % 360, rng.uniform(-10, 30), rng.uniform(0.7, 2.1)) for azimuth in azimuths]
    turns, spread_db, utterances = rng.random() < 0.45, rng.choice([2, 4, 7]), []
    for talker in range(count):
        samples = library.sound(rng) if talker and rng.random() < 0.08 else library.voice(rng)
        length_s = rng.uniform(0.6, 8) if turns else SECONDS
        start_s = rng.uniform(0, SECONDS - length_s)
        said = samples[: round(length_s * BASE_RATE)]
        utterances.append(Utterance(talker, start_s, said, rng.uniform(-spread_db, spread_db)))
    stated, true = _arrays(rng)
    made = render(true, room, seats, utterances, seconds=SECONDS, snr_db=rng.uniform(5, 38), rng=rng)
    return replace(made, array=stated, mixture=_mismatched(made.mixture, rng))


def _strung(clips: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Clips end to end, at another speed and in another colour, which makes many people of one."""
    speed, parts = np.exp(rng.uniform(-0.25, 0.22)), []
    while sum(map(len, parts)) < speed * SECONDS * BASE_RATE + 1:
        clip = clips[rng.integers(len(clips))]
        parts += [clip / clip.std() * rng.uniform(0.7, 1.3), np.zeros(int(rng.exponential(0.08) * BASE_RATE))]
    samples = soxr.resample(np.concatenate(parts), BASE_RATE * speed, BASE_RATE)[: SECONDS * BASE_RATE]
    return _filtered(_roughened(samples, rng), np.exp(_wander(0.45, rng))).astype(np.float32)


def _roughened(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With breath, ringing and rumble of its own, since few people speak like actors in a studio."""

    def faint(part: np.ndarray, lowest_db: float, highest_db: float) -> np.ndarray:
        return part * samples.std() / (part.std() + 1e-9) * 10 ** (rng.uniform(lowest_db, highest_db) / 20)

    tail = rng.standard_normal(BASE_RATE // 3) * np.exp(-np.arange(BASE_RATE // 3) / rng.uniform(250, 900))
    ringing = signal.oaconvolve(samples, tail)[: len(samples)]
    slope = (20 + np.arange(len(samples) // 2 + 1) / SECONDS) ** -rng.uniform(0.2, 1)
    rumble = _filtered(rng.standard_normal(len(samples)), slope * np.exp(_wander(0.8, rng)))
    return samples + faint(whispered(samples, rng), -35, -12) + faint(ringing, -24, -5) + faint(rumble, -48, -22)


def _arrays(rng: np.random.Generator) -> tuple[MicArray, MicArray]:
    kind = rng.choice(["b-format", "small", "wide", "circle"], p=[0.38, 0.34, 0.14, 0.14])
    if kind == "b-format":
        return BFormat(), BFormat()
    if kind == "circle":
        count = rng.choice([4, 6])
        stated = Omnis(rng.uniform(0.03, 0.1) * unit_vectors(np.arange(count) * 360 / count))
    else:
        stated = Omnis.triangle(rng.uniform(3.5, 7) if kind == "small" else rng.uniform(7, 22))
    error_m = rng.uniform(0, 0.04) * stated.distances_m.max()
    return stated, Omnis(stated.positions_m + rng.normal(0, error_m, stated.positions_m.shape))


def _mismatched(mixture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    depth = rng.uniform(0, 0.1)
    responses = [np.exp(_wander(depth, rng) + 0.3j * _wander(depth, rng)) for _ in mixture]
    return np.array([_filtered(*channel) for channel in zip(mixture, responses, strict=True)], np.float32)


def _wander(depth: float, rng: np.random.Generator) -> np.ndarray:
    """A smooth random curve over the frequencies of a scene's spectrum."""
    places = np.sqrt(np.linspace(0, 1, SECONDS * BASE_RATE // 2 + 1))
    return np.polynomial.chebyshev.chebval(2 * places - 1, rng.normal(0, depth / 2, 7))


def _filtered(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    return fft.irfft(fft.rfft(samples) * response)
