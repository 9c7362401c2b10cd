"""How often known people get their names, and how often anyone gets a wrong one. It needs the voice model.

    python -m benchmarks.naming LIBRISPEECH_DIR [MORE_DIRS_NAMED_LIKE_IT]

A person is known by a 10 s sample from utterances that no meeting uses, or by their track in an earlier meeting. Each
meeting is named with 20 people known who are drawn at random, and again with only people who are not in it.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.optimize import minimize

from benchmarks.librispeech import Corpus, meeting
from benchmarks.measure import print_head, print_row
from benchmarks.quality import MEETING_TALKERS
from benchmarks.scenes import ARRAYS, FORMATS, Scene
from dsp.errors import InputError
from dsp.options import Options
from dsp.people import Person, name_talkers, person_from_file, scores, voiceprint_of_talker
from dsp.pipeline import separate
from dsp.result import Talker
from dsp.separation import BASE_RATE

KNOWN, SAMPLE_S = 20, 10


class Trial(NamedTuple):
    source: str
    known: list[Person]
    present: list[Person]
    truth: list[str]
    names: list[str | None]


class Readers(Corpus):
    """Sets each reader's sample aside, and remembers who was picked last."""

    def people(self, folder: Path) -> Iterator[Person]:
        for reader, files in self._files.items():
            samples = np.zeros(0)
            while len(samples) < SAMPLE_S * BASE_RATE and len(files) > 1:
                samples = np.append(samples, soundfile.read(files.pop(0))[0])
            soundfile.write(path := folder / f"{reader}.flac", samples[: SAMPLE_S * BASE_RATE], BASE_RATE)
            yield person_from_file(path)

    def pick(self, count: int, rng: np.random.Generator) -> list[str]:
        self.picked = super().pick(count, rng)
        return self.picked


def true_talker(scene: Scene, talker: Talker, folder: Path) -> int:
    """Whose image is most like the track."""
    track = soundfile.read(folder / talker.track, dtype="float32")[0]
    return int(np.argmax(np.abs(scene.images @ track) / np.linalg.norm(scene.images, axis=1)))


def trials(corpus: Path, args: argparse.Namespace) -> Iterator[Trial]:
    readers = Readers(corpus)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        people = {"sample": {person.name: person for person in readers.people(Path(scratch))}, "track": {}}
        for number in range(args.meetings):
            rng, array = np.random.default_rng([args.seed, number]), list(ARRAYS)[number % len(ARRAYS)]
            talkers = MEETING_TALKERS[number // len(ARRAYS) % len(MEETING_TALKERS)]
            scene = next(meeting(readers, ARRAYS[array], talkers, rng, seconds=args.seconds))
            result = separate([scene.write(Path(scratch, "meeting.wav"))], out, Options(format=FORMATS[array]))
            truth = [readers.picked[true_talker(scene, talker, out)] for talker in result.talkers]
            present = []
            for talker, reader in zip(result.talkers, truth, strict=True):
                with suppress(InputError):  # Too little speech to be kept.
                    present.append(Person(reader, voiceprint_of_talker(out / talker.track, result, talker.id)))
            for source, by_name in people.items():
                drawn = [by_name[name] for name in rng.permutation(list(by_name))]
                for known in (drawn[:KNOWN], [one for one in drawn if one.name not in readers.picked][:KNOWN]):
                    name_talkers(out, named := result.model_copy(deep=True), known)
                    yield Trial(source, known, present, truth, [talker.name for talker in named.talkers])
            people["track"] |= {person.name: person for person in present}


def fitted(done: Sequence[Trial]) -> np.ndarray:
    """The score of even odds and the step, by logistic regression over all pairs of a talker and a person."""
    values, signs = [], []
    for trial in (trial for trial in done if trial.known and trial.present):
        talkers, known = (np.array([one.voiceprint.embedding for one in side]) for side in (trial.present, trial.known))
        values += scores(talkers @ known.T).ravel().tolist()
        signs += [1 if talker.name == person.name else -1 for talker in trial.present for person in trial.known]

    def loss(constants: np.ndarray) -> float:
        return np.logaddexp(0, (constants[0] - np.array(values)) * signs / constants[1]).sum()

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
    done = {corpus: list(trials(corpus, args)) for corpus in args.corpora}
    print_head("Naming", ["voices", "known by", "known talkers", "named rightly", "strangers", "wrong names"])
    for corpus, source in product(done, ("sample", "track")):
        known, right, wrong = np.array(
            [
                (reader in {person.name for person in trial.known}, name == reader, name not in (reader, None))
                for trial in done[corpus]
                if trial.source == source
                for reader, name in zip(trial.truth, trial.names, strict=True)
            ]
        ).T
        print_row([corpus.name, source, *(str(count.sum()) for count in (known, right, ~known, wrong))])
    if args.fit:
        print("\nEven odds at {:.3f}, with a step of {:.3f}".format(*fitted(list(chain(*done.values())))))


if __name__ == "__main__":
    main()
