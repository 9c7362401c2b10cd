"""Whether sound is one person's speech. The voice model gives anything an embedding, and never says."""

from typing import NamedTuple, Self

import numpy as np

from dsp.describe.speech_detector import mel_power, speech_log_odds
from dsp.describe.voice import VoiceModel
from dsp.separation import BASE_RATE

# `python -m benchmarks.voice_samples --fit` finds these three.
_LEAST_LOG_ODDS, _LEAST_CHANGE_DB, LEAST_ONENESS = 0.6, 1.6, 0.4

# A voiceprint gains nothing from more.
LONGEST_SPEECH_S = 30.0
# The detector's frames. Those this far below the loud ones are pauses, and the rest are judged a second at a time.
_FRAME_SAMPLES, _PAUSE_DB, _JUDGED_FRAMES = BASE_RATE // 50, 30, 50
# From the first frame that shares no samples to 1.5 s: further off, a sample may just have been looped.
_LAGS = range(3, 75)
_SPECTRUM_FLOOR = 1e-4
# Pieces are short enough to fall within a turn, and a voice has to fill two of them and this share to count.
_PIECE_S, _FEWEST_PIECES, _LEAST_SHARE = 1.5, 2, 0.2


class Sound(NamedTuple):
    """What the detector takes for speech in some sound, and the evidence that it is."""

    samples: np.ndarray
    log_odds: float
    change_db: float
    """How far the usual frame's spectrum is from all those around it. Tones and tunes can fool the detector."""

    @classmethod
    def of(cls, samples: np.ndarray) -> Self:
        frames = samples[: len(samples) // _FRAME_SAMPLES * _FRAME_SAMPLES].reshape(-1, _FRAME_SAMPLES)
        power = frames.var(axis=1, dtype=float)
        if not power.any():
            return cls(samples[:0], 0, 0)
        loud = np.flatnonzero(power > np.quantile(power[power > 0], 0.95) * 10 ** (-_PAUSE_DB / 10))
        levelled = (samples / np.abs(samples).max()).astype(np.float32)
        odds = speech_log_odds([levelled], BASE_RATE)[0][loud]
        spoken = np.convolve(odds, np.ones(_JUDGED_FRAMES))[_JUDGED_FRAMES // 2 :][: len(odds)] > 0
        kept = loud[spoken][: round(LONGEST_SPEECH_S * BASE_RATE / _FRAME_SAMPLES)]
        if len(kept) < 2 * _LAGS.start:
            return cls(samples[:0], 0, 0)
        return cls(frames[kept].ravel(), float(odds[spoken].mean()), _change_db(mel_power(levelled)[kept]))

    @property
    def speech(self) -> np.ndarray:
        """Without pauses and other sounds. It may be empty."""
        convincing = self.log_odds >= _LEAST_LOG_ODDS and self.change_db >= _LEAST_CHANGE_DB
        return self.samples if convincing else self.samples[:0]


def _change_db(power: np.ndarray) -> float:
    shapes = 10 * np.log10(power / (power.sum(axis=1, keepdims=True) + 1e-30) + _SPECTRUM_FLOOR)
    nearest = np.full(len(shapes), np.inf)
    for lag in _LAGS:
        distances = (shapes[lag:] - shapes[:-lag]).std(axis=1)
        for either in (nearest[lag:], nearest[:-lag]):
            np.minimum(either, distances, out=either)
    return float(np.median(nearest))


def oneness(model: VoiceModel, speech: np.ndarray) -> float:
    """How like its clearer voice the rest of `speech` is, when its pieces are sorted into the two least alike groups.

    It is low where people take turns, and also where they talk at once. Speech that is too short to tell gets 1.
    """
    if (count := int(len(speech) / BASE_RATE / _PIECE_S)) < 2 * _FEWEST_PIECES:
        return 1.0
    pieces = np.array([model.embed(piece) for piece in np.array_split(speech, count)])
    pieces = pieces[np.argsort(np.linalg.svd(pieces - pieces.mean(axis=0), full_matrices=False).U[:, 0])]
    fewest = max(_FEWEST_PIECES, round(_LEAST_SHARE * count))
    return min(_likeness(pieces[:at], pieces[at:]) for at in range(fewest, count - fewest + 1))


def _likeness(some: np.ndarray, others: np.ndarray) -> float:
    """Two pieces of one voice are as alike as the square of each one's likeness to that voice."""
    within = max((group @ group.T)[np.triu_indices(len(group), 1)].mean() for group in (some, others))
    return float((some @ others.T).mean() / np.sqrt(max(within, 1e-3)))
