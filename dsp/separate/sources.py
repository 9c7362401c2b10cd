"""One block separated into sources, of which it is not yet known who or what they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from dsp.separate.band import HISTORY_FRAMES, Band
from dsp.separate.blocks import Block, spatial_stft
from dsp.separate.candidates import Hint, families, has_votes, propose
from dsp.separate.directions import apart_deg, cell_of, peak_deg, pointing
from dsp.separate.effort import CORE_HZ, Effort
from dsp.separate.evidence import weigh
from dsp.separate.kernels.lanes import WIDTH
from dsp.separate.microphones import Microphones
from dsp.separate.mono_wpe import dereverberate_voice
from dsp.separate.postfilter import corrected_powers, postfiltered
from dsp.separate.votes import MOMENT_FRAMES, Votes, cast_votes, doa_histogram, elevation_deg, tally
from dsp.separate.wiener import WienerFilter, frame_powers
from dsp.separation import Recording
from dsp.smoothing import moving_sum

# Bins are 12.5 Hz apart. The first four hold rumble and no speech.
_BAND_BINS = 320
_LOW_BINS = range(4, 4 + _BAND_BINS)
_START_ELEVATION_DEG = 10
# The noise starts strong, so that a talker gets only what points to them.
_NOISE_LEVEL = 2.5
_UNVOTED_LEVEL = 0.1
# The fit gives talkers some of the noise that lies in their direction.
_NOISE_EMPHASIS = 1.5
# How much of a talker is at first taken to be diffuse. Real microphones point less truly at high frequencies.
_LOW_DIFFUSE_SHARE, _UPPER_DIFFUSE_SHARE = 0.03, 0.3
_HANDOVER_BINS = 32
# A fan's random ups and downs stand about 8 dB above its floor, and speech 12 dB or more.
_STEADY_TO_SPEECH_DB = (9.5, 11.5)
# Outside a guide's turns a talker starts this weak, which the sound can still overrule.
_UNGUIDED_LEVEL = 1e-2
# Only a hint parts talkers who are closer than this. The post-filter knows no hints, and would share their speech out.
_CROWDED_DEG = 12


@dataclass(frozen=True, eq=False)
class Source:
    """What one block has from one direction. The azimuth is NaN straight below the array."""

    samples: np.ndarray
    """From the block's first sample on, not faded."""
    azimuth_deg: float
    elevation_deg: float | None
    votes: np.ndarray
    """The DOA histogram of the votes that it owns, shaped (frames, cells)."""
    power: np.ndarray
    """For each frame, its power below 4 kHz."""
    dominance: np.ndarray
    """The votes that it holds against each source of the block, shaped (sources, frames)."""
    echo_of: int | None
    """The stronger source of the block that it is most like, by `likeness`."""
    likeness: float
    hinted: int | None


