"""Telling layouts apart by their sound.

In AmbiX, Y² + Z² + X² equals W² for any sound from any direction, the channels of a direct sound are in phase or in
antiphase, and people are more beside a microphone than above it. Each reading of the channels gets a cost for how far
it departs from that, on the scale of a negative log-likelihood. Spaced microphones are different in kind: alike at low
frequencies and ever less so above. The thresholds were set on simulated and measured rooms; docs/recordings.md has the
outcome.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dsp.read.ambisonics import B_FORMATS, own_order, stood_upright, to_ambix
from dsp.read.sample import SoundSample, coherence

SPACED = "spaced"
"""Omnidirectional microphones a little apart."""
UNRELATED = "unrelated"
"""Channels that are no small array of any kind."""
MIXED_UP = "mixed-up"
"""FuMa's order at AmbiX's levels. It is no convention, but editors export it."""

# By how much the best reading must beat a rival to be used, to be used without a warning, and to contradict it.
_DECISIVE_LEAD, _CERTAIN_LEAD, _CONTRADICTING_LEAD = 2.0, 3.0, 5.5
# A reading's own cost: up to the first it fits well, up to the second it may be used, and past the third it is out.
_GOOD_COST, _USABLE_COST, _HOPELESS_COST = 2.5, 5.0, 9.0
_FEWEST_ONSETS, _MOST_CELLS = 30, 2500
_LEVEL_SPREAD_DB = 0.5
# How far the level may fall at no cost: real capsules are wider than cardioids, and three channels miss what is above.
_CAPSULE_SLACK_DB, _HORIZONTAL_SLACK_DB = 6.0, 2.0
# Any elevation around a table is free, or a lone talker's would decide between two orders that both fit.
_SEATED_DEG, _ELEVATION_SPREAD_DEG = 20.0, 7.0
# High, so that one talker among several is enough to show that an axis is not the vertical.
_ELEVATION_QUANTILE = 0.8
_COST_OF_RARITY = {"n3d": 1.0, MIXED_UP: 1.0}
_COST_OF_HORIZONTAL_N3D, _COST_BESIDE_CAPSULES = 4.0, 3.0
# Directness is 1 for a single plane wave, and about 0.2 between unrelated channels.
_COINCIDENT_DIRECTNESS, _ANECHOIC_DIRECTNESS = 0.6, 0.8
_LOW_BAND_HZ, _HIGH_BAND_HZ = 400, 1500
_SPACED_COHERENCE, _LEAST_DIFFERENCE = 0.5, 0.003
# How many times less alike the channels are in the high band: from the first it may be spacing, from the second it is.
_SPACED_GROWTH, _SURELY_SPACED_GROWTH = 2.5, 10.0
# By the number of channels: how alike each two must be in the low band, and how much of their high band must be a
# quarter of a turn out of phase. Spacing makes that a half. Among four, A-format's capsules are a little apart too.
_SPACED_PAIR, _SPACED_THREE, _SPACED_FOUR = (0.9, 0.42), (0.4, 0.3), (0.3, 0.42)


@dataclass(frozen=True)
class Verdict:
    """The cost of each layout that the sound allows at all. With too little speech to judge, there are none."""

    costs: Mapping[str, float]

    @property
    def candidates(self) -> list[str]:
        """The layouts that fit about as well as the best, best first."""
        return self._rivals(_DECISIVE_LEAD)

    @property
    def decided(self) -> str | None:
        """The one layout that fits, if there is no other about as good."""
        candidates = self.candidates
        return candidates[0] if len(candidates) == 1 and self.costs[candidates[0]] < _USABLE_COST else None

    @property
    def runners_up(self) -> list[str]:
        """Other layouts that are less likely, but not out of the question."""
        return self._rivals(_CERTAIN_LEAD)[1:]

    def contradicts(self, layout: str) -> bool:
        return bool(self.costs) and layout not in self._within(_CONTRADICTING_LEAD)

    def _rivals(self, lead: float) -> list[str]:
        """`MIXED_UP` loses any tie, as it is no convention. It differs from AmbiX only in the directions it gives."""
        close = self._within(lead)
        beaten = (MIXED_UP, "ambix") if close[:1] == [MIXED_UP] else (MIXED_UP,)
        return close[:1] + [layout for layout in close[1:] if layout not in beaten]

    def _within(self, lead: float) -> list[str]:
        ranked = sorted(self.costs, key=self.costs.__getitem__)
        return [name for name in ranked if self.costs[name] < self.costs[ranked[0]] + lead]


def readings(channels: int, orientation: str, roles: tuple[str, ...] | None = None) -> dict[str, np.ndarray]:
    """The matrices to AmbiX that 3 or 4 channels might need. `roles` fixes their order."""
    matrices = {}
    if not roles or "W" in roles:
        matrices = {layout: to_ambix(layout, roles or own_order(layout, channels)) for layout in B_FORMATS}
    if channels == 4 and "W" not in (roles or ()):
        matrices["a-format"] = to_ambix("a-format", roles or own_order("a-format", 4))
    if channels == 4 and not roles:
        matrices[MIXED_UP] = to_ambix("ambix", own_order("fuma", 4))
    return {layout: stood_upright(matrix, orientation) for layout, matrix in matrices.items()}


def judge(sample: SoundSample, matrices: Mapping[str, np.ndarray]) -> Verdict:
    """How well the sound fits each of `matrices`, spaced microphones, or nothing."""
    telling = sample.onsets & (sample.band_hertz > _LOW_BAND_HZ)
    if np.count_nonzero(telling) < _FEWEST_ONSETS:
        return Verdict({})
    if sounds_spaced(sample):
        return Verdict({SPACED: 0})
    growth, signs = _growth_of_differences(sample)
    # Only in the high band do microphones a few centimetres apart fall out of phase.
    high = telling & (sample.band_hertz > _HIGH_BAND_HZ)
    if growth > _SPACED_GROWTH and np.count_nonzero(high) >= _FEWEST_ONSETS:
        telling = high
    onsets, lively = (_thinned(sample.cells(chosen)) for chosen in (telling, sample.lively))
    fields = {layout: _Field.of(matrix, onsets, lively) for layout, matrix in matrices.items()}
    coincident = {layout: field for layout, field in fields.items() if field.directness > _COINCIDENT_DIRECTNESS}
    costs = {layout: field.cost(layout, horizontal=sample.channels == 3) for layout, field in coincident.items()}
    if min(costs.values(), default=0) > _HOPELESS_COST:
        costs = {}
    # One talker in the open can make capsules look like B-format, but reverberation in B-format rarely looks like them.
    if costs.get("a-format", np.inf) < _GOOD_COST and fields["a-format"].least_directness < _ANECHOIC_DIRECTNESS:
        costs = {layout: cost + _COST_BESIDE_CAPSULES * (layout != "a-format") for layout, cost in costs.items()}
    if growth > _SPACED_GROWTH and signs.min() > 0:
        costs[SPACED] = min(costs.values(), default=0)
    return Verdict(costs or ({} if coincident else {UNRELATED: 0}))


@dataclass(frozen=True)
class _Field:
    """The sound as one reading would have it. Levels are those of Y, Z and X together over W."""

    direct_level_db: float
    diffuse_level_db: float
    elevation_deg: float
    directness: float
    least_directness: float

    @classmethod
    def of(cls, matrix: np.ndarray, onsets: np.ndarray, lively: np.ndarray) -> "_Field":
        level_db, directness, intensity = _cell_measures(np.tensordot(matrix, onsets, 1))
        direct = directness >= np.median(directness)
        sines = np.sqrt(intensity[1, direct] / intensity[:, direct].sum(axis=0))
        elevation_deg = np.degrees(np.arcsin(np.quantile(sines, _ELEVATION_QUANTILE)))
        any_level_db, any_directness, _ = _cell_measures(np.tensordot(matrix, lively, 1))
        least = np.quantile(any_directness, 0.25)
        diffuse_level_db = np.median(any_level_db[any_directness <= least])
        return cls(np.median(level_db[direct]), diffuse_level_db, elevation_deg, np.quantile(directness, 0.75), least)

    def cost(self, layout: str, *, horizontal: bool) -> float:
        level_db = (2 * self.direct_level_db + self.diffuse_level_db) / 3
        slack_db = _HORIZONTAL_SLACK_DB * horizontal
        if layout == "a-format":
            level_db, slack_db = max(level_db, self.diffuse_level_db - 1), _CAPSULE_SLACK_DB
        above, below = max(level_db, 0) / _LEVEL_SPREAD_DB, max(-level_db - slack_db, 0) / _LEVEL_SPREAD_DB
        # Reflections that cancel along one axis can lower the level a lot, so that side has a long tail.
        cost = above**2 / 2 + np.hypot(1, below) - 1 + _COST_OF_RARITY.get(layout, 0)
        cost += max(self.elevation_deg - _SEATED_DEG, 0) / _ELEVATION_SPREAD_DEG
        return float(cost + _COST_OF_HORIZONTAL_N3D * (horizontal and layout == "n3d"))


def _cell_measures(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Level in dB, directness, and the squared active intensity along Y, Z and X, for cells of AmbiX."""
    power = np.square(np.abs(cells)).sum(axis=-1) + 1e-9
    intensity = np.square((cells[0].conj() * cells[1:]).real.sum(axis=-1)) + 1e-30
    directional = power[1:].sum(axis=0)
    return 10 * np.log10(directional / power[0]), intensity.sum(axis=0) / (power[0] * directional), intensity


