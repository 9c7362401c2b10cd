"""Scoring tracks against references: line up, pair, measure."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from dsp.delays import find_delay
from dsp.metrics.bss_eval import RATIO_LIMIT_DB, BssEval, bss_eval, si_sdr_db
from dsp.metrics.frames import Unscorable
from dsp.metrics.llr import llr
from dsp.metrics.pesq import pesq
from dsp.metrics.stoi import stoi
from dsp.names import quoted
from dsp.options.scoring import Metric
from dsp.progress import Progress, part
from dsp.result import Scores
from dsp.separation import BASE_RATE
from dsp.signals import Signal
from dsp.views import Shifted, resampled

FIELDS: dict[Metric, tuple[str, ...]] = {
    "sdr": ("sdr_db", "sdr_gain_db"),
    "sir": ("sir_db",),
    "sar": ("sar_db",),
    "si_sdr": ("si_sdr_db",),
    "stoi": ("stoi",),
    "pesq": ("pesq",),
    "llr": ("llr",),
}
PAIR_MEASURES: dict[str, Callable[..., float]] = {"si_sdr_db": si_sdr_db, "stoi": stoi, "pesq": pesq, "llr": llr}

# Delays left as they are, so that scores equal those of other tools: the sound's way through the room, up to 16 ms,
# and the few samples by which one microphone can be ahead of an array's centre.
UNSHIFTED_DELAYS = range(-4, round(0.016 * BASE_RATE))
# BSS Eval's filter can only delay. A reference that was moved keeps this lead for it, so that it loses no onset.
FILTER_LEAD = round(0.001 * BASE_RATE)


@dataclass(frozen=True)
class _Reference:
    name: str
    shift: int
    aligned: Signal
    leading: Signal


def add_reference_scores(
    scores: Sequence[Scores],
    tracks: Sequence[Signal],
    mixture: Signal,
    references: Mapping[str, Signal],
    *,
    rate: int,
    reference_rate: int,
    metrics: Collection[Metric],
    progress: Progress,
) -> None:
    """Fill in each track's `scores`. Everything is measured at 16 kHz, so that `rate` does not move the figures."""
    fields = [field for metric in metrics for field in FIELDS[metric]]

    def in_band(signal: Signal) -> Signal:
        # What lies above a reference's band would otherwise count as distortion.
        lowest = min(reference_rate, BASE_RATE)
        return resampled(resampled(signal, rate, lowest), lowest, BASE_RATE)

    *tracks, mixture = map(in_band, (*tracks, mixture))
    count = len(references) + 1 + len(tracks) * len(fields)
    steps = (part(progress, step / count, (step + 1) / count) for step in range(count))
    delays = {name: find_delay(in_band(signal), mixture, progress=next(steps)) for name, signal in references.items()}
    lined_up = [
        _lined_up(name, in_band(references[name]), delay, mixture.length)
        for name, delay in delays.items()
        if delay is not None
    ]
    unheard = ", ".join(quoted(name) for name, delay in delays.items() if delay is None)
    if not lined_up:
        for score in scores:
            score.reasons |= dict.fromkeys(fields, f"no reference is heard in the recording: {unheard}")
        return
    table = bss_eval([one.leading for one in lined_up], [*tracks, mixture], progress=next(steps))
    related = table.sdr_db[:, :-1] > -RATIO_LIMIT_DB
    rows, columns = linear_sum_assignment(table.sdr_db[:, :-1], maximize=True)
    pairs = {column: row for row, column in zip(rows, columns, strict=True) if related[row, column]}
    for column, (score, track) in enumerate(zip(scores, tracks, strict=True)):
        if column not in pairs:
            reason = (
                "every reference that is heard matches another track better"
                if related[:, column].any()
                else "the track is silent whenever a reference has sound"
            )
            score.reasons |= dict.fromkeys(
                fields, f"{reason}; not heard in the recording: {unheard}" if unheard else reason
            )
            continue
        reference = lined_up[pairs[column]]
        score.reference, score.reference_shift_s = reference.name, reference.shift / BASE_RATE
        for field in fields:
            step = next(steps)
            try:
                if field in PAIR_MEASURES:
                    value = PAIR_MEASURES[field](reference.aligned, track, progress=step)
                else:
                    value = _from_table(table, field, pairs[column], column)
                if not np.isfinite(value):
                    raise Unscorable("the metric is not defined for these signals")
                setattr(score, field, round(value, 3))
            except Unscorable as error:
                score.reasons[field] = str(error)


def _lined_up(name: str, signal: Signal, delay: int, length: int) -> _Reference:
    shift, lead = (0, 0) if delay in UNSHIFTED_DELAYS else (delay, FILTER_LEAD)
    return _Reference(name, shift, Shifted(signal, shift, length), Shifted(signal, shift - lead, length))


def _from_table(table: BssEval, field: str, row: int, column: int) -> float:
    """The table's last column is the mixture."""
    if field == "sdr_gain_db":
        return float(table.sdr_db[row, column] - table.sdr_db[row, -1])
    if field == "sir_db" and np.count_nonzero(table.sdr_db[:, -1] > -RATIO_LIMIT_DB) < 2:
        raise Unscorable("SIR needs the reference of a second talker")
    return float(getattr(table, field)[row, column])
