"""Random clips and meetings, spoken by the readers of a LibriSpeech folder (Panayotov et al., CC BY 4.0)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.rooms import Room, Seat
from benchmarks.scenes import Scene, Utterance, render, trimmed
from dsp.arrays import MicArray
from dsp.separation import BASE_RATE, Span

NEAREST_SEATS_DEG = 30
MEETING_PART_S = 120
SWAY_DEG = 3
TROUBLES = ("walker", "new seat", "swap", "one loudspeaker")
WALK_DEG_PER_S = (8, 20)


class Corpus:
    """The `speaker-chapter-utterance.flac` files anywhere under a folder."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(Path(folder).rglob("*-*-*.flac")):
            self._files[path.name.split("-")[0]].append(path)

    def pick(self, count: int, rng: np.random.Generator) -> list[str]:
        if len(self._files) < count:
            raise SystemExit(f"the LibriSpeech folder has {len(self._files)} speakers, but {count} are needed")
        return rng.choice(list(self._files), count, replace=False).tolist()

    def speech(self, speaker: str, seconds: float, rng: np.random.Generator) -> np.ndarray:
        """Random utterances of one speaker, back to back, cut to length."""
        length, samples = round(seconds * BASE_RATE), np.zeros(0, np.float32)
        while len(samples) < length:
            path = self._files[speaker][rng.integers(len(self._files[speaker]))]
            samples = np.append(samples, trimmed(soundfile.read(path, dtype="float32")[0]))
        return samples[:length]

    def sentence(self, speaker: str, rng: np.random.Generator) -> tuple[np.ndarray, str]:
        """A whole utterance, and its words from the chapter's `.trans.txt`."""
        path = self._files[speaker][rng.integers(len(self._files[speaker]))]
        lines = path.with_name(path.stem.rpartition("-")[0] + ".trans.txt").read_text().splitlines()
        return trimmed(soundfile.read(path, dtype="float32")[0]), dict(line.split(" ", 1) for line in lines)[path.stem]


def clip(
    corpus: Corpus, array: MicArray, talkers: int, rng: np.random.Generator, *, seconds: float = 10, harsh: bool = False
) -> Scene:
    """Everyone talks at once, up to 6 dB apart."""
    room, seats, snr_db = (_harsh_setting if harsh else _setting)(talkers, rng)
    utterances = [
        Utterance(talker, rng.uniform(0, 0.5), corpus.speech(speaker, seconds, rng), rng.uniform(-3, 3))
        for talker, speaker in enumerate(corpus.pick(talkers, rng))
    ]
    return render(array, room, seats, utterances, seconds=seconds, snr_db=snr_db, rng=rng)


def meeting(
    corpus: Corpus, array: MicArray, talkers: int, rng: np.random.Generator, *, seconds: float = MEETING_PART_S
) -> Iterator[Scene]:
    """People who take turns, cut in and shift in their seats. It comes in parts, so that an hour fits in memory."""
    room, seats, snr_db = _setting(talkers, rng)
    speakers, gains_db = corpus.pick(talkers, rng), rng.uniform(-3, 3, talkers)
    for start_s in np.arange(0, seconds, MEETING_PART_S):
        part_s = min(seconds - start_s, MEETING_PART_S)
        utterances = [
            Utterance(talker, start, corpus.speech(speakers[talker], length_s, rng), gains_db[talker])
            for talker, start, length_s in _turns(talkers, part_s, rng)
        ]
        yield render(array, room, seats, utterances, seconds=part_s, snr_db=snr_db, rng=rng, sway_deg=SWAY_DEG)


