"""Word errors, time and memory of transcripts, beside the same Whisper on the first channel alone.

    python -m benchmarks.transcripts MEETINGS_DIR... [--simulate LIBRISPEECH_DIR]

A meeting is NAME.wav with its true words in NAME.seglst.json, and --simulate first writes some into the folders.
`first-channel` is cut by the speakers in NAME.rttm. Where that is missing, the diarizer senko writes it, from the first
channel. `true-turns` is the first channel cut by a perfect diarizer. The figure is cpWER (Watanabe et al. 2020), in
lower case and without punctuation.
"""

import argparse
import functools
import json
import re
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from scipy.optimize import linear_sum_assignment

from benchmarks.librispeech import Corpus, worded_meeting
from benchmarks.measure import UNMINGLE, print_head, print_row, run
from benchmarks.quality import MEETING_TALKERS
from benchmarks.scenes import ARRAYS, FORMATS
from dsp.arrays import MicArray
from dsp.result import Result, Segment, Talker
from dsp.separation import BASE_RATE
from dsp.transcribe import transcribe

Said = Iterable[tuple[str | None, str]]
"""Who said what, in order of time."""


def cp_word_error(truth: Said, found: Said) -> float:
    """Each talker's words are joined, and talkers are paired so that the fewest words are wrong."""
    true_words, found_words = zip(*zip_longest(_by_talker(truth), _by_talker(found), fillvalue=[]), strict=True)
    errors = np.array([[_edit_distance(one, other) for other in found_words] for one in true_words])
    return errors[linear_sum_assignment(errors)].sum() / sum(map(len, true_words))


def _by_talker(said: Said) -> Iterable[list[str]]:
    words = defaultdict(list)
    for talker, text in said:
        words[talker] += re.findall(r"[\w']+", text.lower())
    return words.values()


def _edit_distance(one: Sequence[str], other: Sequence[str]) -> int:
    row = steps = np.arange(len(other) + 1)
    others = np.array(other, str)
    for word in one:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (others != word))]
        row = np.minimum.accumulate(row - steps) + steps
    return int(row[-1])


def in_seglst(path: Path) -> Said:
    entries = sorted(json.loads(path.read_bytes()), key=lambda entry: entry["start_time"])
    return [(entry["speaker"], entry["words"]) for entry in entries]


def separated(meeting: Path, folder: Path, flags: str) -> tuple[Said, Sequence[float]]:
    cost, _ = run([UNMINGLE, "separate", meeting.resolve(), "--out", folder, "--transcribe", *shlex.split(flags)])
    return in_seglst(folder / "transcript.seglst.json"), (cost.seconds, cost.peak_mb)


def first_channel(meeting: Path, folder: Path, _: str) -> tuple[Said, Sequence[float]]:
    mono, rttm = _write_first_channel(meeting, folder), meeting.with_suffix(".rttm")
    if not rttm.exists():
        found = _senko().diarize(str(mono), generate_colors=False)["merged_segments"]
        line = "SPEAKER meeting 1 {start:.3f} {seconds:.3f} <NA> <NA> {speaker} <NA> <NA>\n"
        rttm.write_text("".join(line.format(**turn, seconds=turn["end"] - turn["start"]) for turn in found))
    rows = map(str.split, rttm.read_text().splitlines())
    return _in_turns(mono, [(row[7], float(row[3]), float(row[3]) + float(row[4])) for row in rows]), ()


def true_turns(meeting: Path, folder: Path, _: str) -> tuple[Said, Sequence[float]]:
    entries = json.loads(meeting.with_suffix(".seglst.json").read_bytes())
    turns = [(str(entry["speaker"]), entry["start_time"], entry["end_time"]) for entry in entries]
    return _in_turns(_write_first_channel(meeting, folder), turns), ()


@functools.cache
def _senko() -> Any:
    import senko

    return senko.Diarizer(device="cpu", warmup=False)


def _write_first_channel(meeting: Path, folder: Path) -> Path:
    sound, rate = soundfile.read(meeting, dtype="float32")
    first = soxr.resample(sound[:, 0], rate, BASE_RATE)
    soundfile.write(path := folder / "first.wav", first * (0.9 / np.abs(first).max()), BASE_RATE, "PCM_16")
    return path


def _in_turns(mono: Path, turns: Iterable[tuple[str, float, float]]) -> Said:
    """By the product's own transcription, so that only the sound and the speakers differ."""
    segments = defaultdict(list)
    for name, start, end in sorted(turns):
        segments[name].append(Segment(start=start, end=end))
    talkers = [Talker.model_construct(id=name, track=mono.name, segments=own) for name, own in segments.items()]
    return [(line.talker, line.text) for line in transcribe(mono.parent, Result.model_construct(talkers=talkers)).lines]


def simulate(corpus: Corpus, folder: Path, array: MicArray, count: int, seconds: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        rng = np.random.default_rng([number, *folder.name.encode()])
        talkers = MEETING_TALKERS[number % len(MEETING_TALKERS)]
        scene, said = worded_meeting(corpus, array, talkers, rng, seconds=seconds)
        meeting = scene.write(folder / f"{number}.wav")
        entries = [{"speaker": who, "start_time": a, "end_time": b, "words": words} for who, (a, b), words in said]
        meeting.with_suffix(".seglst.json").write_text(json.dumps(entries))
        meeting.with_suffix(".rttm").unlink(missing_ok=True)


SYSTEMS = {"unmingle": separated, "first-channel": first_channel, "true-turns": true_turns}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", metavar="MEETINGS_DIR")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--flags", default="", help="for unmingle separate, such as --format ambix")
    parser.add_argument("--simulate", type=Path, metavar="LIBRISPEECH_DIR")
    parser.add_argument("--array", choices=ARRAYS, default="b-format", help="to simulate")
    parser.add_argument("--meetings", type=int, default=4, help="to simulate in each folder")
    parser.add_argument("--seconds", type=float, default=120)
    args = parser.parse_args()
    flags = f"--format {FORMATS[args.array]} {args.flags}" if args.simulate else args.flags
    print_head("Transcripts", ["meetings", "system", "cpWER", "of each", "mean time, s", "peak memory, MB"])
    for folder in args.folders:
        if args.simulate:
            simulate(Corpus(args.simulate), folder, ARRAYS[args.array], args.meetings, args.seconds)
        for system in args.systems:
            errors, costs = [], []
            for meeting in sorted(folder.glob("*.wav")):
                with tempfile.TemporaryDirectory() as scratch:
                    said, cost = SYSTEMS[system](meeting, Path(scratch), flags)
                errors.append(cp_word_error(in_seglst(meeting.with_suffix(".seglst.json")), said))
                costs += [cost] if cost else []
            spent = [f"{np.mean(costs, axis=0)[0]:.1f}", f"{np.max(costs, axis=0)[1]:.0f}"] if costs else ["", ""]
            print_row([folder.name, system, f"{np.mean(errors):.1%}", " ".join(f"{e:.1%}" for e in errors), *spent])


if __name__ == "__main__":
    main()
