"""From checked files to the canonical channels that methods take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dsp.catalog import check_method
from dsp.errors import InputError
from dsp.limits import Limits
from dsp.names import made_unique
from dsp.options import Options
from dsp.progress import Progress, part
from dsp.read.decode import decode
from dsp.read.fileset import FileSet
from dsp.read.identify import identify
from dsp.read.layout import Layout
from dsp.read.playback import FarEnd
from dsp.read.precheck import Prechecked, check_length
from dsp.read.rotation import as_rotated, rotating_device
from dsp.read.sample import SoundSample
from dsp.result import Input, Notice
from dsp.separation import BASE_RATE, Separation, Tracks
from dsp.signals import Mixed, NewScratch, Signal, Summed, step_powers

# An offset below this share of the peak is left in: removing it would fill digital silence with a constant.
_NOTABLE_OFFSET = 1e-3
# Of a reference, only this much more than twice the recording's length is read, so that scratch is bound by the job.
_REFERENCE_LEAD_S = 60


@dataclass(frozen=True)
class Loaded:
    """The signals are at `rate` and scaled to a peak near 1; times `level` they are as recorded."""

    channels: Signal
    """Canonical, and without any offset or echo of playback."""
    first_channel: Signal
    """What tracks and residual add up to. In a call, the far end stands in it instead of its echo."""
    rate: int
    level: float
    frames: int
    layout: Layout
    input: Input
    notices: tuple[Notice, ...]
    far_end: FarEnd | None = None

    def with_far_end(self, found: Separation, tracks: Tracks) -> Separation:
        return self.far_end.added_to(found, tracks) if self.far_end else found


def load(checked: Prechecked, options: Options, scratch: NewScratch, limits: Limits, progress: Progress) -> Loaded:
    recording, mapped = checked.recording, checked.channel_map
    rate = BASE_RATE * math.ceil(options.needed_rate(recording.rate) / BASE_RATE)
    rotating = rotating_device(recording, options)
    picks = tuple(range(recording.channels)) if rotating else mapped.picks + mapped.playback
    decoded_by = 0.3 if mapped.playback else 1
    stored = scratch(len(picks))
    seen = decode(recording, picks, stored.append, rate=rate, limits=limits, progress=part(progress, 0, decoded_by))
    seconds = seen.frames / recording.rate
    check_length(checked, seconds)

    level, means, loudness = _level(seen.peak), seen.sums / seen.frames, np.array(seen.loudness)
    offsets = means if np.abs(means).max() > _NOTABLE_OFFSET * seen.peak else None
    if rotating:
        mapped = as_rotated(mapped, rotating, SoundSample.of(Mixed(stored, np.eye(len(picks)) / level), rate, loudness))
    heard, played = (np.equal.outer(wanted, picks) / level for wanted in (mapped.picks, mapped.playback))
    far_end = FarEnd.heard_in(Mixed(stored, played.mean(axis=0)[None], offsets), rate) if mapped.playback else None
    microphones: Signal = Mixed(stored, heard, offsets)
    if far_end:
        microphones = far_end.cancelled_in(microphones, rate, scratch, part(progress, decoded_by, 1))
        loudness = step_powers(microphones, rate // 4)
    layout = identify(recording, mapped, SoundSample.of(microphones, rate, loudness), options)
    check_method(options, kind=layout.array.kind if layout.array else None, seconds=seconds, guided=bool(checked.guide))

    described = Input(
        format=layout.format,
        format_from=(mapped.format_from or "sound") if layout.format else None,
        channels=recording.channels,
        sample_rate=recording.rate,
        duration=round(seconds, 6),
        files=[file.name for file in recording.files],
        channels_used=layout.channels.numbers,
        side_cm=layout.side_cm,
        side_from=layout.side_from,
        orientation=mapped.orientation,
        time_stamp=recording.files[0].tags.time_stamp,
    )
    # Where the tags and the sound both object to the format, once is enough.
    objected = {notice.code for notice in mapped.notices}
    found = [notice for notice in layout.channels.notices if notice.code not in objected]
    notices = (*recording.notices, *seen.notices, *mapped.notices, *found)
    matrix = layout.matrix @ np.equal.outer(layout.channels.numbers, mapped.numbers)
    first: Signal
    if far_end:
        channels = Mixed(microphones, matrix)
        first = Summed(Mixed(microphones, matrix[:1]), far_end.signal)
    else:
        channels, first = Mixed(stored, matrix @ heard, offsets), Mixed(stored, matrix[:1] @ heard)
    return Loaded(channels, first, rate, level, seen.frames, layout, described, notices, far_end)


def load_references(
    references: Sequence[FileSet], scratch: NewScratch, *, rate: int, seconds: float, limits: Limits, progress: Progress
) -> tuple[dict[str, Signal], list[Notice]]:
    """Each reference's first channel at `rate` by a unique name, and any damage. The recording lasts `seconds`."""
    signals: dict[str, Signal] = {}
    damage, only_s = [], 2 * seconds + _REFERENCE_LEAD_S
    names = made_unique(reference.files[0].name for reference in references)
    for name, reference in zip(names, references, strict=True):
        signal = scratch(1)
        seen = decode(reference, [0], signal.append, rate=rate, limits=limits, progress=progress, only_s=only_s)
        if not seen.peak:
            state = f"silent for its first {only_s:.0f} s" if (reference.seconds or 0) > only_s else "silent or empty"
            raise InputError("silent_reference", f"the reference {reference.name} is {state}; leave it out")
        signals[name] = Mixed(signal, np.eye(1) / _level(seen.peak))
        damage += [notice for notice in (*reference.notices, *seen.notices) if notice.code != "clipped_input"]
    return signals, damage


def _level(peak: float) -> float:
    """The power of two just above `peak`: dividing by it changes no sample's digits."""
    return 2.0 ** max(math.frexp(peak)[1], -100)
