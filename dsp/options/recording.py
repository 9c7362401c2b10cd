"""Options that say what the uploaded channels are."""

import math
import re
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dsp.devices import DEVICES, Position
from dsp.options.fields import AnyCase, OptionGroup

Format = Literal["auto", "ambix", "fuma", "n3d", "a-format", "triangle", "array"]
Orientation = Literal["upright", "upside-down", "end-fire", "end-fire-inverted"]
if TYPE_CHECKING:
    DeviceName = str
else:
    DeviceName = Literal[tuple(DEVICES)]

FEWEST_CHANNELS = 3
MOST_MICROPHONES = 16
_MOST_PLAYBACK_CHANNELS = 2
# Closer microphones are one microphone. Across a wider array, talkers are no longer plane waves.
_SPACING_M = (0.002, 1.0)


def _in_threes(value: Any) -> Any:
    """Text as rows that semicolons, brackets or line ends part, or as one run of numbers."""
    if not isinstance(value, str):
        return value
    rows = [numbers for row in re.split(r"[;\n\])]", value) if (numbers := re.findall(r"[^\s,\[(\"']+", row))]
    if len(rows) == 1:
        rows = [rows[0][first : first + 3] for first in range(0, len(rows[0]), 3)]
    if any(len(row) != 3 for row in rows):
        raise ValueError("each microphone needs three numbers, x,y,z, with a point before the decimals")
    return rows


def _small_array(positions: tuple[Position, ...]) -> tuple[Position, ...]:
    distances = [math.dist(*pair) for pair in combinations(positions, 2)]
    if min(distances) < _SPACING_M[0]:
        raise ValueError("two microphones are at the same place; give each its own position, in metres")
    if max(distances) > _SPACING_M[1]:
        raise ValueError(f"the array would be {max(distances):.3g} m wide, and 1 m is the most; give metres")
    return positions


def _numbered(value: Any) -> Any:
    """Text as channel numbers, where 5-8 stands for 5,6,7,8 and none for no channel."""
    if isinstance(value, int):
        return [value]
    if not isinstance(value, str):
        return value
    numbers: list[int | str] = []
    for item in re.findall(r"[^\s,;\[\]()\"']+", re.sub(r"\s*[-–]\s*", "-", value)):
        if ends := re.fullmatch(r"(\d{1,3})-(\d{1,3})", item):
            first, last = map(int, ends.groups())
            numbers += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        elif item.lower() != "none":
            numbers.append(item)
    return numbers


def _each_once(channels: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(channels)) < len(channels):
        raise ValueError("it names a channel twice")
    return channels


_PerMicrophone = Field(min_length=FEWEST_CHANNELS, max_length=MOST_MICROPHONES)
_Numbers = tuple[Annotated[int, Field(ge=1)], ...]
Channels = Annotated[_Numbers, _PerMicrophone, AfterValidator(_each_once), BeforeValidator(_numbered)]
PlaybackChannels = Annotated[
    _Numbers, Field(max_length=_MOST_PLAYBACK_CHANNELS), AfterValidator(_each_once), BeforeValidator(_numbered)
]
Positions = Annotated[tuple[Position, ...], _PerMicrophone, AfterValidator(_small_array), BeforeValidator(_in_threes)]


class RecordingOptions(OptionGroup):
    device: Annotated[DeviceName, AnyCase] | None = Field(
        None, description="A known microphone array, which sets the format, the channels and their positions."
    )
    format: Annotated[Format, AnyCase] = Field(
        "auto", description="What the channels are. auto goes by the file's metadata, then by the sound."
    )
    side_cm: float | None = Field(
        None, ge=1, le=50, description="The triangle's side. Without it, 4 cm is checked against the sound."
    )
    mic_positions: Positions | None = Field(
        None,
        description="For any other small array: x (front), y (left) and z (up) in metres for each channel, "
        "such as 0.03,0,0; 0,0.03,0; -0.03,0,0; 0,-0.03,0.",
    )
    channels: Channels | None = Field(
        None, description="Which of the file's channels to use, in order, counted from 1, such as 1,3,4 or 5-8."
    )
    playback_channels: PlaybackChannels | None = Field(
        None,
        description="The channels that hold what the device's own loudspeaker played. The far end of a call gets "
        "its own track, and its echo leaves the others. none turns off those of a device.",
    )
    orientation: Annotated[Orientation, AnyCase] | None = Field(
        None, description="How the microphone stood. Without it, upright or what the file says."
    )
    rotation_deg: float = Field(
        0, ge=-360, le=360, description="The azimuth that the microphone's front faced. It is added to all directions."
    )

    @property
    def positions(self) -> tuple[Position, ...] | None:
        """The microphones' positions, as given or as the device has them."""
        return DEVICES[self.device].mic_positions if self.device else self.mic_positions

    @model_validator(mode="after")
    def _geometry_agrees(self) -> Self:
        if self.device and (self.mic_positions or self.side_cm or self.format not in ("auto", "array")):
            raise ValueError("device sets the format and the positions; leave out format, side_cm and mic_positions")
        if shared := set(self.channels or ()) & set(self.playback_channels or ()):
            raise ValueError(f"channel {min(shared)} is in both channels and playback_channels; keep it in one")
        if self.format == "array" and not self.positions:
            raise ValueError("format array needs mic_positions: x,y,z in metres for each channel")
        if self.mic_positions and self.format not in ("auto", "array"):
            raise ValueError(f"mic_positions is for format array, but format is {self.format}; leave one out")
        if self.side_cm and (self.mic_positions or self.format not in ("auto", "triangle")):
            raise ValueError("side_cm is only for format triangle; leave it out")
        return self
