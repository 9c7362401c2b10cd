"""Measuring a triangle's side from its sound.

Two estimates, each of which falls short in its own case, so the larger counts. The delays of direct sound give the side
times the cosine of the talker's elevation. The coherence of dying sound, which comes from all around, does not depend
on elevation, but needs a room.
"""

import numpy as np

from dsp.read.sample import SoundSample
from dsp.read.spacing import Decays, direct_paths_cm

DEFAULT_SIDE_CM = 4.0
# A measured side within these multiples of the assumed one is the same side, measured roughly.
# It takes more to contradict a side that was stated.
_SAME_SIDE, _SAME_AS_STATED = (0.75, 1.2), (0.7, 1.4)
_FEWEST_FRAMES = 8
# Dying sound still comes more from the walls than from above, which makes the side look this much longer.
_LEVEL_SOUND_BIAS = 1.17
# Three microphones in a row give 2, and a triangle in a room hardly ever more than 1.5.
_LINE_RATIO, _REVERBERANT_COHERENCE = 1.7, 0.8
# Farther apart, microphones are alike only below the band that is heard, and a pair's distance is a guess.
_MEASURABLE_CM = 18
_HIGH_BAND_HZ = 2500


def clearly_other_side_cm(sample: SoundSample, stated_cm: float | None) -> float | None:
    """The side that the sound shows, if there is enough to tell and it is not about the stated or default one."""
    assumed_cm, (least, most) = (stated_cm, _SAME_AS_STATED) if stated_cm else (DEFAULT_SIDE_CM, _SAME_SIDE)
    # The squares of a direct sound's three paths add up to 1.5 sides².
    sides_cm = np.sqrt(np.square(direct_paths_cm(sample)).sum(axis=0) / 1.5)
    measured_cm = float(np.quantile(sides_cm, 0.75)) if len(sides_cm) >= _FEWEST_FRAMES else 0
    if decays := Decays.of(sample):
        measured_cm = max(measured_cm, float(decays.spacing_cm(decays.pairs.mean(axis=0))) / _LEVEL_SOUND_BIAS)
    elif measured_cm < assumed_cm:
        return None  # Short delays alone may be raised talkers.
    if least <= measured_cm / assumed_cm <= most:
        return None
    return round(float(np.clip(measured_cm, 1, 50)), 1)


def looks_like_a_line(sample: SoundSample) -> bool:
    """Whether, in reverberation, one pair of the three microphones is much farther apart than both others."""
    if not (decays := Decays.of(sample)):
        return False
    _, middle_cm, longest_cm = sorted(decays.spacing_cm(decays.pairs))
    reverberant = decays.mean(np.abs(decays.pairs)).min() < _REVERBERANT_COHERENCE
    return reverberant and middle_cm < _MEASURABLE_CM and longest_cm > _LINE_RATIO * middle_cm


def shortest_side_cm(sample: SoundSample) -> float | None:
    """The most that reverberation allows for the closest pair, if there is enough. No lag of a channel sways it."""
    if not (decays := Decays.of(sample)):
        return None
    closest = max(np.abs(decays.pairs), key=lambda pair: float(decays.mean(pair)))
    # What is still coherent in the high band is taken to be direct sound.
    direct = decays.mean(closest, _HIGH_BAND_HZ)
    return float(decays.spacing_cm((closest - direct) / (1 - direct))) if direct < _REVERBERANT_COHERENCE else None
