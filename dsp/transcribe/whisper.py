"""Whisper (Radford et al. 2022) on this machine, by faster-whisper."""

import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from dsp.threads import thread_count
from dsp.transcribe.recogniser import UNSPACED_LANGUAGES, Heard
from dsp.transcribe.weights import whisper_folder
from dsp.transcript import Word

# Windows side by side use the cores better than threads within one, but each takes memory.
_MOST_LANES = 4
# Whisper's own tests for a loop and for sound without speech. Its 0.6 for the latter lets cries and sneezes through.
_LOOP_COMPRESSION, _NO_SPEECH_PROBABILITY, _UNSURE_LOG_PROBABILITY = 2.4, 0.5, -1.0
# Greedy decoding is a quarter faster than three beams, for half a point of word errors, so beams only break loops.
_AGAINST_LOOPS = {"beam_size": 3, "no_repeat_ngram_size": 3}


class Whisper:
    """It calls the network's steps itself: `WhisperModel.transcribe` encodes the end of each window a second time."""

    times_words = True

    def __init__(self, name: str, *, windows: int) -> None:
        self.lanes = min(thread_count(), windows, _MOST_LANES)
        folder, threads = str(whisper_folder(name)), thread_count() // self.lanes
        if ctranslate2.get_cuda_device_count():
            with suppress(RuntimeError):  # A GPU shows even where CUDA's libraries are missing, or it is full.
                self._model = WhisperModel(folder, "cuda", compute_type="auto", num_workers=self.lanes)
                self._encoded(np.zeros(1, np.float32))
                return
        self._model = WhisperModel(folder, "cpu", compute_type="auto", cpu_threads=threads, num_workers=self.lanes)

    def hear(self, sound: np.ndarray, language: str | None) -> Heard:
        encoded, multilingual = self._encoded(sound), self._model.model.is_multilingual
        if not multilingual and language not in (None, "en"):
            raise ValueError("this model knows only English")
        language = language or (
            self._model.model.detect_language(encoded)[0][0][0].strip("<|>") if multilingual else "en"
        )
        tokenizer = Tokenizer(self._model.hf_tokenizer, multilingual, "transcribe", language)
        tokens = self._decoded(encoded, tokenizer, beam_size=1)
        text = tokenizer.decode(tokens).encode()
        if len(text) > _LOOP_COMPRESSION * len(zlib.compress(text)):
            tokens = self._decoded(encoded, tokenizer, **_AGAINST_LOOPS)
        if not tokens:
            return Heard([], None)
        frames = len(sound) // self._model.feature_extractor.hop_length
        pieces = self._model.find_alignment(tokenizer, [tokens], encoded, frames)[0]
        return Heard(_words(pieces, spaced=language not in UNSPACED_LANGUAGES), language)

    def _encoded(self, sound: np.ndarray) -> ctranslate2.StorageView:
        extractor = self._model.feature_extractor
        padded = np.pad(sound, (0, max(extractor.n_samples - len(sound), 0)))
        return self._model.encode(extractor(padded)[:, : extractor.nb_max_frames])

    def _decoded(self, encoded: ctranslate2.StorageView, tokenizer: Tokenizer, **settings: int) -> list[int]:
        (best,) = self._model.model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
            return_scores=True,
            return_no_speech_prob=True,
            **settings,
        )
        if best.no_speech_prob > _NO_SPEECH_PROBABILITY and best.scores[0] < _UNSURE_LOG_PROBABILITY:
            return []
        return [token for token in best.sequences_ids[0] if token < tokenizer.eot]


def _words(pieces: Iterable[Mapping[str, Any]], *, spaced: bool) -> list[Word]:
    """The aligner parts words at punctuation too. A mark joins its word, without the pause that it stands for."""
    words: list[Word] = []
    for piece in pieces:
        text, sounded = piece["word"], any(map(str.isalnum, piece["word"]))
        if words and not text.startswith(" ") and (spaced or not sounded):
            words[-1].text += text
            words[-1].end = float(piece["end"]) if sounded else words[-1].end
        else:
            words.append(Word(start=piece["start"], end=piece["end"], text=text))
    return words
