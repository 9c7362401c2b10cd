"""Settling the layout: the channel map from options and tags, completed and checked by the sound."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from dsp.arrays import BFormat, MicArray, Omnis
from dsp.errors import InputError
from dsp.options import Options
from dsp.read.channel_map import ChannelMap
from dsp.read.detect import MIXED_UP, SPACED, UNRELATED, Verdict, judge, polarities, readings
from dsp.read.faults import dead_channels, dead_microphone, dropouts, matching_gains, refuse_copies
from dsp.read.layouts import B_FORMATS, ORDERS, TURNS, own_order, stood_upright
from dsp.read.sample import SoundSample
from dsp.read.side import DEFAULT_SIDE_CM, clearly_other_side_cm, looks_like_a_line
from dsp.result import Notice

_HEARD = {
    SPACED: "omnidirectional microphones a little apart",
    UNRELATED: "unrelated or widely spaced microphones",
    MIXED_UP: "the order W, X, Y, Z at ambix levels (format ambix with channels {0},{2},{3},{1})",
}


@dataclass(frozen=True, eq=False)
class Layout:
    """`matrix` turns the picked channels into the canonical ones. Without speech, the rest may stay unknown."""

    matrix: np.ndarray
    array: MicArray | None = None
    format: str | None = None
    format_from: Literal["option", "metadata", "sound"] | None = None
    side_cm: float | None = None
    side_from: Literal["option", "default", "sound"] | None = None
    notices: tuple[Notice, ...] = ()

    def warning(self, *notices: Notice) -> Self:
        return replace(self, notices=self.notices + notices)


def identify(mapped: ChannelMap, sample: SoundSample, options: Options) -> Layout:
    """Raises `InputError` where the channels cannot work, or nothing settles what they are."""
    as_stored = np.eye(sample.channels)
    if sample.has_speech:
        _refuse_faults(mapped, sample)
    elif not mapped.format:
        message = "only silence or steady noise was heard, so the format is unknown; set it to look for talkers anyway"
        return Layout(as_stored, notices=(Notice(code="no_speech", message=message),))
    judged = sample.channels <= 4 and mapped.to_ambix is None
    matrices = readings(sample.channels, mapped.orientation, mapped.roles) if judged else {}
    verdict = judge(sample, matrices) if judged else Verdict({})

    layout, notices = _checked(mapped.format, mapped, verdict) if mapped.format else _chosen(mapped, verdict, sample)
    known = Layout(as_stored, BFormat(), layout, mapped.format_from or "sound", notices=notices)
    if mapped.to_ambix is not None:
        return replace(known, matrix=stood_upright(mapped.to_ambix, mapped.orientation))
    if layout in ORDERS:
        return replace(known, matrix=matrices[layout]).warning(*_silent_axes(mapped, layout, sample))

    signs = polarities(sample)
    known = replace(known, matrix=np.diag(signs * matching_gains(sample)))
    known = known.warning(*dropouts(sample, mapped.numbers), *_inverted(mapped, signs))
    if layout == "triangle":
        righted = replace(sample, spectra=sample.spectra * signs[:, None, None]) if signs.min() < 0 else sample
        return _triangle(known, mapped, righted, options.side_cm, spaced=not verdict.contradicts(SPACED))
    positions_m = np.array(options.positions) @ TURNS[mapped.orientation].T
    array = Omnis(positions_m)
    return replace(known, array=array).warning(*_in_a_line(array))


def _refuse_faults(mapped: ChannelMap, sample: SoundSample) -> None:
    spaced = mapped.format in ("triangle", "array")
    refuse_copies(sample, mapped.numbers, spaced=spaced)
    dead = dead_channels(sample, spaced=spaced)
    # An axis of B-format may be silent, but not W, and not every axis.
    pressure = mapped.roles.index("W") if mapped.roles and "W" in mapped.roles else 0
    if dead and (spaced or mapped.format == "a-format" or pressure in dead or len(dead) == sample.channels - 1):
        raise dead_microphone([mapped.numbers[channel] for channel in dead])


def _checked(planned: str, mapped: ChannelMap, verdict: Verdict) -> tuple[str, tuple[Notice, ...]]:
    """The planned layout, and a warning if the sound is against it."""
    if mapped.level_unknown and verdict.candidates and set(verdict.candidates) <= set(B_FORMATS):
        return _levels_heard(planned, verdict)
    expected = planned if planned in ORDERS else SPACED
    # Across a wide array, microphones that are right do sound unrelated.
    if not verdict.contradicts(expected) or (planned == "array" and verdict.decided == UNRELATED):
        return planned, ()
    source = "format is" if mapped.format_from == "option" else "the file says it is"
    message = (
        f"{source} {planned}, but it sounds like {_in_words(verdict.candidates, mapped)}; "
        "if the directions or tracks are wrong, correct format or channels"
    )
    return planned, (Notice(code="format_contradicted", message=message),)


def _levels_heard(usual: str, verdict: Verdict) -> tuple[str, tuple[Notice, ...]]:
    """Labels fix the order and with it the directions, so doubt about the levels is no reason to refuse."""
    best = verdict.candidates[0]
    if best == usual or (verdict.decided and usual not in verdict.runners_up):
        return best, ()
    used = usual if usual in verdict.candidates else best
    message = f"the file names its channels, but their levels are in doubt; {used}'s were used; set format if you know"
    return used, (Notice(code="format_uncertain", message=message),)


def _chosen(mapped: ChannelMap, verdict: Verdict, sample: SoundSample) -> tuple[str, tuple[Notice, ...]]:
    """The layout that the sound decides on. Three coincident channels follow a convention only in FuMa."""
    allowed = {SPACED: "triangle", "fuma": "fuma"} if sample.channels == 3 else {layout: layout for layout in ORDERS}
    dead = dead_channels(sample)
    # Two live microphones of a triangle can pass for W and X.
    if (layout := allowed.get(verdict.decided or "")) and not (dead and sample.channels == 3):
        message = (
            f"the file does not say what its channels are; they sound like {layout}, but could be "
            f"{_in_words(verdict.runners_up, mapped)}; set format if you know"
        )
        return layout, (Notice(code="format_uncertain", message=message),) if verdict.runners_up else ()

    if dead and (sample.channels == 3 or len(verdict.candidates) < 2):
        hint = dead_microphone([mapped.numbers[channel] for channel in dead])
        raise InputError(hint.code, f"{hint.message}; if this is B-format, set format")
    if verdict.decided == SPACED:
        remedy = "which is not B-format; set format to array and give mic_positions"
    else:
        choices = (
            "triangle, fuma (W, X, Y) or ambix (W, Y, X)" if sample.channels == 3 else "ambix, fuma, n3d or a-format"
        )
        remedy = f"so set format to {choices}, or to array with mic_positions"
    heard = "their sound does not settle it"
    if verdict.costs:
        heard = f"they sound most like {_in_words(verdict.candidates, mapped)}"
    raise InputError(
        "ambiguous_format", f"the file does not say what its {sample.channels} channels are, and {heard}, {remedy}"
    )


def _in_words(layouts: list[str], mapped: ChannelMap) -> str:
    return " or ".join(_HEARD.get(layout, layout).format(*mapped.numbers) for layout in layouts)


def _silent_axes(mapped: ChannelMap, layout: str, sample: SoundSample) -> tuple[Notice, ...]:
    """A silent Z is a horizontal microphone, but a silent X or Y is a fault."""
    roles = mapped.roles or own_order(layout, sample.channels)
    dead = [channel for channel in dead_channels(sample) if roles[channel] in ("X", "Y") and sample.has_speech]
    message = "channel {} ({}) is silent, so talkers on either side of that axis cannot be told apart"
    return tuple(Notice(code="dead_channel", message=message.format(mapped.numbers[at], roles[at])) for at in dead)


def _inverted(mapped: ChannelMap, signs: np.ndarray) -> list[Notice]:
    message = f"channel {{}} has the opposite polarity to channel {mapped.numbers[0]}; that was corrected"
    return [
        Notice(code="inverted_channel", message=message.format(mapped.numbers[at])) for at in np.flatnonzero(signs < 0)
    ]


def _triangle(
    known: Layout, mapped: ChannelMap, sample: SoundSample, stated_cm: float | None, *, spaced: bool
) -> Layout:
    side_cm = stated_cm or DEFAULT_SIDE_CM
    # Rolled over, microphones 2 and 3 change places.
    matrix = known.matrix[[0, 2, 1]] if mapped.orientation == "upside-down" else known.matrix
    layout = replace(
        known,
        matrix=matrix,
        array=Omnis.triangle(side_cm),
        side_cm=side_cm,
        side_from="option" if stated_cm else "default",
    )
    if spaced and looks_like_a_line(sample):
        message = "the microphones do not sound equally far apart; if they are no triangle, give mic_positions"
        return layout.warning(Notice(code="format_contradicted", message=message))
    if not (heard_cm := spaced and clearly_other_side_cm(sample, side_cm)):
        return layout
    if stated_cm:
        message = f"side_cm is {stated_cm:g}, but the sound shows about {heard_cm:g} cm; {stated_cm:g} was used"
        return layout.warning(Notice(code="side_contradicted", message=message))
    message = f"the sound shows a side of about {heard_cm:g} cm, not {side_cm:g}, and that was used; side_cm sets it"
    measured = replace(layout, array=Omnis.triangle(heard_cm), side_cm=heard_cm, side_from="sound")
    return measured.warning(Notice(code="side_estimated", message=message))


def _in_a_line(array: Omnis) -> tuple[Notice, ...]:
    message = (
        "seen from above the microphones stand in a line, so each azimuth may be its mirror image across that line"
    )
    return (Notice(code="linear_array", message=message),) if array.facing_deg is not None else ()
