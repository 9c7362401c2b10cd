"""Undoing what Seeed's driver for the Raspberry Pi does to the order of channels.

It sends them down a stereo link, and each recording starts at whichever pair comes next. The pair that holds the
playback shows where: in the low band, microphones a hand apart rise and fall alike, and that pair does not.
"""

from dataclasses import replace

import numpy as np

from dsp.devices import DEVICES, ROTATING, Device
from dsp.errors import InputError
from dsp.options import Options
from dsp.read.channel_map import ChannelMap
from dsp.read.fileset import FileSet
from dsp.read.sample import SoundSample, in_cells
from dsp.result import Notice

_PAIR, _ALIKE_BELOW_HZ = 2, 1000
# How many times more unlike the microphones the playback's pair must be than any other.
_CLEAR_LEAD = 2.0
# One second alone may be a hand on two microphones.
_FEWEST_SECONDS = 2


def rotating_device(recording: FileSet, options: Options) -> Device | None:
    """The device, if its driver may have rotated this recording and the user has not given the order."""
    device = DEVICES[options.device] if options.device in ROTATING and not options.channels else None
    return device if device and device.file_channels == recording.channels else None


def as_rotated(mapped: ChannelMap, device: Device, sample: SoundSample) -> ChannelMap:
    """Where the channels of `mapped` are in a recording of which `sample` has all channels."""
    if not sample.has_speech:
        return mapped
    shifts = _shifts_heard(device, sample) if device.playback_channels else list(range(0, sample.channels, _PAIR))
    picks, playback = (_moved(old, shifts[0], device) for old in (mapped.picks, mapped.playback))
    notices = (_in_doubt(device, [_moved(mapped.picks, shift, device) for shift in shifts]),) if shifts[1:] else ()
    return replace(mapped, picks=picks, playback=playback, notices=mapped.notices + notices)


def _moved(picks: tuple[int, ...], shift: int, device: Device) -> tuple[int, ...]:
    return tuple((pick + shift) % device.file_channels for pick in picks)


def _shifts_heard(device: Device, sample: SoundSample) -> list[int]:
    """By how many channels all may have moved, the fewest first."""
    unlike = np.roll(_unlike_the_microphones(sample), -(min(device.playback_channels) // _PAIR), axis=0)
    by_second = _contenders(unlike)
    clear = by_second & (by_second.sum(axis=0) == 1)
    firsts = sorted(seconds.argmax() for seconds in clear if seconds.sum() >= _FEWEST_SECONDS)
    if firsts[1:]:
        raise InputError(
            "parts_mismatch",
            f"the order of the channels changes before {sample.times_s[firsts[1]] + 1:.0f} s, as when the driver of "
            f"{device.name} starts again; separate the recordings before and after that each by itself",
        )
    return (_PAIR * np.flatnonzero(_contenders(unlike.mean(axis=1)))).tolist()


def _unlike_the_microphones(sample: SoundSample) -> np.ndarray:
    """How far the levels of both channels of each pair stray from those of most, gains aside: (pairs, seconds)."""
    cells = sample.by_second(in_cells(np.square(np.abs(sample.spectra))))[..., sample.band_hertz < _ALIKE_BELOW_HZ]
    levels = np.log(cells + (1e-7 * cells.max(axis=(2, 3), keepdims=True) + 1e-30))
    levels -= levels.mean(axis=(2, 3), keepdims=True)
    strays = np.abs(levels - np.median(levels, axis=0)).mean(axis=(2, 3))
    return strays.reshape(-1, _PAIR, strays.shape[1]).min(axis=1)


def _contenders(unlike: np.ndarray) -> np.ndarray:
    return _CLEAR_LEAD * unlike >= unlike.max(axis=0)


def _in_doubt(device: Device, orders: list[tuple[int, ...]]) -> Notice:
    used, *others = (",".join(str(pick + 1) for pick in order) for order in orders)
    if device.playback_channels:
        doubt = "the sound does not show which pair is the playback; set channels, and playback_channels to the rest"
    else:
        doubt = "no sound can show which; the tracks are the same, but directions differ by 180°; channels sets it"
    message = (
        f"the microphones were taken in the order {used}, but could be {' or '.join(others)}: "
        f"the driver of {device.name} starts at any pair of channels, and {doubt}"
    )
    return Notice(code="channel_order_assumed", message=message)
