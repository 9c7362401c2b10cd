"""Settling the layout: the channel map from options and tags, completed and checked by the sound."""

import numpy as np

from dsp.arrays import BFormat
from dsp.errors import InputError
from dsp.options import Options
from dsp.read.ambisonics import B_FORMATS, ORDERS, own_order, stood_upright
from dsp.read.channel_map import ChannelMap, device_hint
from dsp.read.channels import Channels
from dsp.read.detect import MIXED_UP, SPACED, UNRELATED, Verdict, judge, readings, sounds_spaced
from dsp.read.fileset import FileSet
from dsp.read.health import Health
from dsp.read.layout import Layout
from dsp.read.omnis import array_layout, triangle_layout
from dsp.read.sample import SoundSample
from dsp.read.screening import (
    dead_microphone,
    drifting,
    refuse_drifting,
    refuse_late_axes,
    refuse_out_of_step,
    screen_coincident,
)
from dsp.result import Notice

_HEARD = {
    SPACED: "omnidirectional microphones a little apart",
    UNRELATED: "unrelated or widely spaced microphones",
    MIXED_UP: "the order W, X, Y, Z at ambix levels (format ambix with channels {0},{2},{3},{1})",
}


def identify(recording: FileSet, mapped: ChannelMap, sample: SoundSample, options: Options) -> Layout:
    """Raises `InputError` where the channels cannot work, or nothing settles what they are."""
    channels = Channels(recording, mapped.numbers, sample, np.array(options.positions or ()))
    if not mapped.format and not sample.has_speech:
        message = "only silence or steady noise was heard, so the format is unknown; set it to look for talkers anyway"
        return Layout(channels.warning(Notice(code="no_speech", message=message)), np.eye(len(channels)))
    if mapped.format in ("triangle", "array"):
        return _stated_omnis(channels, mapped, options)

    if sample.has_speech:
        channels.refuse_copies(spaced=False)
    if not mapped.format and sounds_spaced(channels.without(Health.of(sample, spaced=True).dead).sample):
        return triangle_layout(_triangle_among(channels), None, mapped.orientation, spaced=True)
    return _coincident(channels, mapped)


def _stated_omnis(channels: Channels, mapped: ChannelMap, options: Options) -> Layout:
    sample = channels.sample
    verdict = judge(sample, readings(len(channels), "upright")) if len(channels) <= 4 else Verdict({})
    # Across a wide array, microphones that are right do sound unrelated. A faulty channel can mimic anything.
    spaced = (
        not verdict.contradicts(SPACED)
        or verdict.decided == UNRELATED
        or bool(Health.of(sample, spaced=False).failing or drifting(channels))
    )
    if not spaced:
        channels.refuse_copies(spaced=True)
        refuse_out_of_step(channels)
        channels = channels.warning(_contradicted(mapped, verdict))
    if mapped.format == "triangle":
        return triangle_layout(channels, options.side_cm, mapped.orientation, spaced=spaced)
    return array_layout(channels, mapped.orientation, spaced=spaced)


def _triangle_among(channels: Channels) -> Channels:
    """Of spaced microphones without positions, only three that work can be placed."""
    if len(channels) == 3:
        return channels
    if len(dead := Health.of(channels.sample, spaced=True).dead) != 1:
        raise _ambiguous(channels, Verdict({SPACED: 0}))
    message = (
        f"{channels.name(dead[0])} is empty, so the other three were taken for a triangle; "
        "if it is a fourth microphone that failed, give mic_positions or device"
    )
    return channels.without(dead).warning(Notice(code="dead_channel", message=message))


def _coincident(channels: Channels, mapped: ChannelMap) -> Layout:
    health = Health.of(channels.sample, spaced=False)
    if channels.sample.has_speech:
        pressure = mapped.roles.index("W") if mapped.roles and "W" in mapped.roles else 0
        channels = screen_coincident(channels, health, range(4) if mapped.format == "a-format" else [pressure])
    if mapped.to_ambix is not None:
        return Layout(channels, stood_upright(mapped.to_ambix, mapped.orientation), BFormat(), "ambix")
    matrices = readings(len(channels), mapped.orientation, mapped.roles)
    verdict = judge(channels.sample, matrices)
    if not mapped.format and verdict.decided == SPACED and not health.dead:
        return triangle_layout(_triangle_among(channels), None, mapped.orientation, spaced=True)
    if mapped.format or verdict.decided not in (SPACED, UNRELATED):
        refuse_late_axes(channels)
    layout, notices = _checked(mapped.format, mapped, verdict) if mapped.format else _chosen(channels, verdict, health)
    if layout == MIXED_UP:
        return Layout(channels.in_order([0, 2, 3, 1]).warning(*notices), matrices["ambix"], BFormat(), "ambix")

    # A silent Z is a horizontal microphone, but a silent X or Y is a fault.
    roles = mapped.roles or own_order(layout, len(channels))
    message = "{} is silent, and it is {}, so talkers on either side of that axis cannot be told apart"
    silent = [at for at in health.dead if roles[at] in ("X", "Y") and channels.sample.has_speech]
    notices += [Notice(code="dead_channel", message=message.format(channels.name(at), roles[at])) for at in silent]
    return Layout(channels.warning(*notices), matrices[layout], BFormat(), layout)


