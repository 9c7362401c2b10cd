"""The far end of a call, which a device records beside its microphones."""

from dataclasses import dataclass, replace

import numpy as np

from dsp.delays import find_delay
from dsp.progress import Progress
from dsp.read.echo import estimate_echo
from dsp.separation import BASE_RATE, FoundTalker, Separation, Span, Tracks
from dsp.signals import Mixed, NewScratch, Signal, Summed, step_powers
from dsp.smoothing import runs
from dsp.views import Shifted, resampled

NAME = "Far end"
# Methods count their tracks' keys up from 0.
_TRACK = -1
_STEPS_PER_S = 50
# Speech stands clear of the line's steady noise, and within a range of the loudest.
_FLOOR_QUANTILE, _OVER_THE_FLOOR, _SPEECH_RANGE = 0.05, 10.0, 10 ** (-35 / 10)
_PAUSE_S, _SHORTEST_S, _MARGIN_S = 1.0, 0.1, 0.05
_COPY_SAMPLES = 2**18


@dataclass(frozen=True)
class FarEnd:
    signal: Signal
    segments: tuple[Span, ...]

    @classmethod
    def heard_in(cls, played: Signal, rate: int) -> "FarEnd | None":
        """`None` if the mono signal holds only silence or steady noise."""
        powers = step_powers(played, rate // _STEPS_PER_S)
        mark = max(_OVER_THE_FLOOR * np.quantile(powers, _FLOOR_QUANTILE), _SPEECH_RANGE * np.quantile(powers, 0.999))
        loud = powers > mark
        segments = tuple(
            Span(first / _STEPS_PER_S - _MARGIN_S, (last - 1) / _STEPS_PER_S + _MARGIN_S)
            for first, last in runs(loud, _PAUSE_S * _STEPS_PER_S - 1).tolist()
            if loud[first:last].sum() >= _SHORTEST_S * _STEPS_PER_S
        )
        return cls(played, segments) if segments else None

    def cancelled_in(self, microphones: Signal, rate: int, scratch: NewScratch, progress: Progress) -> Signal:
        """The microphones without this sound's echo. With headphones there is none, and they stay as they are."""
        together = Mixed(microphones, np.ones((1, microphones.channels)))
        delay = find_delay(*(resampled(signal, rate, BASE_RATE) for signal in (self.signal, together)))
        if delay is None:
            return microphones
        echo = scratch(microphones.channels)
        echo.length = microphones.length
        estimate_echo(microphones, Shifted(self.signal, delay * rate // BASE_RATE, echo.length), echo, rate, progress)
        return Summed(microphones, Mixed(echo, -np.eye(echo.channels)))

    def added_to(self, found: Separation, tracks: Tracks) -> Separation:
        """With one more talker, who has no direction."""
        for start in range(0, self.signal.length, _COPY_SAMPLES):
            if (samples := self.signal.read(start, start + _COPY_SAMPLES)[0]).any():
                tracks.add(_TRACK, start, samples)
        return replace(found, talkers=(*found.talkers, FoundTalker(_TRACK, self.segments, name=NAME)))
