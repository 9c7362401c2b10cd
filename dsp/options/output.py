"""Options that shape the result's files."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from dsp.options.fields import AnyCase, OptionGroup

_LOWEST_RATE, _HIGHEST_RATE = 8000, 48000


def _one_complaint(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    try:
        return check(value)
    except ValidationError:
        raise ValueError(f"give a whole number from {_LOWEST_RATE} to {_HIGHEST_RATE}, or source") from None


SampleRate = Annotated[
    Annotated[int, Field(ge=_LOWEST_RATE, le=_HIGHEST_RATE)] | Literal["source"], AnyCase, WrapValidator(_one_complaint)
]


class RateOptions(OptionGroup):
    sample_rate: SampleRate = Field(16000, description="The tracks' sample rate in Hz, or source for the recording's.")

    def output_rate(self, source_rate: int) -> int:
        return source_rate if self.sample_rate == "source" else self.sample_rate

    def needed_rate(self, source_rate: int) -> int:
        """The rate that holds all that is in the recording, wanted in the tracks, and audible."""
        return min(self.output_rate(source_rate), source_rate, _HIGHEST_RATE)


class OutputOptions(OptionGroup):
    output_format: Annotated[Literal["wav", "flac"], AnyCase] = Field(
        "wav", description="The file type of tracks and clips."
    )
    clips: bool = Field(False, description="Also write each utterance as a clip of at most 30 s, for transcription.")


class MixOptions(OptionGroup):
    mix: bool = Field(False, description="Also write a finished mix, with every talker equally loud.")
    mix_format: Annotated[Literal["wav", "flac", "mp3"], AnyCase] = Field("wav", description="The mix's file type.")
    mix_lufs: float = Field(-16, ge=-36, le=-10, description="The mix's loudness: -16 for podcasts, -23 for broadcast.")
    mix_peak_db: float = Field(-1, ge=-9, le=0, description="The mix's highest true peak, in dB below full scale.")
    mix_room_tone: float = Field(0, ge=0, le=1, description="How much of the room's sound stays in the mix, 0 to 1.")
    mix_stereo: bool = Field(False, description="Place each talker left or right in the mix, by their direction.")

    @model_validator(mode="before")
    @classmethod
    def _a_setting_asks_for_the_mix(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.keys().isdisjoint(MixOptions.model_fields):
            return {"mix": True} | values
        return values
