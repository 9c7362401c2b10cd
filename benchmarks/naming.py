"""How often known people get their names, and how often anyone gets a wrong one. It needs the voice model.

    python -m benchmarks.naming LIBRISPEECH_DIR [MORE_DIRS_NAMED_LIKE_IT]

A person is known by a 10 s sample from utterances that no meeting uses, or by their track in another meeting. Each
meeting is separated once, and named many times, half of them with only people known who are not in it. Either 20 are
known, filled up from the other folders, or one is and each talker is heard alone, so that there is nobody to compare
with. Every other reader is held out: --fit uses no pair with one of them.
"""

import argparse
import tempfile
from collections.abc import Container, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.optimize import minimize

from benchmarks.librispeech import Corpus, meeting
from benchmarks.measure import print_head, print_row
from benchmarks.quality import MEETING_TALKERS
from benchmarks.scenes import ARRAYS, FORMATS, Scene
from dsp.options import Options
from dsp.people.naming import matches, scores
from dsp.people.voiceprints import TRACK_WEIGHT, voice_of, voiceprint_of_sample
from dsp.pipeline import separate
from dsp.result import Talker
from dsp.separation import BASE_RATE

KNOWN, SAMPLE_S, DRAWS = 20, 10, 10
SOURCES = ("sample", "track")

Voices = dict[str, np.ndarray]
"""An embedding for each reader."""


class Meeting(NamedTuple):
    readers: list[str]
    """Who each talker that was found really is."""
    voices: np.ndarray


class Heard(NamedTuple):
    samples: Voices
    meetings: list[Meeting]

    def known(self, source: str, but: Meeting, rng: np.random.Generator) -> Voices:
        """In random order. A track comes from any meeting `but` one."""
        voices = self.samples
        if source == "track":
            others = (self.meetings[number] for number in rng.permutation(len(self.meetings)))
            voices = {
                who: TRACK_WEIGHT * voice for one in others if one is not but for who, voice in zip(*one, strict=True)
            }
        return {who: voices[who] for who in rng.permutation(list(voices)).tolist()}


class Trial(NamedTuple):
    meeting: Meeting
    known: Voices


class Readers(Corpus):
    """Sets each reader's sample aside, and remembers who was picked last."""

    def samples(self, folder: Path) -> Iterator[tuple[str, np.ndarray]]:
        for reader, files in self._files.items():
            samples = np.zeros(0)
            while len(samples) < SAMPLE_S * BASE_RATE and len(files) > 1:
                samples = np.append(samples, soundfile.read(files.pop(0))[0])
            soundfile.write(path := folder / f"{reader}.flac", samples[: SAMPLE_S * BASE_RATE], BASE_RATE)
            yield reader, voiceprint_of_sample(path).embedding

    def pick(self, count: int, rng: np.random.Generator) -> list[str]:
        self.picked = super().pick(count, rng)
        return self.picked


def true_talker(scene: Scene, talker: Talker, folder: Path) -> int:
    """Whose image is most like the track."""
    track = soundfile.read(folder / talker.track, dtype="float32")[0]
    return int(np.argmax(np.abs(scene.images @ track) / np.linalg.norm(scene.images, axis=1)))


