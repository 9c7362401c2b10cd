"""The command line of the client's own distribution. It has no options model, so the server judges the options."""

import argparse
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from unmingle.cli import submit

DISTRIBUTION = "unmingle-client"
INPUT_ERRORS = ()

_FLAG = re.compile(r"--(?P<negated>no-)?(?P<name>[a-z][a-z0-9-]*)(?==|$)")
_PREFIX = "option "


def add_commands(commands: argparse._SubParsersAction, words: Sequence[str]) -> None:
    commands.help = "this is the client alone; separate, serve and the rest are in the full package"
    parser = submit.add_command(commands, _given_options, check_options=None)
    parser.epilog = (
        "Any other flag is one of the server's options, such as --talkers 3, --clips or --no-reliability. "
        "Give them after the files. The server's /docs lists them."
    )
    for flag in filter(None, map(_FLAG.match, words)):
        takes: dict[str, Any] = {"action": "store_false"} if flag["negated"] else {"nargs": "?", "const": True}
        name = _PREFIX + flag["name"].replace("-", "_")
        with suppress(argparse.ArgumentError):  # One of the command's own, or a repeat.
            parser.add_argument(flag[0], dest=name, default=argparse.SUPPRESS, help=argparse.SUPPRESS, **takes)


def _given_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name.removeprefix(_PREFIX): value for name, value in vars(args).items() if name.startswith(_PREFIX)}
