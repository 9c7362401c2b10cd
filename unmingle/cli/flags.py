"""Command-line flags drawn from the options model: the field `side_cm` is `--side-cm`."""

import argparse
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from dsp.options import Options
from dsp.options.fields import OptionGroup


def add_option_flags(parser: argparse.ArgumentParser, model: type[OptionGroup] = Options) -> None:
    """Values stay text, so that `Options.parse` checks them exactly as it checks form fields."""
    group = parser.add_argument_group("options of the job")
    for name, field in model.model_fields.items():
        flag, types = "--" + name.replace("_", "-"), list(_leaves(field.annotation))
        text = (field.description or "").replace("%", "%%")
        if bool in types:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
            continue
        is_list, is_number = ... in types, int in types or float in types
        choices = [] if is_number else [choice for choice in types if isinstance(choice, str)]
        if choices and not is_list:
            text += f" One of {', '.join(choices)}."
        if field.default is not None:
            text += f" Default: {','.join(map(str, field.default)) if is_list else field.default}."
        group.add_argument(flag, metavar="LIST" if is_list else "N" if is_number else "NAME", help=text)


def given_options(args: argparse.Namespace, model: type[OptionGroup] = Options) -> dict[str, Any]:
    """The options that the user typed, by field name."""
    return {name: value for name in model.model_fields if (value := getattr(args, name)) is not None}


def _leaves(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif inner := get_args(annotation):
        for each in inner:
            yield from _leaves(each)
    else:
        yield annotation
