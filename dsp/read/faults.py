"""Faults of channels: copies of one another, dead microphones, and microphones of unequal gain."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dsp.errors import InputError
from dsp.read.sample import SoundSample, coherence
from dsp.result import Notice

# The share of one channel that another cannot explain. Microphones 1 cm apart in a dry room leave ten times this.
_COPY_REMAINDER = 1e-5
# Far more than any mismatch of gains.
_DEAD_BELOW = 10 ** (-25 / 10)
# All live microphones of a small array hear nearly the same low frequencies.
_SHARED_BELOW_HZ, _SHARED, _UNSHARED = 400, 0.8, 0.3
_DROPOUT_FRAMES = 20
# Above this, the array's own body shades microphones from a talker. Under 0.5 dB may be the talker's distance.
_UNSHADOWED_BELOW_HZ, _MISMATCH = 1500, 10 ** (0.5 / 10)


def refuse_copies(sample: SoundSample, numbers: Sequence[int], *, spaced: bool) -> None:
    """`numbers` are the channels' numbers in the file.

    One talker without a room can rightly make two channels of B-format equal, and all of them proportional.
    """
    covariance = sample.covariance(sample.lively)
    alike, power = np.square(coherence(covariance).real) > 1 - _COPY_REMAINDER, covariance.diagonal().real
    copies = [(one, other) for one, other in combinations(range(sample.channels), 2) if alike[one, other]]
    equal = [(one, other) for one, other in copies if np.isclose(power[one], power[other], rtol=0.01)]
    if (copies and spaced) or len(equal) > 1:
        one, other = (numbers[channel] for channel in (equal or copies)[0])
        raise InputError(
            "identical_channels",
            f"channels {one} and {other} are identical, so they hold no directions; "
            "use the original recording with a channel for each microphone, not a copied mono or stereo mix",
        )


def dead_channels(sample: SoundSample, *, spaced: bool = False) -> list[int]:
    """Channels, from 0, that stay far below the others during speech, or in a spaced array hear none of it."""
    power = sample.covariance(sample.lively).diagonal().real
    dead = power < _DEAD_BELOW * power.max()
    if spaced:
        shared = np.abs(coherence(sample.covariance(sample.lively, high_hz=_SHARED_BELOW_HZ)))
        np.fill_diagonal(shared, 0)
        dead |= (shared.max(axis=1) < _UNSHARED * shared.max()) & (shared.max() > _SHARED)
    return np.flatnonzero(dead).tolist()


def dropouts(sample: SoundSample, numbers: Sequence[int]) -> tuple[Notice, ...]:
    """A warning for each spaced microphone that is dead for part of the speech."""
    power = np.square(np.abs(sample.spectra[:, sample.lively.any(axis=1)])).sum(axis=-1)
    failing = (power < _DEAD_BELOW * power.max(axis=0)).sum(axis=1) >= _DROPOUT_FRAMES
    message = "channel {} is silent for part of the recording, and talkers are not told apart well there"
    return tuple(
        Notice(code="dead_channel", message=message.format(numbers[at])) for at in np.flatnonzero(failing).tolist()
    )


def matching_gains(sample: SoundSample) -> np.ndarray:
    """What brings each spaced microphone to the first one's level. Close together, they all hear equally loudly."""
    if sample.has_speech:
        power = sample.covariance(sample.lively, high_hz=_UNSHADOWED_BELOW_HZ).diagonal().real
        if power.max() > _MISMATCH * power.min() > 0:
            return np.sqrt(power[0] / power)
    return np.ones(sample.channels)


def dead_microphone(numbers: Sequence[int]) -> InputError:
    which = f"channels {', '.join(map(str, numbers))} are" if numbers[1:] else f"channel {numbers[0]} is"
    return InputError(
        "dead_channel",
        f"{which} silent or dead, and separation needs every microphone; check the microphone and its cable, "
        "or pick the live ones with channels",
    )
