"""What is left of the room in a separated voice, and can be predicted from that voice alone.

A band has one prediction filter for all its talkers, and it suits none of them perfectly.
"""

import numpy as np

from dsp.separate.kernels import gathering
from dsp.separate.kernels.lanes import WIDTH, aligned, as_channels, by_group, from_lanes
from dsp.separate.kernels.wpe import DELAY_FRAMES, dereverberate

_MONO = as_channels(1)
# Up to 2 kHz. What reverberation is left above holds too little energy to matter.
_BINS = 160
_MOST_TAPS, _FRAMES_PER_TAP = 6, 60
_ROUNDS = 2
# A bin this far under its frequency's mean weighs as much as any quieter one.
_QUIETEST_WEIGHTED = 3e-3


def dereverberate_voice(spectra: np.ndarray) -> None:
    """Clean one voice's `spectra` (frames, bins) in place."""
    taps = np.full(_BINS // WIDTH, np.clip(len(spectra) // _FRAMES_PER_TAP, 1, _MOST_TAPS))
    history = DELAY_FRAMES + _MOST_TAPS - 1
    padded = np.pad(spectra[None, :, :_BINS], ((0, 0), (history, 0), (0, 0)))
    heard, means = gathering.gather(padded, 0, len(taps), _MONO)
    scales = np.sqrt(means[:, None]) + np.float32(1e-10)
    heard /= scales
    sound = aligned(heard[:, history:])
    for _ in range(_ROUNDS):
        powers = gathering.with_neighbours(gathering.power(sound, _MONO)) + np.float32(_QUIETEST_WEIGHTED)
        dereverberate(heard, sound, np.ones_like(scales), by_group(powers[None]), taps, 1, _MONO)
    spectra[:, :_BINS] = from_lanes(sound * scales)[..., 0].T
