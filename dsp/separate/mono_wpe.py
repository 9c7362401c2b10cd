"""What is left of the room in a separated voice, and can be predicted from that voice alone.

A band has one prediction filter for all its talkers, which errs in ways that the frames it was fitted on do not show.
"""

import numpy as np

from dsp.separate.kernels import gathering
from dsp.separate.kernels.lanes import WIDTH, aligned, as_channels, by_group, from_lanes
from dsp.separate.kernels.wpe import DELAY_FRAMES, dereverberate
from dsp.signals import MemorySignal
from dsp.stft import Stft

_MONO = as_channels(1)
# Up to 4 kHz. Reverberation above dies out too fast to matter.
_BINS = 256
_MOST_TAPS, _FRAMES_PER_TAP = 6, 60
_ROUNDS = 2
# A bin this far under its frequency's mean weighs as much as any quieter one.
_QUIETEST_WEIGHTED = 3e-3


def dereverberated(voice: np.ndarray, rate: int) -> np.ndarray:
    stft = Stft.at(rate)
    frames = stft.frame_count(len(voice))
    taps = np.full(_BINS // WIDTH, np.clip(frames // _FRAMES_PER_TAP, 1, _MOST_TAPS))
    history = DELAY_FRAMES + _MOST_TAPS - 1
    spectra = stft.analyse_by_frame(MemorySignal(voice[None]), -history, frames)
    heard, means = gathering.gather(spectra, 0, len(taps), _MONO)
    scales = np.sqrt(means[:, None]) + np.float32(1e-10)
    heard /= scales
    sound = aligned(heard[:, history:])
    for _ in range(_ROUNDS):
        powers = gathering.with_neighbours(gathering.power(sound, _MONO)) + np.float32(_QUIETEST_WEIGHTED)
        dereverberate(heard, sound, np.ones_like(scales), by_group(powers[None]), taps, 1, _MONO)
    cleaned = spectra[0, history:].T
    cleaned[:_BINS] = from_lanes(sound * scales)[..., 0]
    return stft.synthesise(cleaned)[-stft.first_sample(0) :][: len(voice)]
