"""Finding how much later one signal's sound comes in another, by whitened correlation (GCC-PHAT, Knapp and Carter)."""

import numpy as np

from dsp.progress import Progress, no_progress, part
from dsp.separation import BASE_RATE
from dsp.signals import Signal, step_powers

_STEP = BASE_RATE // 10
# The close search reaches a second between two recorders' starts, and the sound's way through the room on top.
_REACH = round(1.1 * BASE_RATE)
_PIECES, _PIECE_STEPS, _CLOSE_SIZE = 16, 20, 3 * 2**15
# The wide search slides a few long excerpts along everything, and keeps only the lowest quarter of the band for speed.
_EXCERPTS, _EXCERPT_STEPS, _WIDE_SIZE, _THINNING = 8, 80, 2**19, 4
_GUESSES = 3
# Whitening must not lift bands that hold nothing, such as those above a telephone reference's 4 kHz.
_WHITENING_FLOOR = 1e-4
# Unrelated speech peaks at about six times the correlation's root mean square.
_CLEAR_PEAK = 9
# A reflection can outdo the direct sound, so the first peak of half the height this shortly before it wins.
_REFLECTION_LAG = round(0.05 * BASE_RATE)


def find_delay(reference: Signal, mixture: Signal, *, progress: Progress = no_progress) -> int | None:
    """The delay in samples, wherever in `mixture` the reference is heard, or `None`. Both are mono at 16 kHz."""
    powers = step_powers(reference, _STEP, part(progress, 0, 0.5))
    if not powers.any():
        return None
    if (delay := _delay_near(0, reference, mixture, powers)) is not None:
        return delay
    guesses = _guesses(reference, mixture, powers, part(progress, 0.5, 1))
    delays = (_delay_near(guess, reference, mixture, powers) for guess in guesses)
    return next((delay for delay in delays if delay is not None), None)


def _delay_near(guess: int, reference: Signal, mixture: Signal, powers: np.ndarray) -> int | None:
    """By the reference's loudest pieces among those that the guess puts inside the mixture."""
    piece = _PIECE_STEPS * _STEP
    piece_powers = np.bincount(np.arange(len(powers)) // _PIECE_STEPS, powers)
    starts = np.argsort(-piece_powers) * piece
    starts = starts[(-piece < starts + guess) & (starts + guess < mixture.length)]
    cross = np.zeros(_CLOSE_SIZE // 2 + 1, complex)
    for start in starts[:_PIECES]:
        said = reference.read(start, start + piece)[0]
        heard = mixture.read(start + guess - _REACH, start + guess + piece + _REACH)[0]
        cross += _spectrum(said, _CLOSE_SIZE).conj() * _spectrum(heard, _CLOSE_SIZE)
    match = np.abs(np.fft.irfft(_whitened(cross))[: 2 * _REACH + 1])
    peak, clear = int(match.argmax()), _CLEAR_PEAK * np.sqrt(np.mean(match**2))
    if match[peak] <= clear:
        return None
    earliest = max(peak - _REFLECTION_LAG, 0)
    first = earliest + int(np.argmax(match[earliest:] >= max(match[peak] / 2, clear)))
    # That may be the flank of a peak.
    return guess + first + int(match[first : first + 8].argmax()) - _REACH


def _guesses(reference: Signal, mixture: Signal, powers: np.ndarray, progress: Progress) -> list[int]:
    """The delays at which excerpts of the reference match best, best first."""
    length, bins = _EXCERPT_STEPS * _STEP, _WIDE_SIZE // _THINNING // 2 + 1
    sums = np.convolve(powers, np.ones(_EXCERPT_STEPS))[_EXCERPT_STEPS - 1 :]
    shares = np.array_split(np.arange(len(sums)), min(_EXCERPTS, -(-len(sums) // _EXCERPT_STEPS)))
    starts = np.array([share[sums[share].argmax()] for share in shares]) * _STEP
    said = [_whitened(_spectrum(reference.read(start, start + length)[0], _WIDE_SIZE)[:bins]) for start in starts]
    excerpts, hop = np.conj(said).astype(np.complex64), _WIDE_SIZE - length
    found: list[tuple[float, int]] = []
    for first in range(-length, mixture.length, hop):
        heard = _whitened(_spectrum(mixture.read(first, first + _WIDE_SIZE)[0], _WIDE_SIZE)[:bins])
        match = np.abs(np.fft.irfft(excerpts * heard.astype(np.complex64))[:, : hop // _THINNING])
        delays = first + _THINNING * match.argmax(axis=1) - starts
        found += zip(match.max(axis=1).tolist(), delays.tolist(), strict=True)
        progress(max(first, 0) / max(mixture.length, 1))
    return [delay for _, delay in sorted(found, reverse=True)[:_GUESSES]]


def _whitened(spectra: np.ndarray) -> np.ndarray:
    """Nearly only the phases, of spectra along the last axis."""
    strength = np.abs(spectra)
    return spectra / (strength + _WHITENING_FLOOR * strength.mean(axis=-1, keepdims=True) + 1e-30)


def _spectrum(samples: np.ndarray, size: int) -> np.ndarray:
    """With faded ends: after whitening, two abrupt ends would match each other better than the speech does."""
    fade = np.hanning(_STEP)[: _STEP // 2]
    faded = samples.astype(float)
    faded[: len(fade)] *= fade
    faded[-len(fade) :] *= fade[::-1]
    return np.fft.rfft(faded, size)