def worded_meeting(
    corpus: Corpus, array: MicArray, talkers: int, rng: np.random.Generator, *, seconds: float
) -> tuple[Scene, list[tuple[int, Span, str]]]:
    """A meeting of whole sentences that often overlap, and who said what when."""
    room, seats, snr_db = _setting(talkers, rng)
    speakers, free_s, start_s, utterances, said = corpus.pick(talkers, rng), np.zeros(talkers), 0.5, [], []
    while start_s < seconds:
        for talker in rng.permutation(talkers).tolist():
            samples, words = corpus.sentence(speakers[talker], rng)
            start_s, length_s = max(start_s, float(free_s[talker])), len(samples) / BASE_RATE
            if start_s + length_s < seconds:
                utterances.append(Utterance(talker, start_s, samples, rng.uniform(-3, 3)))
                said.append((talker, Span(start_s, start_s + length_s), words))
            free_s[talker] = start_s + length_s + 1
            start_s += length_s * rng.uniform(0.5, 1.1)
    return render(array, room, seats, utterances, seconds=seconds, snr_db=snr_db, rng=rng, sway_deg=SWAY_DEG), said


def restless_meeting(corpus: Corpus, array: MicArray, trouble: str, rng: np.random.Generator) -> Scene:
    """Two minutes of four talkers, with one of `TROUBLES`."""
    room, seats, snr_db = _setting(5, rng)
    speakers, utterances = corpus.pick(4, rng), []
    later = {"new seat": (4, 1, 2, 3), "swap": (1, 0, 2, 3)}.get(trouble, range(4))
    for talker, start, length_s in _turns(4, MEETING_PART_S, rng):
        seat, walk_deg = seats[later[talker] if start > MEETING_PART_S / 2 else talker], 0.0
        if trouble == "walker" and talker == 0:
            walk_deg = rng.choice([-1, 1]) * length_s * rng.uniform(*WALK_DEG_PER_S)
            seat = seat._replace(azimuth_deg=seat.azimuth_deg + rng.uniform(-30, 30) - walk_deg / 2)
        elif trouble == "one loudspeaker" and talker == 1:
            seat = seats[0]
        utterances.append(Utterance(talker, start, corpus.speech(speakers[talker], length_s, rng), 0, seat, walk_deg))
    return render(array, room, seats[:4], utterances, seconds=MEETING_PART_S, snr_db=snr_db, rng=rng)


def _setting(talkers: int, rng: np.random.Generator) -> tuple[Room, Sequence[Seat], float]:
    """A room, seats and a signal-to-noise ratio in dB."""
    length, width, height = rng.uniform((5, 4.5, 2.6), (9, 7, 3.5))
    centre = (length / 2 + rng.uniform(-0.4, 0.4), width / 2 + rng.uniform(-0.4, 0.4), rng.uniform(0.8, 1.2))
    gaps = NEAREST_SEATS_DEG + rng.dirichlet(np.ones(talkers)) * (360 - talkers * NEAREST_SEATS_DEG)
    azimuths = (rng.uniform(0, 360) + np.cumsum(gaps)) % 360
    seats = [Seat(float(azimuth), rng.uniform(0, 20), rng.uniform(0.9, 1.7)) for azimuth in azimuths]
    return Room(rng.uniform(0.25, 0.6), (length, width, height), centre), seats, rng.uniform(15, 30)


def _harsh_setting(talkers: int, rng: np.random.Generator) -> tuple[Room, Sequence[Seat], float]:
    """Anything from the open air to a hall, with more noise, and talkers from 25° below to 45° above."""
    room, seats, _ = _setting(talkers, rng)
    t60_s = 0 if rng.random() < 0.2 else rng.uniform(0.15, 1.2)
    seats = [seat._replace(elevation_deg=rng.uniform(-25, 45)) for seat in seats]
    return replace(room, t60_s=t60_s), seats, rng.uniform(5, 30)


def _turns(talkers: int, seconds: float, rng: np.random.Generator) -> Iterator[tuple[int, float, float]]:
    """Talker, start and length. Everyone speaks once before anyone speaks again."""
    free_s, start_s = np.zeros(talkers), 0.5
    while True:
        for talker in rng.permutation(talkers).tolist():
            start_s = max(start_s, free_s[talker])
            if start_s > seconds - 1:
                return
            length_s = rng.uniform(1.5, 8)
            yield talker, start_s, length_s
            free_s[talker] = start_s + length_s + 0.5
            start_s += max(length_s + rng.uniform(-3, 1), 0.5)
