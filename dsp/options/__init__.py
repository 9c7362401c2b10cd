"""The one options model behind form fields, command-line flags, OpenAPI and the web form."""

from dsp.options.method import MethodOptions
from dsp.options.output import MixOptions, OutputOptions, RateOptions
from dsp.options.recording import RecordingOptions
from dsp.options.scoring import ScoringOptions
from dsp.options.talkers import TalkerOptions
from dsp.options.transcript import TranscriptOptions


# pydantic lists the last base's fields first.
class EditOptions(ScoringOptions, TranscriptOptions, MixOptions, OutputOptions):
    """The options that need no new separation. In an edit, those that are not given stay as they were."""


class Options(EditOptions, RateOptions, MethodOptions, TalkerOptions, RecordingOptions):
    """How to read, separate and score one recording."""
