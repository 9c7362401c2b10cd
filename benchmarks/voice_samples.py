"""Which samples are taken for one person's voice, and which two for the same person's. It needs the voice model.

    python -m benchmarks.voice_samples LIBRISPEECH_DIR [MORE_DIRS_NAMED_LIKE_IT] --sounds DIR...

--fit prints the thresholds of `dsp.people`, from single voices of every other speaker in a folder. Without it, the
outcomes are printed: for the other speakers, for recorded sounds, and for noises and tones.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from benchmarks.librispeech import Corpus, clip, meeting
from benchmarks.measure import print_head, print_row
from benchmarks.rooms import Room, Seat
from benchmarks.scenes import Utterance, render, trimmed
from dsp.arrays import BFormat
from dsp.describe.voice import VoiceModel, voice_model
from dsp.errors import InputError
from dsp.people.naming import shared_voices
from dsp.people.screening import Sound, oneness
from dsp.people.voiceprints import SHORTEST_SPEECH_S, voiceprint_of_sample
from dsp.read.mono import read_mono
from dsp.separation import BASE_RATE

LENGTHS_S = (3, 5, 7, 10, 15, 30)
TELEPHONE_RATE = 8000
OUTCOMES = ("kept", "not_speech", "too_little_speech", "several_voices")
# The share of single voices that the fit gives up.
REFUSED_SHARE = 0.005


class Sample(NamedTuple):
    kind: str
    samples: np.ndarray


class Half(Corpus):
    """Every other speaker. Nobody repeats an utterance before their others are used up: it would be too like itself."""

    def __init__(self, folder: Path, *, held_out: bool) -> None:
        super().__init__(folder)
        self.name, self.speakers = folder.name, sorted(self._files)[held_out::2]
        self._files = {speaker: self._files[speaker] for speaker in self.speakers}

    def speech(self, speaker: str, seconds: float, _: np.random.Generator) -> np.ndarray:
        files, length, samples = self._files[speaker], round(seconds * BASE_RATE), np.zeros(0, np.float32)
        while len(samples) < length:
            files.append(files.pop(0))
            samples = np.append(samples, trimmed(soundfile.read(files[-1], dtype="float32")[0]))
        return samples[:length]


def single_voices(corpus: Half, rounds: int, rng: np.random.Generator) -> Iterator[Sample]:
    for _, seconds in product(range(rounds), LENGTHS_S):
        close, called = (corpus.speech(corpus.pick(1, rng)[0], seconds, rng) for _ in range(2))
        yield Sample("close", close)
        narrow = soxr.resample(called, BASE_RATE, TELEPHONE_RATE)
        yield Sample("at 8 kHz", soxr.resample(narrow, TELEPHONE_RATE, BASE_RATE))
        yield Sample("in a room", clip(corpus, BFormat(), 1, rng, seconds=seconds).mixture[0])
        yield Sample("in a harsh room", clip(corpus, BFormat(), 1, rng, seconds=seconds, harsh=True).mixture[0])


def several_voices(corpus: Half, rounds: int, rng: np.random.Generator) -> Iterator[Sample]:
    for _, talkers in product(range(rounds), (2, 4)):
        for seconds in (12, 30):
            scene = next(meeting(corpus, BFormat(), talkers, rng, seconds=seconds))
            yield Sample(f"meeting of {talkers}, {seconds} s", scene.mixture[0])
        yield Sample(f"{talkers} at once, 10 s", clip(corpus, BFormat(), talkers, rng).mixture[0])


def recorded_sounds(folders: Sequence[Path]) -> Iterator[Sample]:
    """Each file alone, and all of one folder in a row."""
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".flac", ".wav"))
    for folder in sorted({path.parent for path in paths}):
        sounds = [read_mono(path, path.name, seconds=30) for path in paths if path.parent == folder]
        yield from (Sample(folder.name, sound) for sound in [*sounds, np.concatenate(sounds)])


def made_sounds(count: int, rng: np.random.Generator) -> Iterator[Sample]:
    """Noise from white to brown, and tones, sirens and tunes with 1 to 20 partials: steady, pulsing or in bursts."""
    times = np.arange(10 * BASE_RATE) / BASE_RATE
    for number in range(count):
        pulse = np.sin(2 * np.pi * rng.uniform(0.5, 6) * times)
        level = (1, 1 + pulse, pulse > 0)[number % 3]
        spectrum = np.fft.rfft(rng.standard_normal(len(times)))
        yield Sample("noise", level * np.fft.irfft(spectrum / np.arange(20, 20 + len(spectrum)) ** rng.random()))
        octaves = {
            "tone": np.zeros(len(times)),
            "siren": rng.uniform(0.05, 1) * np.sin(2 * np.pi * rng.uniform(0.1, 4) * times),
            "tune": rng.integers(12, size=60)[(times * rng.uniform(1, 6)).astype(int)] / 12,
        }
        for kind, course in octaves.items():
            hertz = np.exp(rng.uniform(np.log(50), np.log(1000))) * 2**course
            partials = np.arange(1, min(rng.choice([1, 3, 20]), BASE_RATE / 2 // hertz.max()) + 1)[:, None]
            waves = np.sin(2 * np.pi * partials * np.cumsum(hertz) / BASE_RATE) / partials
            yield Sample(kind, level * waves.sum(axis=0))


def pairs(model: VoiceModel, corpus: Half, rng: np.random.Generator) -> Iterator[tuple[bool, np.ndarray, np.ndarray]]:
    """Whether they are one speaker's, and two embeddings: of 10 s each, every other one in a room."""
    voices = []
    for speaker, in_room in product(corpus.speakers, (False, True, False, True)):
        speech = corpus.speech(speaker, 10, rng)
        if in_room:
            room, seat = Room(rng.uniform(0.25, 0.6)), Seat(rng.uniform(0, 360))
            said = [Utterance(0, 0, speech)]
            speech = render(BFormat(), room, [seat], said, seconds=10, snr_db=rng.uniform(15, 30), rng=rng).mixture[0]
        voices.append((speaker, model.embed(Sound.of(speech).speech)))
    return ((one == other, first, second) for (one, first), (other, second) in combinations(voices, 2))


