"""Scores of separated tracks. `score_tracks` is what a job runs; each metric is also a function of its own module."""

from collections.abc import Mapping, Sequence

from dsp.metrics.blind import blind_scores
from dsp.options.scoring import ScoringOptions
from dsp.progress import Progress
from dsp.result import Scores
from dsp.separation import BASE_RATE, Span
from dsp.signals import Signal


def score_tracks(
    tracks: Sequence[Signal],
    mixture: Signal,
    references: Mapping[str, Signal],
    *,
    rate: int,
    segments: Sequence[Sequence[Span]],
    options: ScoringOptions,
    progress: Progress,
    reference_rate: int = BASE_RATE,
) -> list[Scores]:
    """One `Scores` for each track. All signals are mono and at `rate`; `references` may be empty.

    `reference_rate` is the lowest rate that a reference was recorded at.
    """
    scores = blind_scores(tracks, mixture, rate=rate, segments=segments)
    if references and tracks:
        # Imported here because it loads scipy.optimize, and most jobs have no references.
        from dsp.metrics.referenced import add_reference_scores

        add_reference_scores(
            scores,
            tracks,
            mixture,
            references,
            rate=rate,
            reference_rate=reference_rate,
            metrics=options.metrics,
            progress=progress,
        )
    progress(1.0)
    return scores
