"""Short-time objective intelligibility (Taal, Hendriks, Heusdens and Jensen, 2011), a block at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from dsp.metrics.frames import Unscorable, hann, speech_frames
from dsp.progress import Progress, no_progress
from dsp.separation import BASE_RATE
from dsp.signals import Signal
from dsp.views import resampled

# All fixed by the paper.
RATE = 10_000
FRAME, HOP, FFT_SIZE = 256, 128, 512
BAND_EDGES = np.rint(150 * 2 ** ((np.arange(16) - 0.5) / 3) * FFT_SIZE / RATE).astype(int)
SEGMENT_FRAMES = 30
CLIP_GAIN = 1 + 10 ** (15 / 20)


def stoi(reference: Signal, track: Signal, *, progress: Progress = no_progress) -> float:
    """STOI of aligned signals at 16 kHz."""
    reference, track = (resampled(one, BASE_RATE, RATE) for one in (reference, track))
    speech = _joined(speech_frames(reference, track, FRAME, HOP, progress))
    envelopes = map(_envelopes, _windows(speech, FRAME, HOP))
    total, count = 0.0, 0
    for clean, heard in _windows(envelopes, SEGMENT_FRAMES, 1):
        heard = np.minimum(_unit(heard) * _norm(clean), CLIP_GAIN * clean)
        clean, heard = (_unit(one - one.mean(axis=-1, keepdims=True)) for one in (clean, heard))
        total += float(np.vdot(clean, heard))
        count += clean.size // SEGMENT_FRAMES
    if not count:
        raise Unscorable("STOI needs at least 0.4 s of speech in the reference")
    return total / count


def _joined(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Half-overlapping frames (2, frames, FRAME) added up into samples (2, samples), closing the pauses."""
    tail = np.zeros((2, 1, HOP))
    for frames in blocks:
        tails = np.concatenate([tail, frames[..., HOP:]], axis=1)
        yield (frames[..., :HOP] + tails[:, :-1]).reshape(2, -1)
        tail = tails[:, -1:]


def _windows(blocks: Iterable[np.ndarray], size: int, hop: int) -> Iterator[np.ndarray]:
    """Windows (..., count, size) over blocks that continue each other along their last axis."""
    held = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], axis=-1)
        if held.shape[-1] >= size:
            windows = sliding_window_view(held, size, axis=-1)[..., ::hop, :]
            yield windows
            held = held[..., windows.shape[-2] * hop :]


def _envelopes(frames: np.ndarray) -> np.ndarray:
    """Third-octave amplitudes shaped (2, bands, frames)."""
    spectra = fft.rfft(frames * hann(FRAME), FFT_SIZE)[..., : BAND_EDGES[-1]]
    return np.sqrt(np.add.reduceat(spectra.real**2 + spectra.imag**2, BAND_EDGES[:-1], axis=-1)).swapaxes(-1, -2)


def _norm(segments: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...t,...t->...", segments, segments))[..., None]


def _unit(segments: np.ndarray) -> np.ndarray:
    norms = _norm(segments)
    return segments / np.where(norms > 0, norms, 1)
