"""How hard a block is fitted. A clip's user waits mostly for the job to start, and an hour's for the fit."""

import math
from dataclasses import dataclass

from dsp.separate.band import MOST_TAPS

# Nine tenths of speech's energy lies below this, so most of the work goes there. It is an edge of the lanes' groups.
CORE_HZ = 2050


@dataclass(frozen=True)
class Effort:
    taps: tuple[int, int, int] = (MOST_TAPS, 9, 6)
    """Of WPE: below `CORE_HZ`, from there to 4 kHz, and above."""
    rounds: int = 1
    """Of WPE, the model and the NMF in turn. A second one parts close neighbours more surely."""
    nmf: tuple[int, float] = (5, CORE_HZ)
    """Its own rounds, and the frequency that they reach."""
    refits_hz: tuple[float, ...] = (CORE_HZ,)
    """How far each further fit of WPE and the model reaches."""
    refits_upper_bands: bool = True
    polishes: bool = False
    """Whether the post-filter runs everywhere and starts the refits, or only where people overlap."""


CLIP = Effort(rounds=2, nmf=(24, math.inf), refits_hz=(math.inf, CORE_HZ), polishes=True)
SHORT = Effort()
LONG = Effort(taps=(9, 6, 4), nmf=(3, CORE_HZ), refits_hz=(), refits_upper_bands=False)
_CLIP_S, _SHORT_S = 40, 180


def effort_for(seconds: float) -> Effort:
    return CLIP if seconds <= _CLIP_S else SHORT if seconds <= _SHORT_S else LONG
