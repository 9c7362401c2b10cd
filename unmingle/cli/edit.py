"""`unmingle edit`: correct, mix or transcribe a finished result, with no server."""

import argparse
from pathlib import Path
from typing import Any

from dsp.limits import Limits
from dsp.options import EditOptions
from dsp.progress import Listener
from dsp.result import Result
from unmingle.cli.flags import add_option_flags, given_options
from unmingle.cli.local import add_result_flags, run_locally


def add_commands(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "edit",
        help="correct, mix or transcribe a result, without separating again",
        usage="%(prog)s RESULT --out DIR [edits] [options]",
        description="Make a new result from a finished one. Options that are left out stay as they were.",
    )
    parser.add_argument("source", type=Path, metavar="RESULT", help="The folder of a finished result. It is only read.")
    add_result_flags(parser)
    edits = parser.add_argument_group("edits, made in the order given; talker-2 may be written 2")
    for flag, read, form, text in (
        ("--merge", _merge, "ID,ID", "Make these talkers one, under the first id."),
        ("--discard", _discard, "ID", "Put a talker who is not a person into the residual."),
        (
            "--move",
            _move,
            "FROM,TO,START,END",
            "Move a stretch, in seconds. Either may be residual, and TO may be new.",
        ),
        ("--rename", _rename, "ID=NAME", "Name a talker."),
    ):
        edits.add_argument(flag, action="append", dest="edits", default=[], type=read, metavar=form, help=text)
    add_option_flags(parser, EditOptions)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    options = EditOptions.parse(given_options(args, EditOptions))

    def work(limits: Limits, progress: Listener | None) -> Result:
        from dsp.pipeline import edit

        return edit(
            args.source, args.out, args.edits, options, references=args.reference, limits=limits, progress=progress
        )

    return run_locally(work, args.out)


def _merge(text: str) -> dict[str, Any]:
    return {"merge": [_id(talker) for talker in text.split(",")]}


def _discard(text: str) -> dict[str, Any]:
    return {"discard": _id(text)}


def _move(text: str) -> dict[str, Any]:
    if text.count(",") != 3:
        raise argparse.ArgumentTypeError(f"{text!r} is not FROM,TO,START,END, such as 1,2,12.5,15")
    source, to, start, end = text.split(",")
    return {"move": {"from": _id(source), "to": _id(to), "start": start, "end": end}}


def _rename(text: str) -> dict[str, Any]:
    talker, given, name = text.partition("=")
    if not given:
        raise argparse.ArgumentTypeError(f"{text!r} is not ID=NAME, such as 1=Anna")
    return {"rename": {_id(talker): name}}


def _id(text: str) -> str:
    text = text.strip().lower()
    return f"talker-{text}" if text.isdecimal() else text
