"""From checked files to the canonical channels that methods take."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dsp.errors import InputError
from dsp.limits import Limits
from dsp.options import Options
from dsp.progress import Progress
from dsp.read.decode import decode
from dsp.read.identify import Layout, identify
from dsp.read.precheck import Prechecked, check_recording
from dsp.read.sample import SoundSample
from dsp.read.take import Take
from dsp.result import Input, Notice
from dsp.separation import BASE_RATE
from dsp.signals import Mixed, ScratchSignal, Signal

NewScratch = Callable[[int], ScratchSignal]
"""Makes an empty signal with that many channels. The caller closes it."""

# An offset below this share of the peak is left in: removing it would fill digital silence with a constant.
_NOTABLE_OFFSET = 1e-3


@dataclass(frozen=True)
class Loaded:
    """Both signals are at `rate` and scaled to a peak near 1; times `level` they are as recorded."""

    channels: Signal
    """Canonical, and without any offset."""
    first_channel: Signal
    rate: int
    level: float
    frames: int
    layout: Layout
    input: Input
    notices: tuple[Notice, ...]


def load(checked: Prechecked, options: Options, scratch: NewScratch, limits: Limits, progress: Progress) -> Loaded:
    take, plan = checked.take, checked.plan
    # No higher than either the tracks or the file need.
    rate = BASE_RATE * math.ceil(min(options.sample_rate, take.rate) / BASE_RATE)
    picked = scratch(len(plan.picks))
    seen = decode(take, plan.picks, picked, rate=rate, limits=limits, progress=progress)
    seconds = seen.frames / take.rate
    check_recording(checked, options, kind=plan.kind, seconds=seconds)

    level = _level(seen.peak)
    means = seen.sums / seen.frames
    offsets = means if np.abs(means).max() > _NOTABLE_OFFSET * seen.peak else None
    sample = SoundSample.of(Mixed(picked, np.eye(picked.channels) / level, offsets), rate, np.array(seen.loudness))
    layout = identify(plan, sample, options)
    check_recording(checked, options, kind=layout.array.kind if layout.array else None, seconds=seconds)

    described = Input(
        format=layout.format,
        format_from=layout.format_from,
        channels=take.channels,
        sample_rate=take.rate,
        duration=round(seconds, 6),
        files=[file.name for file in take.files],
        channels_used=plan.numbers,
        side_cm=layout.side_cm,
        side_from=layout.side_from,
        orientation=plan.orientation,
    )
    # Where the tags and the sound both object to the format, once is enough.
    objected = {notice.code for notice in plan.notices}
    heard = [notice for notice in layout.notices if notice.code not in objected]
    notices = (*take.notices, *seen.notices, *plan.notices, *heard)
    channels, first = Mixed(picked, layout.matrix / level, offsets), Mixed(picked, layout.matrix[:1] / level)
    return Loaded(channels, first, rate, level, seen.frames, layout, described, notices)


def load_reference(
    take: Take, scratch: NewScratch, *, rate: int, limits: Limits, progress: Progress
) -> tuple[Signal, list[Notice]]:
    """A reference's first channel at `rate`, and any damage to it."""
    signal = scratch(1)
    seen = decode(take, [0], signal, rate=rate, limits=limits, progress=progress)
    if not seen.peak:
        raise InputError("silent_reference", f"the reference {take.name} is silent or empty; leave it out")
    damage = [notice for notice in (*take.notices, *seen.notices) if notice.code != "clipped_input"]
    return Mixed(signal, np.eye(1) / _level(seen.peak)), damage


def _level(peak: float) -> float:
    """The power of two just above `peak`: dividing by it changes no sample's digits."""
    return 2.0 ** max(math.frexp(peak)[1], -100)
