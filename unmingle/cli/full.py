"""The command line of the full package. The client's own distribution leaves this module out."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

from dsp.errors import InputError
from dsp.options import Options
from unmingle.cli import edit, models, separate, service, submit
from unmingle.cli.flags import add_option_flags, given_options

DISTRIBUTION = "unmingle"
INPUT_ERRORS = (InputError,)


def add_commands(commands: argparse._SubParsersAction, words: Sequence[str]) -> None:
    add_option_flags(submit.add_command(commands, given_options, _check_options))
    for module in (separate, edit, service, models):
        module.add_commands(commands)


def _check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """What `Client.check_options` would answer, without a server."""
    from unmingle.client import UnmingleError

    try:
        return Options.parse(options).model_dump(mode="json", exclude_defaults=True)
    except InputError as error:
        raise UnmingleError(error.code, error.message) from None