def heard(corpus: Path, count: int, seconds: float, seed: int) -> Heard:
    readers, meetings = Readers(corpus), []
    with tempfile.TemporaryDirectory() as scratch:
        out, samples = Path(scratch, "out"), dict(readers.samples(Path(scratch)))
        for number in range(count):
            rng, array = np.random.default_rng([seed, number]), list(ARRAYS)[number % len(ARRAYS)]
            talkers = MEETING_TALKERS[number // len(ARRAYS) % len(MEETING_TALKERS)]
            scene = next(meeting(readers, ARRAYS[array], talkers, rng, seconds=seconds))
            result = separate([scene.write(Path(scratch, "meeting.wav"))], out, Options(format=FORMATS[array]))
            truth = [readers.picked[true_talker(scene, talker, out)] for talker in result.talkers]
            meetings.append(Meeting(truth, np.array([voice_of(one, out / one.track) for one in result.talkers])))
    return Heard(samples, meetings)


def trials(own: Heard, corpora: Sequence[Heard], source: str, count: int) -> Iterator[Trial]:
    rng = np.random.default_rng(0)
    for whole, _ in product(own.meetings, range(DRAWS)):
        drawn = [pair for corpus in (own, *corpora) for pair in corpus.known(source, whole, rng).items()]
        people = list(dict(drawn).items())
        if count > 1:
            yield Trial(whole, dict(people[:count]))
            yield Trial(whole, dict([pair for pair in people if pair[0] not in whole.readers][:count]))
            continue
        for reader, voice in zip(*whole, strict=True):
            alone = Meeting([reader], voice[None])
            yield from (Trial(alone, {who: known}) for who, known in people if who == reader)
            stranger, known = next(pair for pair in people if pair[0] != reader)
            yield Trial(alone, {stranger: known})


def outcomes(done: Sequence[Trial], readers: Container[str]) -> list[str]:
    """The share of known `readers` who are named rightly, and of known and unknown ones who get a wrong name."""
    known, named, right = np.array(
        [
            (reader in trial.known, bool(match), bool(match and match.name == reader))
            for trial in done
            for reader, match in zip(trial.meeting.readers, matches(trial.meeting.voices, trial.known), strict=True)
            if reader in readers
        ]
    ).T
    return [f"{share.mean():.1%}" for share in (right[known], (named & ~right)[known], named[~known])]


def usual_likeness(done: Sequence[Trial], held_out: Container[str]) -> float:
    """The median cosine between a talker and their own voiceprint."""
    pairs = [
        (voice, known[who])
        for one, known in done
        for who, voice in zip(*one, strict=True)
        if who in known and who not in held_out
    ]
    return float(np.median([voice @ own / np.linalg.norm(own) for voice, own in pairs]))


def fitted(done: Sequence[Trial], held_out: Container[str]) -> np.ndarray:
    """The score of even odds and the step, by logistic regression over pairs of a talker and a person."""
    values, signs = np.array(
        [
            (score, 1 if reader == name else -1)
            for (readers, voices), known in done
            for reader, row in zip(readers, scores(voices @ np.array(list(known.values())).T), strict=True)
            for name, score in zip(known, row, strict=True)
            if reader not in held_out and name not in held_out
        ]
    ).T

    def loss(constants: np.ndarray) -> float:
        return np.logaddexp(0, (constants[0] - values) * signs / constants[1]).sum()

    # Without a least step, pairs that part cleanly would make every name certain.
    return minimize(loss, [0.4, 0.05], bounds=[(0, 1), (0.02, 1)]).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="+", metavar="LIBRISPEECH_DIR")
    parser.add_argument("--meetings", type=int, default=12, help="of 3 to 8 talkers, on each array in turn")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fit", action="store_true", help="also fit the constants of dsp.people")
    args = parser.parse_args()
    corpora = [heard(corpus, args.meetings, args.seconds, args.seed) for corpus in args.corpora]
    held_out = {reader for corpus in corpora for reader in sorted(corpus.samples)[1::2]}
    done: dict[str, list[Trial]] = {source: [] for source in SOURCES}
    shares = ["named rightly", "known, wrong name", "stranger, named"]
    print_head("Naming", ["voices", "talkers", "known", "by", *shares, *(f"held out: {share}" for share in shares)])
    for (folder, own), count, source in product(zip(args.corpora, corpora, strict=True), (KNOWN, 1), SOURCES):
        done[source] += (some := list(trials(own, corpora, source, count)))
        talkers = sum(len(one.readers) for one in own.meetings)
        cells = [*outcomes(some, own.samples), *outcomes(some, held_out)]
        print_row([folder.name, str(talkers), str(count), source, *cells])
    if args.fit:
        weight = usual_likeness(done["sample"], held_out) / usual_likeness(done["track"], held_out)
        even, step = fitted(done["sample"] + done["track"], held_out)
        print(f"\nA track's weight is {weight:.2f}. At {TRACK_WEIGHT}, odds are even at {even:.3f}, step {step:.3f}")


if __name__ == "__main__":
    main()