class BlockFit:
    def __init__(self, recording: Recording, block: Block, effort: Effort) -> None:
        self._stft, self._effort = spatial_stft(recording.rate), effort
        start = self._stft.first_sample(block.first - HISTORY_FRAMES)
        samples = recording.signal.read(start, block.last * self._stft.hop)
        # The kernels' floors are absolute, and a quiet block of a loud recording must not sink under them.
        self._peak = float(max(samples.max(), -samples.min())) or 1.0
        samples /= self._peak
        self._microphones = Microphones.alive(recording.array, np.einsum("ct,ct->c", samples, samples))
        self._spectra = self._stft.whole_frames(samples[list(self._microphones.used)])
        self._low = self._band(_LOW_BINS, np.where(self._stft.hertz[_LOW_BINS] < CORE_HZ, *effort.taps[:2]))

    def survey(self) -> np.ndarray:
        """The tally of the block's votes, taken quickly from the sound as it is."""
        return tally(cast_votes(self._low), self._low.frames)

    def separate(self, hints: Sequence[Hint], usual_deg: Sequence[float], *, fewest: int = 0) -> list[Source]:
        low = self._low
        low.dereverberate_blindly()
        votes = cast_votes(low)
        counts = tally(votes, low.frames)
        histogram = counts.sum(axis=0)
        hints = [replace(hint, azimuth_deg=self._microphones.heard_as(hint.azimuth_deg)) for hint in hints]
        hints = [hint for hint in hints if hint.active is not None or has_votes(histogram, hint.azimuth_deg)]
        azimuths = propose(histogram, [hint.azimuth_deg for hint in hints], usual_deg, fewest=fewest)
        if not azimuths:
            return []
        self._fit(azimuths, _start_levels(counts, azimuths, hints))
        if not self._thin_out(votes, kept=len(hints), fewest=fewest):
            return []
        self._refine(crowded=any(apart_deg(*pair) < _CROWDED_DEG for pair in combinations(azimuths, 2)))
        return self._sources(votes, hints)

    def _fit(self, azimuths: Sequence[float], levels: np.ndarray) -> None:
        low = self._low
        low.start(pointing(azimuths, _START_ELEVATION_DEG), levels, diffuse_share=_LOW_DIFFUSE_SHARE)
        # The powers find who is active before the covariances may leave their directions, and frequencies are
        # tied together before each may go its own way, so that a source holds one talker at all of them.
        low.fit_levels(2, spatial=False, below_hz=CORE_HZ)
        low.fit_levels(2)
        low.fit_detail(1)
        low.fit_levels(1)
        low.fit_detail(2)

    def _thin_out(self, votes: Votes, *, kept: int, fewest: int) -> bool:
        """Merge and drop supposed talkers until they are distinct voices. Says whether any is left."""
        low = self._low
        while low.talker_count > max(kept, 1):
            found = families(weigh(low, votes, low.wiener().talkers()), kept=kept, fewest=fewest)
            if len(found) in (0, low.talker_count):
                return bool(found)
            low.regroup(found)
            low.fit_levels(1)
            low.fit_detail(1)
        return True

    def _refine(self, *, crowded: bool) -> None:
        """Fit WPE and the model in turn. Many more rounds would start to fit the speech itself."""
        low, effort = self._low, self._effort
        if low.talker_count == 1:
            low.shorten_wpe()
            low.fit_detail(3)
        else:
            for _ in range(effort.rounds):
                low.dereverberate()
                low.fit_detail(2)
                low.draw_to_nmf(*effort.nmf)
                low.fit_detail(1)
        if effort.polishes and not crowded:
            self._correct_powers()
        for below_hz in effort.refits_hz:
            low.dereverberate(below_hz=below_hz, steps=4)
            low.fit_detail(1, below_hz=below_hz)

    def _correct_powers(self) -> None:
        self._low.powers = corrected_powers(self._low.wiener())

    def _sources(self, votes: Votes, hints: Sequence[Hint]) -> list[Source]:
        low = self._low
        spectra = low.wiener().talkers()
        evidence = weigh(low, votes, spectra)
        powers = frame_powers(spectra)
        histograms = [doa_histogram(votes, low.frames, owned) for owned in evidence.owned]
        azimuths = [peak_deg(histogram.sum(axis=0)) for histogram in histograms]
        elevations = [elevation_deg(low, votes, *source) for source in zip(evidence.owned, azimuths, strict=True)]
        directions = pointing(azimuths, [_START_ELEVATION_DEG if one is None else one for one in elevations])
        sources = []
        for at, samples in enumerate(self._samples(directions)):
            stronger = np.flatnonzero(evidence.onsets > evidence.onsets[at])
            echo_of = int(stronger[evidence.likeness[at, stronger].argmax()]) if len(stronger) else None
            unsteady = float(np.interp(evidence.above_noise_db[at], _STEADY_TO_SPEECH_DB, (0, 1)))
            source = Source(
                samples,
                azimuths[at],
                elevations[at],
                votes=unsteady * histograms[at],
                power=unsteady * self._peak**2 * powers[at],
                dominance=unsteady * evidence.dominance[at],
                echo_of=echo_of,
                likeness=0.0 if echo_of is None else float(evidence.likeness[at, echo_of]),
                hinted=hints[at].talker if at < len(hints) else None,
            )
            sources.append(source)
        return sources

    def _samples(self, directions: np.ndarray) -> list[np.ndarray]:
        low, stft = self._low, self._stft
        spectra = np.zeros((len(directions), *self._spectra[0, HISTORY_FRAMES:].shape), np.complex64)
        self._separate_upper_bands(directions, spectra)
        low.powers[:, :, -1] *= _NOISE_EMPHASIS
        spectra[..., _LOW_BINS.start : _LOW_BINS.stop] = self._filtered(low.wiener(directions))
        if self._effort.polishes:
            spectra = stft.consistent(spectra)
        for voice in spectra:
            dereverberate_voice(voice[:, _LOW_BINS.start :])
        return list(self._peak * stft.synthesise(spectra.swapaxes(1, 2)))

    def _filtered(self, wiener: WienerFilter) -> np.ndarray:
        return postfiltered(wiener, everywhere=self._effort.polishes)

    def _separate_upper_bands(self, directions: np.ndarray, spectra: np.ndarray) -> None:
        """Each band starts from the talkers' directions and from who was loud in the band below."""
        below = self._low
        for first in range(_BAND_BINS, spectra.shape[2] - 1, _BAND_BINS):
            bins = range(first, first + _BAND_BINS)
            band = self._band(bins, np.full(len(bins), self._effort.taps[2]))
            band.dereverberate_blindly()
            levels = below.powers[-_HANDOVER_BINS // WIDTH :].mean(axis=(0, 3)).T
            band.start(directions, levels, diffuse_share=_UPPER_DIFFUSE_SHARE)
            band.fit_levels(2)
            band.fit_detail(1)
            if self._effort.refits_upper_bands:
                band.dereverberate(steps=1)
                band.fit_detail(1)
            band.fit_detail(1, spatial=False)
            spectra[..., bins.start : bins.stop] = band.wiener().talkers()
            below = band

    def _band(self, bins: range, taps: np.ndarray) -> Band:
        return Band(self._spectra, bins, self._stft.hertz[bins.start : bins.stop], self._microphones, taps)


def _start_levels(counts: np.ndarray, azimuths: Sequence[float], hints: Sequence[Hint]) -> np.ndarray:
    """Each talker starts strong around the times of their votes in the tally `counts`, and the noise evenly."""
    voted = moving_sum(moving_sum(counts[:, cell_of(azimuths)], MOMENT_FRAMES), MOMENT_FRAMES).T + 1e-9
    levels = _UNVOTED_LEVEL + np.sqrt(voted / voted.max(axis=1, keepdims=True))
    for level, hint in zip(levels, hints, strict=False):
        if hint.active is not None:
            level[~hint.active] = _UNGUIDED_LEVEL
    return np.vstack([levels, np.full(len(counts), _NOISE_LEVEL)])
