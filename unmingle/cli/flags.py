"""Command-line flags drawn from the options model: the field `side_cm` is `--side-cm`."""

import argparse
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from dsp.options import MethodOptions, Options, RecordingOptions, TalkerOptions
from dsp.options.fields import OptionGroup

# The sections of the help, in order. The papers' many parameters come last, or they would bury the rest.
_SECTIONS: dict[type[OptionGroup] | None, str] = {
    RecordingOptions: "the recording",
    TalkerOptions: "the talkers",
    None: "the result",
    MethodOptions: "the method, and the parameters of the papers' methods",
}


def add_option_flags(parser: argparse.ArgumentParser, model: type[OptionGroup] = Options) -> None:
    """Values stay text, so that `Options.parse` checks them exactly as it checks form fields."""
    sections = {owner: parser.add_argument_group(title) for owner, title in _SECTIONS.items()}
    for name, field in model.model_fields.items():
        owner = next((owner for owner in sections if owner and name in owner.model_fields), None)
        sections[owner].add_argument("--" + name.replace("_", "-"), **_flag_settings(field))


def _flag_settings(field: FieldInfo) -> dict[str, Any]:
    text, types = (field.description or "").replace("%", "%%"), list(_leaves(field.annotation))
    if bool in types:
        return {"action": argparse.BooleanOptionalAction, "help": text}
    is_list, is_number = ... in types, int in types or float in types
    choices = [] if is_number else [choice for choice in types if isinstance(choice, str)]
    if choices and not is_list:
        text += f" One of {', '.join(choices)}."
    if field.default is not None:
        text += f" Default: {','.join(map(str, field.default)) if is_list else field.default}."
    return {"metavar": "LIST" if is_list else "N" if is_number else "NAME", "help": text}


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
