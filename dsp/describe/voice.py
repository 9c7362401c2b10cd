"""Whose voice it is: speaker embeddings from CAM++ (Wang et al. 2023), or any ONNX model with the same input."""

import functools
import hashlib
import threading
from pathlib import Path

import numpy as np

from dsp.models import cause_of, unusable_voice_model, voice_model_file
from dsp.networks import open_network
from dsp.separation import BASE_RATE

_MEL_BANDS = 80
# Tracks hold digital silence, which the model has never heard. This lies 60 dB below the sound.
_NOISE_FLOOR = 1e-3
# Shorter sound is repeated, and longer sound goes in pieces, since the network's memory grows with its input.
_SHORTEST_SAMPLES, _LONGEST_SAMPLES = BASE_RATE // 4, 10 * BASE_RATE

_loading = threading.Lock()


class VoiceModel:
    """`name` identifies the weights: embeddings compare only where it is the same."""

    def __init__(self, path: Path) -> None:
        self._session = open_network(path)
        self._input = self._session.get_inputs()[0].name
        with path.open("rb") as file:
            self.name = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()[:16]

    def embed(self, samples: np.ndarray) -> np.ndarray:
        """A unit vector for mono `samples` at 16 kHz, the same at any level. Thread-safe."""
        samples = np.resize(samples.astype(float), max(len(samples), _SHORTEST_SAMPLES))
        samples /= samples.std() or 1
        samples += _NOISE_FLOOR * np.random.default_rng(0).standard_normal(len(samples))
        pieces = np.array_split(samples, -(-len(samples) // _LONGEST_SAMPLES))
        return _unit(np.sum([_unit(self._run(piece)) for piece in pieces], axis=0))

    def _run(self, samples: np.ndarray) -> np.ndarray:
        bands = _filterbanks(samples)
        embedding = self._session.run(None, {self._input: (bands - bands.mean(axis=0))[None]})[0].ravel()
        # Some exports end in a ReLU, which would make strangers 0.4 alike. Centred, all kinds share one scale.
        return embedding - embedding.mean()


def voice_model() -> VoiceModel | None:
    """The operator's model, loaded once. None if it is off or missing; it never downloads. Raises `ModelError`."""
    with _loading:
        path = voice_model_file()
        return _loaded(path) if path else None


@functools.lru_cache(maxsize=1)
def _loaded(path: Path) -> VoiceModel:
    try:
        model = VoiceModel(path)
        model.embed(np.zeros(0))  # A network for another task fails here, and not in the middle of a job.
    except Exception as error:  # onnxruntime's errors share no other base.
        raise unusable_voice_model(cause_of(error)) from error
    return model


def _filterbanks(samples: np.ndarray) -> np.ndarray:
    """Kaldi's log mel energies, shaped (frames, bands)."""
    import kaldi_native_fbank

    settings = kaldi_native_fbank.FbankOptions()
    settings.frame_opts.dither = 0
    settings.mel_opts.num_bins = _MEL_BANDS
    bank = kaldi_native_fbank.OnlineFbank(settings)
    bank.accept_waveform(BASE_RATE, samples.tolist())
    bank.input_finished()
    return np.array([bank.get_frame(frame) for frame in range(bank.num_frames_ready)], np.float32)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
