"""What the full package adds to the command line. The client's own distribution leaves this module out."""

import argparse
from collections.abc import Mapping
from typing import Any

from dsp.errors import InputError
from dsp.options import Options
from unmingle.cli import edit, models, separate, service
from unmingle.cli.flags import add_option_flags, given_options

__all__ = ["InputError", "add_commands", "add_option_flags", "check_options", "given_options"]


def add_commands(commands: argparse._SubParsersAction) -> None:
    for module in (separate, edit, service, models):
        module.add_commands(commands)


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """What `Client.check_options` would answer, without a server."""
    return Options.parse(options).model_dump(mode="json", exclude_defaults=True)
