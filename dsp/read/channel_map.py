"""What the options and the file's own tags settle about the layout, before any sound is heard."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dsp.catalog import ArrayKind
from dsp.devices import DEVICES, devices_with
from dsp.errors import InputError
from dsp.options import Options
from dsp.options.recording import FEWEST_CHANNELS
from dsp.read.ambisonics import B_FORMATS, ORDERS, own_order
from dsp.read.file import Tags
from dsp.read.fileset import FileSet
from dsp.read.unplugged import plugged_in
from dsp.result import Notice

# Mixed-order FuMa files by their channel count. Those with 5 and 7 are horizontal.
_FUMA_COUNTS, _HORIZONTAL_FUMA_COUNTS = {4, 6, 8, 9, 11, 16}, {5, 7}


@dataclass(frozen=True, eq=False)
class ChannelMap:
    picks: tuple[int, ...]
    """The file's channels to decode, from 0."""
    format: str | None = None
    """`None` leaves it to the sound."""
    format_from: Literal["option", "metadata"] | None = None
    roles: tuple[str, ...] | None = None
    """Of the picked channels, where labels give them. Otherwise they follow the format's own order."""
    level_unknown: bool = False
    """Labels alone tell the order, but not whether the levels are those of `format`."""
    to_ambix: np.ndarray | None = None
    orientation: str = "upright"
    playback: tuple[int, ...] = ()
    """The file's channels, from 0, that hold what the device's loudspeaker played."""
    notices: tuple[Notice, ...] = ()

    @property
    def numbers(self) -> list[int]:
        """The picked channels as users count them."""
        return [pick + 1 for pick in self.picks]

    @property
    def kind(self) -> ArrayKind | None:
        if self.format is None:
            return "b-format" if len(self.picks) > 3 else None
        return "b-format" if self.format in ORDERS else "triangle" if self.format == "triangle" else "array"


def map_channels(recording: FileSet, options: Options) -> ChannelMap:
    available, playback = _available_channels(recording, options)
    stated = "array" if options.positions else options.format
    declared = _declared(recording, available, chosen=bool(options.channels))
    if not declared and not options.channels:
        available = _without_unplugged(recording, available, stated, options)
    if stated == "auto" and options.side_cm and len(available) == 3:
        stated = "triangle"

    if stated == "auto":
        mapped = declared or _undeclared(recording, available)
    elif declared and (declared.format == stated or _labels_only_order(recording, declared, stated)):
        mapped = replace(declared, format=stated, format_from="option", level_unknown=False)
        if options.channels and declared.roles and len(available) <= 4 and declared.picks != available:
            mapped = ChannelMap(available, stated, "option")
    else:
        mapped = ChannelMap(_picks_for(stated, recording, available, options), stated, "option")
        if declared:
            message = f"format is {stated}, but {recording.name} says it is {declared.format}; {stated} was used"
            mapped = replace(mapped, notices=(Notice(code="format_contradicted", message=message),))
    return _oriented(replace(mapped, playback=playback), recording.tags, options)


def device_hint(channels: int) -> str:
    """The end of a message, naming the devices that make files with that many channels."""
    names = [device.name for device in devices_with(channels)]
    return f"; or set device, if it is from one of these: {', '.join(names)}" if names else ""


