"""The sound model of one frequency band in one block, and the steps that fit it."""

from collections.abc import Sequence

import numpy as np

from dsp.separate.kernels import gathering
from dsp.separate.kernels.gaussian import step_levels, step_powers, sweep
from dsp.separate.kernels.hermitian import packed, unpacked
from dsp.separate.kernels.lanes import WIDTH, aligned, as_channels, by_bin, by_group, to_lanes, unset
from dsp.separate.kernels.wpe import DELAY_FRAMES, dereverberate
from dsp.separate.microphones import Microphones
from dsp.separate.nmf import drawn_to_nmf
from dsp.separate.wiener import WienerFilter

MOST_TAPS = 13
HISTORY_FRAMES = DELAY_FRAMES + MOST_TAPS - 1
# With fewer frames for each unknown, the prediction starts to fit the speech itself.
_FRAMES_PER_UNKNOWN = 9
# More microphones need fewer taps.
_MOST_UNKNOWNS = 52
# Whitening lifts no direction by more than 50 dB, and no frequency that is 120 dB under full scale.
_WHITENING_RANGE = 1e-5
_SILENCE = 1e-12
# What each channel has of its own: of the noise, and of a talker, since no two microphones agree in phase.
_SENSOR_NOISE, _MISMATCH = 2e-3, 2e-3
_QUIETEST_WEIGHTED = 1e-2
# Before there is a model to weigh by, more taps only fit the speech.
_BLIND_TAPS = 5
# Talkers share one prediction filter. Its weights are evened out, or one talker's pauses would decide it for all.
_SHARED_NOISE_GAIN, _SHARED_EVENING = 4.5, 0.18
# A beam is taken only in part, as microphones differ from their ideal, and less where it lets other voices in.
_BEAM_SHARE, _LONE_BEAM_SHARE, _BEAM_LOADING = 0.7, 0.9, 0.01
# One voice's reverberation takes few taps to predict, and more only fit the speech.
_LONE_TAPS = 9


