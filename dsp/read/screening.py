"""Leaving out the channels that cannot be used, or refusing the recording if it cannot do without them."""

from collections.abc import Sequence

import numpy as np

from dsp.errors import InputError
from dsp.options.recording import FEWEST_CHANNELS
from dsp.read.channels import Channels
from dsp.read.detect import directness
from dsp.read.health import Health
from dsp.read.lags import Lag, lags_beyond
from dsp.result import Notice

WIDEST_M = 1.2
"""More than any array that is taken."""
# How much later a channel of B-format or A-format may be than the first.
_COINCIDENT_M = 0.05
# An axis that hears only a reflection looks late too, but moving it makes the sound hardly more like a plane wave.
_MENDED_DIRECTNESS = 0.06


def screen_spaced(channels: Channels, width_m: float) -> Channels:
    """For omnis that sound crosses within `width_m`."""
    health = Health.of(channels.sample, spaced=True)
    sounding = [at for at in range(len(channels)) if not (at in health.dead and health.is_silent(at))]
    lags = {sounding[at]: lag for at, lag in lags_beyond(channels.sample.only(sounding), width_m, spaced=True).items()}
    # If all others seem out of step with the first, it is the first that is.
    if len(lags) == len(sounding) - 1 > 1:
        lags = {sounding[0]: -lags[sounding[1]]}
    steps = {at: _out_of_step(channels, at, lag) for at, lag in lags.items()}
    faults = {at: _fault(channels, at, health) for at in health.failing} | steps

    # With half of them out of step, nothing tells which half is right.
    if 2 * len(steps) < len(channels):
        for unfit in (faults.keys(), {*health.dead, *steps}):
            if len(channels) - len(unfit) >= FEWEST_CHANNELS:
                return channels.without(unfit).warning(*(_notice(at, faults, steps, at in unfit) for at in faults))
    if steps:
        raise _not_in_step(next(iter(steps.values())))
    raise dead_microphone(channels, health.dead, health)


def screen_coincident(channels: Channels, health: Health, needed: Sequence[int]) -> Channels:
    """For B-format and A-format, in which only the `needed` channels, and not all others, may never be silent."""
    silent = [at for at in health.dead if health.is_silent(at)]
    if silent != health.dead or set(silent) & set(needed) or len(silent) == len(channels) - 1:
        raise dead_microphone(channels, health.dead, health)
    faults = {at: _fault(channels, at, health) for at in health.failing if at not in silent}
    return channels.warning(*(_notice(at, faults, {}, left_out=False) for at in faults))


def refuse_out_of_step(channels: Channels) -> None:
    """For mono files that sound like no small microphone."""
    _refuse(channels, _lags_of_mono_files(channels, WIDEST_M))


def refuse_drifting(channels: Channels) -> None:
    """For mono files that are of no use anyway, if a clock may be the cause."""
    _refuse(channels, drifting(channels))


def drifting(channels: Channels) -> dict[int, Lag]:
    """The mono files that seem to be on another clock than the first. Across a wide array, a walker can do that."""
    return _drifts(_lags_of_mono_files(channels, _COINCIDENT_M))


def dead_microphone(channels: Channels, dead: Sequence[int], health: Health) -> InputError:
    if dead[1:] and all(map(health.is_silent, dead)):
        fault = f"channels {', '.join(str(channels.numbers[at]) for at in dead)} are silent"
    else:
        fault = " and ".join(_fault(channels, at, health) for at in dead)
    remedy = "check the microphone and its cable, or pick the working ones with channels"
    return InputError("dead_channel", f"{fault}, and the others are too few to tell talkers apart; {remedy}")


def refuse_late_axes(channels: Channels) -> None:
    """For mono files that are, or could be, B-format or A-format."""
    sample, lags = channels.sample, _lags_of_mono_files(channels, _COINCIDENT_M)
    # Each may also mean that the first channel is out of step with all others.
    suspects = [*lags.items(), *((0, -lag) for lag in lags.values())]

    def mended(suspect: tuple[int, Lag]) -> float:
        (at, lag), places = suspect, np.arange(sample.samples.shape[-1])
        late = np.round(lag.at(sample.starts_s[:, None] + places / sample.rate) * sample.rate).astype(int)
        return directness(
            sample.with_channel(at, np.take_along_axis(sample.samples[at], (places + late) % len(places), 1))
        )

    if suspects and mended(culprit := max(suspects, key=mended)) > directness(sample) + _MENDED_DIRECTNESS:
        _refuse(channels, drifts if len(drifts := _drifts(lags)) > 1 else dict([culprit]))


def _lags_of_mono_files(channels: Channels, width_m: float) -> dict[int, Lag]:
    return lags_beyond(channels.sample, width_m, spaced=False) if channels.recording.one_per_channel else {}


def _drifts(lags: dict[int, Lag]) -> dict[int, Lag]:
    return {at: lag for at, lag in lags.items() if lag.drift}


def _refuse(channels: Channels, lags: dict[int, Lag]) -> None:
    """If most of the others seem out of step with the first, it is the first that is."""
    for at, lag in lags.items():
        culprit = (0, -lag) if 2 * len(lags) >= len(channels) else (at, lag)
        raise _not_in_step(_out_of_step(channels, *culprit))


def _fault(channels: Channels, at: int, health: Health) -> str:
    if health.is_silent(at):
        state = "is silent"
    elif at in health.dead and channels.recording.one_per_channel and channels.sample.only([at]).has_speech:
        state = "holds other sound than the rest (it may be far out of step, or from another recording)"
    else:
        state = "holds only noise"
    return f"{channels.name(at)} {state}" + ("" if at in health.dead else " for part of the recording")


def _out_of_step(channels: Channels, at: int, lag: Lag) -> str:
    if lag.drift:
        pace = f"{abs(lag.drift) * 1e6:.0f} ppm {'slower' if lag.drift < 0 else 'faster'}"
        return f"{channels.name(at)} drifts out of step, as on another clock that runs about {pace}"
    way = "late" if lag.start_s > 0 else "early"
    return f"{channels.name(at)} is out of step, about {1000 * abs(lag.start_s):.1f} ms {way}"


def _not_in_step(fault: str) -> InputError:
    return InputError(
        "channels_out_of_step",
        f"{fault}, which is more than sound takes to cross the microphone; all channels need one clock and one start, "
        "so record them with one device and export them together, without a processed one",
    )


def _notice(at: int, faults: dict[int, str], steps: dict[int, str], left_out: bool) -> Notice:
    outcome = "so it was left out" if left_out else "and talkers are not told apart well there"
    return Notice(code="channels_out_of_step" if at in steps else "dead_channel", message=f"{faults[at]}, {outcome}")