def _checked(stated: str, mapped: ChannelMap, verdict: Verdict) -> tuple[str, list[Notice]]:
    """The stated or declared layout, and a warning if the sound is against it."""
    if mapped.level_unknown and verdict.candidates and set(verdict.candidates) <= set(B_FORMATS):
        return _levels_heard(stated, verdict)
    return stated, [_contradicted(mapped, verdict)] if verdict.contradicts(stated) else []


def _contradicted(mapped: ChannelMap, verdict: Verdict) -> Notice:
    source = "format is" if mapped.format_from == "option" else "the file says it is"
    message = (
        f"{source} {mapped.format}, but it sounds like {_in_words(verdict.candidates, mapped.numbers)}; "
        "if the directions or tracks are wrong, correct format or channels"
    )
    return Notice(code="format_contradicted", message=message)


def _levels_heard(usual: str, verdict: Verdict) -> tuple[str, list[Notice]]:
    """Labels fix the order and with it the directions, so doubt about the levels is no reason to refuse."""
    best = verdict.candidates[0]
    if best == usual or (verdict.decided and usual not in verdict.runners_up):
        return best, []
    used = usual if usual in verdict.candidates else best
    message = f"the file names its channels, but their levels are in doubt; {used}'s were used; set format if you know"
    return used, [Notice(code="format_uncertain", message=message)]


def _chosen(channels: Channels, verdict: Verdict, health: Health) -> tuple[str, list[Notice]]:
    """The layout that the sound decides on. Three coincident channels follow a convention only in FuMa."""
    allowed = ("fuma",) if len(channels) == 3 else (*ORDERS, MIXED_UP)
    # Two live microphones of a triangle can pass for W and X.
    if (layout := verdict.decided) in allowed and not (health.dead and len(channels) == 3):
        rivals = verdict.runners_up or (["ambix"] if layout == MIXED_UP else [])
        message = (
            f"the file does not say what its channels are; they sound like {_in_words([layout], channels.numbers)}, "
            f"but could be {_in_words(rivals, channels.numbers)}; set format if you know"
        )
        return layout, [Notice(code="format_uncertain", message=message)] if rivals else []
    if health.dead and (len(channels) == 3 or len(verdict.candidates) < 2):
        hint = dead_microphone(channels, health.dead, health)
        raise InputError(hint.code, f"{hint.message}; if this is B-format, set format")
    raise _ambiguous(channels, verdict)


def _ambiguous(channels: Channels, verdict: Verdict) -> InputError:
    if verdict.decided in (SPACED, UNRELATED):
        refuse_out_of_step(channels)
    if verdict.decided == SPACED:
        remedy = "which is not B-format; set format to array and give mic_positions"
    else:
        refuse_drifting(channels)
        choices = (
            "triangle, fuma (W, X, Y) or ambix (W, Y, X)" if len(channels) == 3 else "ambix, fuma, n3d or a-format"
        )
        remedy = f"so set format to {choices}, or to array with mic_positions"
    heard = "their sound does not settle it"
    if verdict.costs:
        heard = f"they sound most like {_in_words(verdict.candidates, channels.numbers)}"
    count = channels.recording.channels
    hint = device_hint(count) if set(verdict.candidates) <= {SPACED, UNRELATED} or count > 4 else ""
    return InputError(
        "ambiguous_format", f"the file does not say what its {len(channels)} channels are, and {heard}, {remedy}{hint}"
    )


def _in_words(layouts: list[str], numbers: list[int]) -> str:
    return " or ".join(_HEARD.get(layout, layout).format(*numbers) for layout in layouts)
