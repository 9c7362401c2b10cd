"""How often the speech detector calls a second of sound speech, for each folder of recordings that it has not seen.

python -m scripts.speech_detector.score FOLDER...
"""

import sys
from pathlib import Path

import numpy as np

from dsp.describe.speech_detector import mel_power, speech_log_odds
from dsp.separation import BASE_RATE
from scripts.speech_detector.corpus import decoded


def seconds_log_odds(samples: np.ndarray) -> np.ndarray:
    """The mean over each second that is within 15 dB of the loudest, weighted by amplitude."""
    odds, amplitudes = speech_log_odds([samples], BASE_RATE)[0], np.sqrt(mel_power(samples).sum(axis=1))
    starts = np.arange(0, len(odds), 50)
    weights = np.add.reduceat(amplitudes, starts)
    return (np.add.reduceat(odds * amplitudes, starts) / (weights + 1e-30))[weights > 0.18 * weights.max()]


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        odds = np.concatenate([seconds_log_odds(decoded(path)) for path in sorted(folder.rglob("*.flac"))])
        print(f"{folder.name:16s}{len(odds):6d} s, {np.mean(odds > 0):6.1%} speech, median odds {np.median(odds):.1f}")
