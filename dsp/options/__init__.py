"""The one options model behind form fields, command-line flags, OpenAPI and the web form."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, Self

from pydantic import ValidationError

from dsp.errors import InputError
from dsp.options.method import MethodOptions
from dsp.options.output import MixOptions, OutputOptions, RateOptions
from dsp.options.recording import RecordingOptions
from dsp.options.scoring import ScoringOptions
from dsp.options.talkers import TalkerOptions
from dsp.options.transcript import TranscriptOptions


# pydantic lists the last base's fields first.
class EditOptions(ScoringOptions, TranscriptOptions, MixOptions, OutputOptions):
    """The options that need no new separation. In an edit, those that are not given stay as they were."""

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Options from text or JSON values. Raises `InputError` naming each bad one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # Only each option's first fault: a list with a bad item also counts as too short.
            firsts = (next(faults) for _, faults in groupby(error.errors(), lambda fault: fault["loc"][:1]))
            raise InputError("invalid_option", "; ".join(map(_explained, firsts))) from None


class Options(EditOptions, RateOptions, MethodOptions, TalkerOptions, RecordingOptions):
    """How to read, separate and score one recording."""


def _explained(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        return f"there is no option {name!r:.60}"
    return f"{name} is {problem['input']!r:.60}: {message[0].lower()}{message[1:]}"
