"""Time and peak memory of every method, metric, export, input format and way in, beside the public peers.

    python -m benchmarks.speed LIBRISPEECH_DIR
    python -m benchmarks.speed LIBRISPEECH_DIR --lengths 3600 --only 'command line|24-bit, embedded'

Inputs of up to 30 s are clips of three talkers at once, and longer ones meetings of five. Use a quiet machine.
"""

import argparse
import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.librispeech import Corpus
from benchmarks.measure import Cost, Refused, print_head, print_row
from benchmarks.scenes import ARRAYS
from benchmarks.speed import edits, local, served
from benchmarks.speed.inputs import WARMING_S, Inputs
from benchmarks.speed.ratios import duration, ratios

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
        served.workers,
    )
}


def table(
    section: Callable[[Inputs], local.Rows], inputs: Inputs, lengths: Sequence[int], only: str
) -> dict[tuple[str, int], Cost]:
    """Run and print the section's rows that match `only`."""
    costs, refusals, begun = {}, [], False
    with closing(section(inputs)) as rows:
        for name, measure in rows:
            if not re.search(only, name):
                continue
            if not begun:
                title, _, note = str(section.__doc__).partition("\n")
                print_head(title, ["", *(duration(seconds) if seconds else "" for seconds in lengths)], note=note)
                begun = True
            cells = []
            for seconds in lengths:
                try:
                    costs[name, seconds] = cost = measure(seconds)
                    cells.append(f"{cost.seconds:.2f} s, {cost.peak_mb:.0f} MB")
                except Refused as refusal:
                    refusals.append(f"- Not run: {name}, {duration(seconds)}: {refusal}")
                    cells.append("not run")
            print_row([name, *cells])
    if refusals:
        print("", *refusals, sep="\n")
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("librispeech", type=Path, metavar="LIBRISPEECH_DIR")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--only", default="", metavar="REGEX", help="only the rows whose name matches")
    parser.add_argument("--lengths", nargs="+", type=int, default=[10, 120], metavar="S", help="default: 10 120")
    parser.add_argument("--scaling", type=int, default=120, metavar="S", help="the shorter length there (default: 120)")
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the recordings here for the next run")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    own_lengths = {"startup": [0], "scaling": [args.scaling, 10 * args.scaling], "workers": [10, 120]}
    costs: dict[tuple[str, int], Cost] = {}
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Corpus(args.librispeech), (args.inputs or Path(folder)).resolve(), args.seed)
        for array in ARRAYS:
            # The first run after an install compiles, which no later one does.
            local.command_line(inputs, WARMING_S, array=array)
        for name in args.sections:
            costs |= table(SECTIONS[name], inputs, own_lengths.get(name, args.lengths), args.only)
    if found := list(ratios(costs)):
        print_head("Ratios", ["", "measured", "target"])
        for row in found:
            print_row(row)


if __name__ == "__main__":
    main()