def directness(sample: SoundSample) -> float:
    """How much the sounds that begin are like plane waves, from 0 to 1, if the first channel is W."""
    cells = sample.cells(sample.onsets & (sample.band_hertz > _LOW_BAND_HZ))
    return float(_cell_measures(cells)[1].mean()) if cells.size else 0


def sounds_spaced(sample: SoundSample) -> bool:
    """Whether some of the channels surely are omnis a little apart, whatever the others hold."""
    if sample.channels < 2 or np.count_nonzero(sample.onsets & (sample.band_hertz > _LOW_BAND_HZ)) < _FEWEST_ONSETS:
        return False
    if _growth_of_differences(sample)[0] > _SURELY_SPACED_GROWTH:
        return True
    cells = sample.cells(sample.onsets & (sample.band_hertz > _HIGH_BAND_HZ))
    if cells.shape[1] < _FEWEST_ONSETS:
        return False
    cross = np.einsum("icb,jcb->ijc", cells, cells.conj())
    quadrature = np.square(cross.imag).sum(axis=-1) / (np.square(np.abs(cross)).sum(axis=-1) + 1e-20)
    low = np.abs(coherence(sample.covariance(sample.lively, high_hz=_LOW_BAND_HZ)).real)
    pairs = np.triu_indices(sample.channels, 1)
    low, quadrature = low[pairs], quadrature[pairs]
    one_pair = (low > _SPACED_PAIR[0]) & (quadrature > _SPACED_PAIR[1])
    alike, turned = {2: _SPACED_PAIR, 3: _SPACED_THREE}.get(sample.channels, _SPACED_FOUR)
    return bool(one_pair.any() or (low.min() > alike and quadrature.mean() > turned))


