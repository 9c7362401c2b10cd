"""`unmingle separate`: one recording, no server."""

import argparse
from pathlib import Path

from dsp.limits import Limits
from dsp.models import fetch_voice_model
from dsp.options import Options
from dsp.progress import Listener
from dsp.result import Result
from unmingle.cli.flags import add_option_flags, given_options
from unmingle.cli.local import add_result_flags, run_locally


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "separate",
        help="separate one recording, with no server",
        usage="%(prog)s FILE... --out DIR [options]",
        description="Write one track for each talker in a recording, with directions and who spoke when.",
    )
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="The recording, its parts in order, or a mono file per channel.",
    )
    add_result_flags(parser)
    parser.add_argument(
        "--rttm", type=Path, metavar="FILE", help="Who spoke when, to steer the method and name the talkers."
    )
    parser.add_argument(
        "--voice",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="A sample of a known person, such as Anna.wav, to name their track after the file. Repeat it for each.",
    )
    add_option_flags(parser)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    options = Options.parse(given_options(args))

    def work(limits: Limits, progress: Listener | None) -> Result:
        from dsp.people import person_from_file
        from dsp.pipeline import separate

        if args.voice:
            fetch_voice_model()
        given = {"references": args.reference, "guide": args.rttm, "people": list(map(person_from_file, args.voice))}
        return separate(args.files, args.out, options, **given, limits=limits, progress=progress)

    return run_locally(work, args.out)
