"""Separation quality beside the public peers, on random clips and meetings in simulated rooms.

    python -m benchmarks.quality LIBRISPEECH_DIR

Each system runs as a whole process and is given only the file and its format. Only a peer's best tracks are scored.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import peers
from benchmarks.librispeech import TROUBLES, Corpus, clip, meeting, restless_meeting
from benchmarks.measure import UNMINGLE, print_head, print_row, run
from benchmarks.scenes import ARRAYS, FORMATS, Scene
from benchmarks.truth import judge
from dsp.catalog import METHODS
from dsp.result import Result

SYSTEMS = ("spatial", "chen", "zhang", *peers.PEERS)
CLIP_TALKERS = (2, 3, 4)
MEETING_TALKERS = (5, 3, 7, 4, 6, 8)
COLUMNS = {
    "sdr_gain_db": ("SDR gain, dB", ".1f"),
    "stoi": ("STOI", ".3f"),
    "count_right": ("count right", ".0%"),
    "azimuth_error_deg": ("azimuth error, °", ".1f"),
    "diarization_error": ("diarization error", ".1%"),
    "seconds": ("time, s", ".1f"),
    "peak_mb": ("peak memory, MB", ".0f"),
}


def scenes(corpus: Corpus, kind: str, array: str, count: int, seed: int) -> Iterator[Scene]:
    for number in range(count):
        rng = np.random.default_rng([seed, number, *f"{kind} {array}".encode()])
        if kind == "clips":
            yield clip(corpus, ARRAYS[array], CLIP_TALKERS[number % len(CLIP_TALKERS)], rng)
        elif kind == "restless":
            yield restless_meeting(corpus, ARRAYS[array], TROUBLES[number % len(TROUBLES)], rng)
        else:
            yield from meeting(corpus, ARRAYS[array], MEETING_TALKERS[number % len(MEETING_TALKERS)], rng)


def trial(system: str, scene: Scene) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        recording, out = scene.write(Path(folder, "recording.wav")), Path(folder, "out")
        if system in peers.PEERS:
            cost, _ = run(peers.command(system, recording, out))
            talkers, files = None, sorted(out.iterdir())
        else:
            options = ["--format", FORMATS[scene.array.kind], "--method", system]
            cost, _ = run([UNMINGLE, "separate", recording, "--out", out, *options])
            talkers = Result.model_validate_json((out / "result.json").read_bytes()).talkers
            files = [out / talker.track for talker in talkers]
        return judge(scene, [soundfile.read(file, dtype="float32")[0] for file in files], talkers) | vars(cost)


def summary(trials: Sequence[dict[str, float]]) -> Iterator[str]:
    """Means over the scenes, but the highest memory peak."""
    for name, (_, style) in COLUMNS.items():
        values = [figures[name] for figures in trials if name in figures]
        yield format(max(values) if name == "peak_mb" else np.mean(values), style) if values else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("librispeech", type=Path, metavar="LIBRISPEECH_DIR")
    parser.add_argument("--systems", nargs="+", choices=[*METHODS, *peers.PEERS], default=SYSTEMS)
    parser.add_argument("--arrays", nargs="+", choices=ARRAYS, default=list(ARRAYS))
    parser.add_argument("--clips", type=int, default=6, help="10 s clips for each array, of 2 to 4 talkers at once")
    parser.add_argument("--meetings", type=int, default=1, help="2 min meetings for each array, of 3 to 8 talkers")
    parser.add_argument("--restless", type=int, default=0, help=f"more meetings, in turn with: {', '.join(TROUBLES)}")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    corpus = Corpus(args.librispeech)
    warmed, counts = set(), {"clips": args.clips, "meetings": args.meetings, "restless": args.restless}
    for (kind, count), array in product(counts.items(), args.arrays):
        if not count:
            continue
        suite = list(scenes(corpus, kind, array, count, args.seed))
        print_head(f"{kind.capitalize()}, {array} ({count})", ["system", *(title for title, _ in COLUMNS.values())])
        for system in args.systems:
            if system in METHODS and array not in METHODS[system].arrays:
                continue
            if (system, array) not in warmed:
                # The first run compiles and fills caches, which later ones never do.
                trial(system, clip(corpus, ARRAYS[array], 2, np.random.default_rng(0), seconds=3))
                warmed.add((system, array))
            print_row([system, *summary([trial(system, scene) for scene in suite])])


if __name__ == "__main__":
    main()