def polarities(sample: SoundSample) -> np.ndarray:
    """1 for each channel, or -1 for a spaced microphone that is surely wired against the first."""
    growth, signs = _growth_of_differences(sample)
    return signs if growth > _SURELY_SPACED_GROWTH else np.ones(sample.channels)


def _growth_of_differences(sample: SoundSample) -> tuple[float, np.ndarray]:
    """How many times more the channels differ in the high band than in the low, once each has the sign returned.

    The growth is 0 unless they are alike in the low band.
    """
    low = coherence(sample.covariance(sample.lively, high_hz=_LOW_BAND_HZ)).real
    # Only the strongest cells: hiss also makes channels differ more up there.
    strong = sample.lively & (sample.band_hertz > _HIGH_BAND_HZ)
    strong &= sample.power >= np.quantile(sample.power[strong], 0.75) if strong.any() else False
    high = coherence(sample.covariance(strong)).real
    signs = np.where(low[0] < 0, -1.0, 1.0)
    low, high = ((matrix * np.outer(signs, signs))[np.triu_indices(sample.channels, 1)] for matrix in (low, high))
    alike = strong.any() and low.min() > _SPACED_COHERENCE
    return alike * (1 - high.mean()) / (1 - low.mean() + _LEAST_DIFFERENCE), signs


def _thinned(cells: np.ndarray) -> np.ndarray:
    return cells[:, :: -(-cells.shape[1] // _MOST_CELLS)]
