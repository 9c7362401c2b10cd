"""The layout of spaced omnidirectional microphones: a triangle, or an array with stated positions."""

import numpy as np

from dsp.arrays import Omnis
from dsp.read.ambisonics import TURNS
from dsp.read.channel_map import device_hint
from dsp.read.channels import Channels
from dsp.read.detect import polarities
from dsp.read.geometry import Arrivals, mixed_channel
from dsp.read.layout import Layout
from dsp.read.screening import WIDEST_M, screen_spaced
from dsp.read.side import DEFAULT_SIDE_CM, clearly_other_side_cm, looks_like_a_line, shortest_side_cm
from dsp.result import Notice

# Above this, the array's own body shades microphones from a talker. Under 0.5 dB may be the talker's distance.
_UNSHADOWED_BELOW_HZ, _MISMATCH = 1500, 10 ** (0.5 / 10)
# A lag must pass a width this clearly to count as out of step.
_WIDTH_FACTOR, _WIDTH_MARGIN_M = 1.4, 0.02


def triangle_layout(channels: Channels, stated_cm: float | None, orientation: str, *, spaced: bool) -> Layout:
    """The channels and the side are checked only if they sound `spaced`."""
    heard_cm = None
    if spaced and channels.sample.has_speech:
        most_cm = shortest_side_cm(channels.sample) if channels.recording.one_per_channel else None
        # A stated side may be wrong. It gives way where the sound, which errs on the long side, clearly passes it.
        width_cm = max(stated_cm, (most_cm or 0) / _WIDTH_FACTOR) if stated_cm else most_cm or 100 * WIDEST_M
        channels = _screened(channels, width_cm / 100)
        if looks_like_a_line(channels.sample):
            message = "the microphones do not sound equally far apart; if they are no triangle, give mic_positions"
            channels = channels.warning(Notice(code="format_contradicted", message=message))
        elif heard_cm := clearly_other_side_cm(channels.sample, stated_cm):
            channels = channels.warning(_other_side(heard_cm, stated_cm))
    side_cm = stated_cm or heard_cm or DEFAULT_SIDE_CM
    # Rolled over, microphones 2 and 3 change places.
    matrix = _matched(channels)[[0, 2, 1] if orientation == "upside-down" else [0, 1, 2]]
    array = Omnis.triangle(side_cm)
    return Layout(
        channels, matrix, array, "triangle", side_cm, "option" if stated_cm else "sound" if heard_cm else "default"
    )


def array_layout(channels: Channels, orientation: str, *, spaced: bool) -> Layout:
    """The channels and their positions are checked only if they sound `spaced`."""
    if spaced and channels.sample.has_speech:
        channels = _fitted(_screened(channels, Omnis(channels.positions_m).distances_m.max()))
    array = Omnis(channels.positions_m @ TURNS[orientation].T)
    if array.facing_deg is not None:
        message = (
            "seen from above the microphones stand in a line, so each azimuth may be its mirror image across that line"
        )
        channels = channels.warning(Notice(code="linear_array", message=message))
    return Layout(channels, _matched(channels), array, "array")


def _screened(channels: Channels, width_m: float) -> Channels:
    """The working channels, all of one polarity. Channels of one file are rarely a little out of step."""
    channels.refuse_copies(spaced=True)
    allowed_m = _WIDTH_FACTOR * width_m + _WIDTH_MARGIN_M if channels.recording.one_per_channel else WIDEST_M
    channels = screen_spaced(channels, allowed_m)
    for at in np.flatnonzero(polarities(channels.sample) < 0).tolist():
        message = f"{channels.name(at)} has the opposite polarity to channel {channels.numbers[0]}; that was corrected"
        channels = channels.inverting(at).warning(Notice(code="inverted_channel", message=message))
    return channels


def _other_side(heard_cm: float, stated_cm: float | None) -> Notice:
    if stated_cm:
        message = f"side_cm is {stated_cm:g}, but the sound shows about {heard_cm:g} cm; {stated_cm:g} was used"
        return Notice(code="side_contradicted", message=message)
    message = f"the sound shows a side of about {heard_cm:g} cm, not {DEFAULT_SIDE_CM:g}, and that was used"
    return Notice(code="side_estimated", message=f"{message}; side_cm sets it")


def _fitted(channels: Channels) -> Channels:
    """The channels in the order that fits their positions. Any three fit a plane wave, so it takes four to tell."""
    if len(channels) < 4:
        return channels
    arrivals = Arrivals.of(channels.sample, channels.positions_m)
    hint = device_hint(channels.recording.channels)
    if arrivals and (order := arrivals.better_order()):
        channels = channels.in_order(order)
        message = (
            f"the channels do not fit their positions, but do in the order {','.join(map(str, channels.numbers))}, "
            "which was used; a round array then fits mirrored or turned too, so check the directions, and set channels"
        )
        return channels.warning(Notice(code="channels_reordered", message=message))
    if (mix := mixed_channel(channels.sample, channels.positions_m)) is not None:
        message = (
            f"{channels.name(mix)} sounds like a processed mix of the others, so it was left out; directions are "
            f"turned if the others then have the wrong positions, so pick only the microphones with channels{hint}"
        )
        return channels.without([mix]).warning(Notice(code="positions_contradicted", message=message))
    if arrivals and arrivals.contradict:
        problem = "the channels fit their positions in no order"
    elif arrivals and (times := arrivals.times_wider):
        problem = f"the array sounds about {times:.1f} times as wide as its positions"
    else:
        return channels
    message = f"{problem}, so directions and tracks may be wrong; check channels and mic_positions{hint}"
    return channels.warning(Notice(code="positions_contradicted", message=message))


def _matched(channels: Channels) -> np.ndarray:
    """What brings each microphone to the first one's level. Close together, they all hear equally loudly."""
    sample, gains = channels.sample, np.where(np.isin(channels.numbers, channels.inverted), -1.0, 1.0)
    if sample.has_speech:
        power = sample.covariance(sample.lively, high_hz=_UNSHADOWED_BELOW_HZ).diagonal().real
        if power.max() > _MISMATCH * power.min() > 0:
            gains *= np.sqrt(power[0] / power)
    return np.diag(gains)