class Band:
    """Its sources are the talkers and then the noise. Every frequency is whitened, which makes float32 enough."""

    def __init__(self, spectra: np.ndarray, bins: range, hertz: np.ndarray, microphones: Microphones, taps: np.ndarray):
        """`spectra` (channels, frames, bins) start with `HISTORY_FRAMES`. `hertz` and `taps` are for `bins`."""
        self.bins, self.hertz, self.microphones = bins, hertz, microphones
        self.channels = as_channels(len(spectra))
        self.frames = spectra.shape[1] - HISTORY_FRAMES
        heard, covariance = gathering.gather(spectra, bins.start, len(bins) // WIDTH, self.channels)
        values, vectors = np.linalg.eigh(unpacked(covariance))
        spreads = np.sqrt(np.maximum(values, _WHITENING_RANGE * values[:, -1:] + _SILENCE))[:, None]
        whitening, colouring = (vectors / spreads).conj().swapaxes(1, 2), vectors * spreads
        self._heard = gathering.mixed(to_lanes(whitening), heard, self.channels)
        # From here on these lead from and to the channels of perfectly matched microphones.
        gains = microphones.gains(np.square(np.abs(colouring)).sum(axis=2))
        self._whitening, self.colouring = whitening * gains[:, None], colouring / gains[..., None]
        self.sound = aligned(self._heard[:, HISTORY_FRAMES:])
        affordable = max(min(self.frames // _FRAMES_PER_UNKNOWN, _MOST_UNKNOWNS) // len(self.channels), 2)
        self._taps = np.minimum(taps[::WIDTH], affordable)

    @property
    def talker_count(self) -> int:
        return self.powers.shape[2] - 1

    def dereverberate_blindly(self) -> None:
        powers = gathering.power(self.sound, self.channels)[None] + np.float32(_QUIETEST_WEIGHTED)
        white = packed(np.broadcast_to(np.eye(len(self.channels)), (len(self.bins), 1, *self.colouring.shape[1:])))
        taps = np.minimum(self._taps, _BLIND_TAPS)
        dereverberate(self._heard, self.sound, white, by_group(powers), taps, 1, self.channels)

    def dereverberate(self, *, below_hz: float = np.inf, steps: int = 2) -> None:
        groups = self._groups(below_hz)
        heard, sound, powers = self._heard[:groups], self.sound[:groups], self.powers[:groups]
        if self.talker_count > 1:
            scales = powers.mean(axis=1, keepdims=True) ** _SHARED_EVENING
            scales[:, :, -1] *= _SHARED_NOISE_GAIN
            powers = np.power(powers, 1 - _SHARED_EVENING, out=unset(powers.shape))
            powers *= scales
        dereverberate(heard, sound, self._covariances, powers, self._taps, steps, self.channels)

    def shorten_wpe(self) -> None:
        """Dereverberate afresh, with the taps that one talker needs."""
        self._taps = np.minimum(self._taps, _LONE_TAPS)
        self.sound[:] = self._heard[:, HISTORY_FRAMES:]
        self.dereverberate(steps=5)

    def start(self, directions: np.ndarray, levels: np.ndarray, *, diffuse_share: float) -> None:
        """Begin with a talker in each direction (count, 3), and noise. `levels` are (count + 1, frames), about 1."""
        back = self._whitening.conj().swapaxes(1, 2)
        diffuse = (self._whitening @ self.microphones.diffuse(self.hertz) @ back)[:, None]
        unrelated = (self._whitening @ back)[:, None]
        direct = self._whitening[:, None] @ self.microphones.plane_waves(self.hertz, directions) @ back[:, None]
        talkers = direct + diffuse_share * diffuse + _MISMATCH * unrelated
        covariances = np.concatenate([talkers, diffuse + _SENSOR_NOISE * unrelated], axis=1)
        self._covariances = packed(covariances / np.einsum("fnii->fn", covariances).real[..., None, None])
        levels = levels * len(self.channels) / len(levels)
        self.powers = unset((len(self.sound), self.frames, len(levels), WIDTH))
        self.powers[:] = np.repeat(levels.T.astype(np.float32)[..., None], WIDTH, axis=2)

    def fit_levels(self, rounds: int, *, below_hz: float = np.inf, spatial: bool = True) -> None:
        """Rounds in which a source rises and falls as a whole, which ties its frequencies to one talker."""
        for _ in range(rounds):
            step_levels(self.powers, self._sweep(below_hz, spatial))

    def fit_detail(self, rounds: int, *, below_hz: float = np.inf, spatial: bool = True) -> None:
        """Rounds in which every bin has its own powers."""
        for _ in range(rounds):
            step_powers(self.powers, self._sweep(below_hz, spatial))

    def draw_to_nmf(self, rounds: int, below_hz: float) -> None:
        powers = self.powers[: self._groups(below_hz)]
        powers[:] = by_group(drawn_to_nmf(by_bin(powers), rounds))

    def regroup(self, families: Sequence[Sequence[int]]) -> None:
        """Make one talker of each family of talkers. Those in no family join the noise."""
        left_out = sorted(set(range(self.talker_count + 1)).difference(*families))
        members = [list(family) for family in (*families, left_out)]
        weights = self.powers.mean(axis=1)[:, :, None, None]
        weighted = self._covariances * weights
        self._covariances = aligned(
            np.stack([weighted[:, some].sum(1) / weights[:, some].sum(1) for some in members], 1)
        )
        powers = aligned(self.powers.take([some[0] for some in members], axis=2))
        for source, some in enumerate(members):
            for other in some[1:]:
                powers[:, :, source] += self.powers[:, :, other]
        self.powers = powers

    def covariances(self) -> np.ndarray:
        """Each source's whitened covariance, shaped (bins, sources, channels, channels)."""
        return unpacked(self._covariances)

    def wiener(self, directions: np.ndarray | None = None) -> WienerFilter:
        """The filter that gives each talker as the first channel hears them.

        With `directions`, that channel is blended with a beam towards each, which passes their direct
        sound unchanged and less of their early reflections.
        """
        pickups = np.tile(self.colouring[:, None, 0], (1, self.talker_count, 1))
        if directions is not None:
            steering = self.microphones.steering(self.hertz, directions).transpose(1, 2, 0)
            diffuse = self.microphones.diffuse(self.hertz) + _BEAM_LOADING * np.eye(len(self.channels))
            beams = np.linalg.solve(diffuse, steering).conj()
            beams /= np.sum(beams * steering, axis=1, keepdims=True)
            share = _LONE_BEAM_SHARE if len(directions) == 1 else _BEAM_SHARE
            pickups += share * (beams.swapaxes(1, 2) @ self.colouring - pickups)
        rows = to_lanes(np.einsum("fni,fnij->fnj", pickups, self.covariances()[:, :-1]))
        heard = self._heard[:, HISTORY_FRAMES:]
        return WienerFilter(self.sound, heard, self.powers, self._covariances, rows, self.colouring[:, 0])

    def _sweep(self, below_hz: float, spatial: bool) -> np.ndarray:
        sound = self.sound[: self._groups(below_hz)]
        swept = unset((len(sound), *self.powers.shape[1:3], 2, WIDTH))
        sweep(sound, self._covariances, self.powers, swept, spatial, self.channels)
        return swept

    def _groups(self, below_hz: float) -> int:
        return int(np.count_nonzero(self.hertz[::WIDTH] < below_hz))
