"""A first pass over the recording: who talks, from where and when."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from dsp.arrays import angle_between
from dsp.options import Options
from dsp.papers.primitives.blocks import Spectrogram
from dsp.papers.primitives.histograms import SLOT_S, Histograms, direction_histograms
from dsp.papers.primitives.peaks import SAME_TALKER_DEG, distinct_peaks, talker_azimuths
from dsp.progress import Progress
from dsp.separation import FoundTalker, Recording, Separation, Span
from dsp.smoothing import runs

# A slot is a talker's when this many votes, and this share of all its votes, point at the seat.
_SLOT_VOTES, _SLOT_SHARE = 5.0, 0.3
# Votes mark the starts of syllables. Marks closer than a breath form one segment, which outlasts them.
_PAUSE_S, _LEAD_S, _TRAIL_S = 1.0, 0.1, 0.2
_SEGMENT_VOTES = 40.0


@dataclass(frozen=True)
class Survey:
    """A talker is a position in `azimuths_deg` and `segments`, which is also its track's key."""

    spectrogram: Spectrogram
    histograms: Histograms
    azimuths_deg: np.ndarray
    segments: tuple[tuple[Span, ...], ...]
    peak_threshold: float

    def present(self, span: Span) -> dict[int, float]:
        """Who speaks in a block, and from which azimuth: the block's own peak where it has one, or else the seat.

        A segment counts as well as a peak, or a sentence would lose the word that runs over a block's edge.
        """
        seats = dict(enumerate(self.azimuths_deg.tolist()))
        if not seats or span == (0, self.histograms.seconds):
            return seats
        present = {talker: seat for talker, seat in seats.items() if _overlaps(self.segments[talker], span)}
        for peak in reversed(distinct_peaks(self.histograms.over(span), self.peak_threshold)):
            apart = angle_between(self.azimuths_deg, peak.azimuth_deg)
            if apart.min() <= SAME_TALKER_DEG:
                present[int(apart.argmin())] = peak.azimuth_deg
        return present

    def separation(self) -> Separation:
        seats = enumerate(self.azimuths_deg.tolist())
        return Separation(tuple(FoundTalker(talker, self.segments[talker], seat) for talker, seat in seats))


def survey(recording: Recording, options: Options, progress: Progress) -> Survey:
    """Find the talkers that `options` allow. Without speech there are none, whatever they ask for."""
    spectrogram = Spectrogram(recording, options.parameter("frame_samples"))
    histograms = direction_histograms(recording, cells=options.parameter("direction_cells"), progress=progress)
    fewest, most = options.talker_range
    threshold = options.parameter("peak_threshold")
    seats = talker_azimuths(histograms, fewest=fewest, most=most, threshold=threshold)
    if options.azimuths and len(seats):
        seats = np.array(options.azimuths)
    return Survey(spectrogram, histograms, seats, _speech_segments(histograms, seats), threshold)


def _overlaps(segments: tuple[Span, ...], span: Span) -> bool:
    first = bisect_right(segments, span.start, key=lambda segment: segment.end)
    return first < len(segments) and segments[first].start < span.end


def _speech_segments(histograms: Histograms, azimuths_deg: np.ndarray) -> tuple[tuple[Span, ...], ...]:
    """When each of the talkers at `azimuths_deg` speaks."""
    apart = angle_between(azimuths_deg[:, None], histograms.centres_deg)
    own_cells = (apart == apart.min(axis=0, initial=180)) & (apart <= SAME_TALKER_DEG)
    heard = own_cells.astype(np.float32) @ histograms.counts.T
    heard *= heard >= np.maximum(_SLOT_VOTES, _SLOT_SHARE * histograms.counts.sum(axis=1))
    return tuple(_segments(own, histograms.seconds) for own in heard)


def _segments(heard: np.ndarray, seconds: float) -> tuple[Span, ...]:
    stretches = runs(heard > 0, _PAUSE_S / SLOT_S - 1).tolist()
    votes = [heard[first:last].sum() for first, last in stretches]
    # A talker who is nearly drowned throughout still gets the best run.
    enough = min(_SEGMENT_VOTES, max(votes, default=0))
    return tuple(
        Span(max(first * SLOT_S - _LEAD_S, 0.0), min(last * SLOT_S + _TRAIL_S, seconds))
        for (first, last), own in zip(stretches, votes, strict=True)
        if own >= enough
    )