def _available_channels(recording: FileSet, options: Options) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The channels that may be microphones, and those of the playback, from 0."""
    if recording.channels < FEWEST_CHANNELS:
        has = "is mono (1 channel)" if recording.channels == 1 else "has 2 channels (stereo)"
        raise InputError(
            "too_few_channels",
            f"{recording.name} {has}, but talkers are told apart by direction, which takes at least 3 channels; "
            "use the recorder's multichannel file, or give its mono files together",
        )
    microphones, playback = options.channels, options.playback_channels
    if options.device and (device := DEVICES[options.device]).file_channels == recording.channels:
        microphones = microphones or tuple(number for number in device.channels if number not in (playback or ()))
        if playback is None:
            playback = tuple(number for number in device.playback_channels if number not in microphones)
    for option, numbers in (("channels", microphones), ("playback_channels", playback)):
        if numbers and max(numbers) > recording.channels:
            message = f"{option} names channel {max(numbers)}, but {recording.name} has {recording.channels}"
            raise InputError("channel_mismatch", message)
    playback = playback or ()
    microphones = microphones or tuple(number for number in range(1, recording.channels + 1) if number not in playback)
    if len(microphones) < FEWEST_CHANNELS:
        message = f"playback_channels leaves {len(microphones)} channels of {recording.name}, and at least 3 are needed"
        raise InputError("too_few_channels", message)
    return tuple(number - 1 for number in microphones), tuple(number - 1 for number in playback)


def _without_unplugged(
    recording: FileSet, available: tuple[int, ...], stated: str, options: Options
) -> tuple[int, ...]:
    """Where there are more channels than the format takes, and the surplus is empty."""
    takes = len(options.positions or ()) or (3 if stated == "triangle" or options.side_cm else 4)
    if len(available) <= takes or options.device:
        return available
    live = plugged_in(recording, available)
    if takes == 3 or stated == "array":
        return live if len(live) == takes else available
    # An axis of B-format may be silent, so four in a row stay together.
    in_a_row = available[available.index(live[0]) :][:takes] if live else ()
    if len(in_a_row) == takes and set(live) <= set(in_a_row):
        return in_a_row
    return live if FEWEST_CHANNELS <= len(live) <= takes else available


def _declared(recording: FileSet, available: tuple[int, ...], *, chosen: bool) -> ChannelMap | None:
    tags = recording.tags
    if labelled := _labelled(tags.roles, available):
        picks, roles = tuple(labelled.values()), tuple(labelled)
        if "W" not in roles:
            return ChannelMap(picks, "a-format", "metadata", roles)
        if tags.format in B_FORMATS:
            return ChannelMap(picks, tags.format, "metadata", roles)
        # Mono files come in the order of their names, which says nothing.
        usual = "fuma" if roles == own_order("fuma", len(roles)) and not recording.one_per_channel else "ambix"
        return ChannelMap(picks, usual, "metadata", roles, level_unknown=True)
    if not tags.format or available != tuple(range(len(available))):
        return None
    if tags.to_ambix is not None:
        return ChannelMap(tuple(range(tags.to_ambix.shape[1])), "ambix", "metadata", to_ambix=tags.to_ambix)
    count = _first_order_count(tags.format, len(available) if chosen else recording.channels)
    return ChannelMap(available[:count], tags.format, "metadata") if count else None


def _labelled(roles: Mapping[str, int], available: tuple[int, ...]) -> dict[str, int]:
    """A whole set of roles among the available channels, in the file's order."""
    for needed in (ORDERS["a-format"], ORDERS["fuma"], own_order("fuma", 3)):
        if all(roles.get(role) in available for role in needed):
            return {role: roles[role] for role in sorted(needed, key=roles.__getitem__)}
    return {}


def _labels_only_order(recording: FileSet, declared: ChannelMap, stated: str) -> bool:
    """Whether the stated format adds the levels to labels that it does not contradict."""
    if not (declared.level_unknown and declared.roles and stated in B_FORMATS):
        return False
    return recording.one_per_channel or declared.roles == own_order(stated, len(declared.roles))


def _first_order_count(layout: str, channels: int) -> int | None:
    """How many of `channels` hold the first order, if the layout can have that many."""
    if layout == "a-format":
        return 4 if channels == 4 else None
    if channels == 3 or (layout == "fuma" and channels in _HORIZONTAL_FUMA_COUNTS):
        return 3
    if layout == "fuma":
        return 4 if channels in _FUMA_COUNTS else None
    # A full order, with or without the head-locked stereo pair that 360 video adds.
    return 4 if any(math.isqrt(count) ** 2 == count for count in (channels, channels - 2)) else None


def _undeclared(recording: FileSet, available: tuple[int, ...]) -> ChannelMap:
    if count := _first_order_count("ambix", len(available)):
        return ChannelMap(available[:count])
    raise InputError(
        "ambiguous_format",
        f"{recording.name} has {len(available)} channels and does not say what they are; pick the microphone's 3 or 4 "
        f"with channels, or set format to array and give mic_positions{device_hint(recording.channels)}",
    )


def _picks_for(stated: str, recording: FileSet, available: tuple[int, ...], options: Options) -> tuple[int, ...]:
    if stated in B_FORMATS:
        count, needs = _first_order_count(stated, len(available)), "4 channels or a whole higher order"
    else:
        needed = {"triangle": 3, "a-format": 4, "array": len(options.positions or ())}[stated]
        count = needed if needed == len(available) else None
        needs = f"{needed} channels" + (", one for each of mic_positions" if options.mic_positions else "")
    if not count:
        has = f"channels names {len(available)}" if options.channels else f"{recording.name} has {len(available)}"
        what, value = ("device", options.device) if options.device else ("format", stated)
        remedy = f"correct {what}, or pick the microphone's channels with channels{device_hint(recording.channels)}"
        raise InputError("channel_mismatch", f"{what} {value} takes {needs}, but {has}; {remedy}")
    return available[:count]


def _oriented(mapped: ChannelMap, tags: Tags, options: Options) -> ChannelMap:
    orientation: str | None = options.orientation
    if not orientation and tags.orientation not in (None, "upright"):
        if mapped.format == "a-format":
            orientation = tags.orientation
        else:
            message = (
                f"the file says the microphone stood {tags.orientation}, which recorders allow for when they make "
                f"B-format; if yours did not, set orientation to {tags.orientation}"
            )
            mapped = replace(mapped, notices=(*mapped.notices, Notice(code="orientation_assumed", message=message)))
    if orientation and orientation.startswith("end-fire") and len(mapped.picks) == 3 and mapped.format != "array":
        raise InputError(
            "invalid_option",
            f"orientation {orientation} needs a height channel, which 3 channels lack; "
            "for an upright triangle set format to array and give mic_positions",
        )
    return replace(mapped, orientation=orientation or "upright")
