"""How often the sound alone gives the right format and the right side of a triangle, in simulated rooms.

    python -m benchmarks.layouts LIBRISPEECH_DIR [--harsh]

Clips of 5 s have one to four talkers, and channel gains up to 1 dB apart in ambisonics and 3 dB in the triangle.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.librispeech import Corpus, clip
from benchmarks.measure import print_head, print_row
from dsp.arrays import BFormat, Omnis, unit_vectors
from dsp.errors import InputError
from dsp.limits import Limits
from dsp.options import Options
from dsp.read.ambisonics import ORDERS, to_ambix
from dsp.read.detect import MIXED_UP
from dsp.read.load import load
from dsp.read.precheck import precheck
from dsp.separation import BASE_RATE
from dsp.signals import ScratchSignal

OUTCOMES = ("right", "right, with a warning", "refused", "wrong, with a warning", "wrong")
SIDES_CM = (4, 2, 7, 12)
SIDE_TOLERANCE = 0.15


def recordings(
    corpus: Corpus, rng: np.random.Generator, *, harsh: bool
) -> Iterator[tuple[str, str, float | None, np.ndarray]]:
    """A row's title, the true format and side, and the samples."""

    def heard(array: BFormat | Omnis, mismatch_db: float) -> np.ndarray:
        mixture = clip(corpus, array, int(rng.integers(1, 5)), rng, seconds=5, harsh=harsh).mixture
        return mixture * 10 ** (rng.uniform(-0.5, 0.5, (len(mixture), 1)) * mismatch_db / 20)

    ambix = heard(BFormat(), 1)
    for layout, roles in ORDERS.items():
        yield f"`{layout}`", layout, None, np.linalg.solve(to_ambix(layout, roles), ambix)
    yield "W X Y Z at AmbiX's levels", MIXED_UP, None, ambix[[0, 3, 1, 2]]
    for side_cm in SIDES_CM:
        yield f"`triangle`, {side_cm} cm", "triangle", side_cm, heard(Omnis.triangle(side_cm), 3)
    yield "four omnis, which must be refused", "none", None, heard(Omnis(0.03 * unit_vectors([0, 90, 180, 270])), 3)


def outcome(path: Path, layout: str, side_cm: float | None) -> str:
    with ExitStack() as stack:

        def scratch(channels: int) -> ScratchSignal:
            return stack.enter_context(closing(ScratchSignal(channels)))

        try:
            loaded = load(precheck([path], Options()), Options(), scratch, Limits(), lambda _: None)
        except InputError:
            return "refused"
    right = (MIXED_UP if loaded.input.channels_used == [1, 3, 4, 2] else loaded.input.format) == layout
    if right and side_cm and loaded.input.side_cm:
        right = abs(loaded.input.side_cm / side_cm - 1) <= SIDE_TOLERANCE
    return ("right" if right else "wrong") + ", with a warning" * bool(loaded.notices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("librispeech", type=Path)
    parser.add_argument("--clips", type=int, default=100, help="for each row")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--harsh", action="store_true", help="from the open air to halls, more noise, steep talkers")
    args = parser.parse_args()
    corpus, rng = Corpus(args.librispeech), np.random.default_rng(args.seed)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "recording.wav")
        for _ in range(args.clips):
            for title, layout, side_cm, samples in recordings(corpus, rng, harsh=args.harsh):
                soundfile.write(path, samples.T, BASE_RATE, "FLOAT")
                counts[title][outcome(path, layout, side_cm)] += 1
    print_head("Undeclared recordings", ("recording", *OUTCOMES))
    for title, counted in counts.items():
        print_row((title, *(str(counted[one]) for one in OUTCOMES)))


if __name__ == "__main__":
    main()
