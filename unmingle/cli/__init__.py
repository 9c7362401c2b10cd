"""The `unmingle` command. It exits with 0 on success, 2 for bad input or options, and 1 otherwise."""

import argparse
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

from unmingle.cli.import_path import prefer_own_packages


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Abbreviated flags would break scripts whenever a flag is added.
        super().__init__(**settings, allow_abbrev=False)
        # Before Python 3.14, a list that starts with a minus, such as -30,45, is taken for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """The command refuses stray words itself, so that the message points to its own help."""
        parsed, stray = super().parse_known_args(args, namespace)
        if stray:
            self.error(f"unrecognized arguments: {' '.join(stray)}")
        return parsed, stray

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"unmingle {version(_edition().DISTRIBUTION)}")
        parser.exit()


def _edition() -> ModuleType:
    """The commands of the distribution that is installed."""
    if not find_spec("unmingle.cli.full"):
        return import_module("unmingle.cli.alone")
    prefer_own_packages()
    return import_module("unmingle.cli.full")


def main(argv: Sequence[str] | None = None) -> int:
    edition, words = _edition(), sys.argv[1:] if argv is None else argv
    parser = _Parser(prog="unmingle", description="One clean track per talker from a multichannel recording.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    edition.add_commands(commands, words)
    args = parser.parse_args(words)
    try:
        return args.run(args)
    except edition.INPUT_ERRORS as error:
        print(f"unmingle: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"unmingle: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("unmingle: interrupted", file=sys.stderr)
        return 1