def fit(model: VoiceModel, corpora: Sequence[Half], rounds: int, rng: np.random.Generator) -> None:
    """The tests for speech lie half way from nothing to the least convincing voice, and "the same voice"
    half way from the most alike strangers to a usual pair of one speaker's samples.
    """
    sounds = [Sound.of(one.samples) for corpus in corpora for one in single_voices(corpus, rounds, rng)]
    sounds = [sound for sound in sounds if len(sound.samples) >= SHORTEST_SPEECH_S * BASE_RATE]
    print(f"Least log odds: {min(sound.log_odds for sound in sounds) / 2:.1f}")
    print(f"Least change: {min(sound.change_db for sound in sounds) / 2:.1f} dB")
    print(f"Least oneness: {np.quantile([oneness(model, sound.samples) for sound in sounds], REFUSED_SHARE):.2f}")
    same, cosines = np.array([(same, a @ b) for corpus in corpora for same, a, b in pairs(model, corpus, rng)]).T
    print(f"Same voice: {(cosines[same == 0].max() + np.median(cosines[same == 1])) / 2:.2f}")


def print_outcomes(source: str, samples: Iterable[Sample]) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        for kind, sound in samples:
            soundfile.write(path := Path(folder, "sample.wav"), 0.5 * sound / np.abs(sound).max(), BASE_RATE)
            try:
                voiceprint_of_sample(path)
                counts[kind]["kept"] += 1
            except InputError as error:
                counts[kind][error.code] += 1
    for kind, own in counts.items():
        print_row([source, kind, str(own.total()), *(str(own[outcome]) for outcome in OUTCOMES)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="+", metavar="LIBRISPEECH_DIR")
    parser.add_argument(
        "--sounds", type=Path, nargs="+", default=[], metavar="DIR", help="a folder in it for each kind"
    )
    parser.add_argument("--rounds", type=int, default=6, help="of each kind of sample, at each length")
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    if not (model := voice_model()):
        raise SystemExit("the voice model is missing")
    corpora, rng = [Half(folder, held_out=not args.fit) for folder in args.corpora], np.random.default_rng(args.fit)
    if args.fit:
        return fit(model, corpora, args.rounds, rng)
    print_head("Samples", ["source", "kind", "samples", *OUTCOMES])
    for corpus in corpora:
        print_outcomes(corpus.name, single_voices(corpus, args.rounds, rng))
        print_outcomes(corpus.name, several_voices(corpus, 2 * args.rounds, rng))
    print_outcomes("recorded", recorded_sounds(args.sounds))
    print_outcomes("made", made_sounds(10 * args.rounds, rng))
    print_head("Pairs taken for one voice", ["source", "of one speaker", "of two"])
    for corpus in corpora:
        told = Counter((same, bool(shared_voices({"a": a, "b": b}))) for same, a, b in pairs(model, corpus, rng))
        shares = (f"{told[same, True]} of {told[same, True] + told[same, False]}" for same in (True, False))
        print_row([corpus.name, *shares])


if __name__ == "__main__":
    main()
