"""Time and peak memory of every method, metric, export, input format and way in, beside the public peers.

    python -m benchmarks.speed LIBRISPEECH_DIR
    python -m benchmarks.speed LIBRISPEECH_DIR --lengths 3600 --only 'command line|24-bit, embedded'
    python -m benchmarks.speed LIBRISPEECH_DIR --sections features --only 'merge|mix' --repeats 5

Inputs of up to 30 s are clips of three talkers at once, and longer ones meetings of five. Use a quiet machine.
A section is timed in rounds over all its rows, so that a slow minute hits them alike, and each cell is a median.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import astuple
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.librispeech import Corpus
from benchmarks.measure import Cost, Refused, print_head, print_row
from benchmarks.scenes import ARRAYS
from benchmarks.speed import edits, features, local, served
from benchmarks.speed.inputs import LONGEST_CLIP_S, WARMING_S, Inputs
from benchmarks.speed.ratios import duration, ratios

SHORT_REPEATS = 3  # Chance moves short runs more, and the first may compile.
SECTIONS = {
    section.__name__: section
    for section in (
        local.startup,
        local.methods,
        local.metrics,
        local.exports,
        edits.edits,
        local.formats,
        local.scaling,
        served.paths,
        features.features,
        served.workers,
    )
}


def table(
    section: Callable[[Inputs], local.Rows], inputs: Inputs, lengths: Sequence[int], only: str, repeats: int | None
) -> dict[tuple[str, int], Cost]:
    """Run and print the section's rows that match `only`."""
    rounds = {seconds: repeats or (SHORT_REPEATS if seconds <= LONGEST_CLIP_S else 1) for seconds in lengths}
    runs: defaultdict[tuple[str, int], list[Cost]] = defaultdict(list)
    refusals: dict[tuple[str, int], Refused] = {}
    with inputs.kept:
        rows = {name: measure for name, measure in section(inputs) if re.search(only, name)}
        for number, name, seconds in product(range(max(rounds.values())), rows, lengths):
            if number < rounds[seconds] and (name, seconds) not in refusals:
                try:
                    cost = rows[name](seconds)
                    runs[name, seconds].append(cost)
                except Refused as refusal:
                    refusals[name, seconds] = refusal
    costs = {cell: Cost(*map(median, zip(*map(astuple, timed), strict=True))) for cell, timed in runs.items()}
    if rows:
        title, _, note = str(section.__doc__).partition("\n")
        print_head(title, ["", *(duration(seconds) if seconds else "" for seconds in lengths)], note=note)
    for name in rows:
        print_row([name, *(_cell(costs.get((name, seconds))) for seconds in lengths)])
    if refusals:
        print("", *(f"- Not run: {row}, {duration(at)}: {why}" for (row, at), why in refusals.items()), sep="\n")
    return costs


def _cell(cost: Cost | None) -> str:
    return f"{cost.seconds:.2f} s ({cost.cpu_seconds:.2f} s CPU), {cost.peak_mb:.0f} MB" if cost else "not run"


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("librispeech", type=Path, metavar="LIBRISPEECH_DIR")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--only", default="", metavar="REGEX", help="only the rows whose name matches")
    parser.add_argument("--lengths", nargs="+", type=int, default=[10, 120], metavar="S", help="default: 10 120")
    parser.add_argument("--repeats", type=int, metavar="N", help="rounds (default: 3 of clips, 1 of meetings)")
    parser.add_argument("--scaling", type=int, default=120, metavar="S", help="the shorter length there (default: 120)")
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the recordings here for the next run")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    own_lengths = {"startup": [0], "scaling": [args.scaling, 10 * args.scaling]}
    costs: dict[tuple[str, int], Cost] = {}
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Corpus(args.librispeech), (args.inputs or Path(folder)).resolve(), args.seed)
        for array in ARRAYS:
            # The first run after an install compiles, which no later one does.
            local.command_line(inputs, WARMING_S, array=array)
        for name in args.sections:
            costs |= table(SECTIONS[name], inputs, own_lengths.get(name, args.lengths), args.only, args.repeats)
    if found := list(ratios(costs)):
        print_head("Ratios", ["", "measured", "target"])
        for row in found:
            print_row(row)


if __name__ == "__main__":
    main()
