"""Whisper (Radford et al. 2022) on this machine, by faster-whisper."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from dsp.export.clips import quietest_moment
from dsp.separation import BASE_RATE
from dsp.signals import MemorySignal
from dsp.threads import thread_count
from dsp.transcribe.mending import mended
from dsp.transcribe.recogniser import Heard
from dsp.transcribe.weights import whisper_folder
from dsp.transcribe.words import words_of
from dsp.transcript import Word

# Windows side by side use the cores better than threads within one, and windows decoded in one batch share each pass
# through the weights. But each window under way takes memory.
_MOST_AT_ONCE = 4
# Whisper's own test for sound without speech, but that its 0.6 lets cries and sneezes through.
_NO_SPEECH_PROBABILITY, _UNSURE_LOG_PROBABILITY = 0.5, -1.0
# Whisper's own test for a loop, how well the text compresses, takes any Hindi or Thai for one.
_REPEATS, _SHORTEST_LOOP_LETTERS = re.compile(r"(.+?)\1{4,}"), 40
# The decoder stops here. Half a minute in a script that is spelt byte by byte takes more.
_MOST_TOKENS, _SHORTEST_HALVED_S = 224, 4
# Three beams make a tenth fewer errors than one, for a twentieth more time.
_BEAMS = 3
_AGAINST_LOOPS = {"no_repeat_ngram_size": 6}

_view = ctranslate2.StorageView.from_array
# The last job's model, by its folder, its date and the lanes among which its threads are shared out.
_loaded: dict[tuple[Path, float, int], WhisperModel] = {}


class Whisper:
    """It calls the network's steps itself: `WhisperModel.transcribe` encodes the end of each window a second time."""

    times_words = True
    _model: WhisperModel

    def __init__(self, name: str, *, at_once: int, alive: Callable[[], None]) -> None:
        self.lanes = min(thread_count(), at_once, _MOST_AT_ONCE)
        self.batch = min(_MOST_AT_ONCE, at_once) // self.lanes
        folder = whisper_folder(name, alive)
        wanted = folder, (folder / "model.bin").stat().st_mtime, self.lanes
        if wanted not in _loaded:
            _loaded.clear()
            with mended(folder) as whole:
                self._load(str(whole))
            _loaded[wanted] = self._model
        self._model = _loaded[wanted]

    def _load(self, folder: str) -> None:
        if ctranslate2.get_cuda_device_count():
            with suppress(RuntimeError):  # A GPU shows even where CUDA's libraries are missing, or it is full.
                self._model = WhisperModel(folder, "cuda", compute_type="auto", num_workers=self.lanes)
                self._encoded(np.zeros(1, np.float32))
                return
        threads = thread_count() // self.lanes
        self._model = WhisperModel(folder, "cpu", compute_type="auto", cpu_threads=threads, num_workers=self.lanes)

    def hear(self, sounds: Sequence[np.ndarray], language: str | None) -> list[Heard]:
        if not self._model.model.is_multilingual and language not in (None, "en"):
            raise ValueError("this model knows only English")
        # One at a time: in the encoder, a batch would only multiply the memory.
        encoded = [self._encoded(sound) for sound in sounds]
        tokenizers = [self._tokenizer(one, language) for one in encoded]
        decoded = self._decoded(encoded, tokenizers) if sounds else []
        return list(map(self._timed, sounds, encoded, tokenizers, decoded))

    def _tokenizer(self, encoded: np.ndarray, language: str | None) -> Tokenizer:
        multilingual = self._model.model.is_multilingual
        if multilingual and not language:
            language = self._model.model.detect_language(_view(encoded))[0][0][0].strip("<|>")
        if multilingual and self._model.hf_tokenizer.token_to_id(f"<|{language}|>") is None:
            raise ValueError(f"this model does not know the language {language!r}")
        return Tokenizer(self._model.hf_tokenizer, multilingual, "transcribe", language)

    def _timed(self, sound: np.ndarray, encoded: np.ndarray, tokenizer: Tokenizer, tokens: list[int]) -> Heard:
        language = tokenizer.language_code
        if any(len(run[0]) >= _SHORTEST_LOOP_LETTERS for run in _REPEATS.finditer(tokenizer.decode(tokens))):
            (tokens,) = self._decoded([encoded], [tokenizer], **_AGAINST_LOOPS)
        elif len(tokens) >= _MOST_TOKENS and len(sound) > _SHORTEST_HALVED_S * BASE_RATE:
            return self._hear_halves(sound, language)
        if not tokens:
            return Heard([], None)
        frames = len(sound) // self._model.feature_extractor.hop_length
        pieces = self._model.find_alignment(tokenizer, [tokens], _view(encoded), frames)[0]
        return Heard(words_of(pieces, language), language)

    def _hear_halves(self, sound: np.ndarray, language: str) -> Heard:
        seconds = len(sound) / BASE_RATE
        cut_s = quietest_moment(MemorySignal(sound[None]), BASE_RATE, 0.35 * seconds, 0.65 * seconds)
        first, second = (half.words for half in self.hear(np.split(sound, [round(cut_s * BASE_RATE)]), language))
        later = [Word(start=word.start + cut_s, end=word.end + cut_s, text=word.text) for word in second]
        return Heard(first + later, language)

    def _encoded(self, sound: np.ndarray) -> np.ndarray:
        extractor = self._model.feature_extractor
        padded = np.pad(sound, (0, max(extractor.n_samples - len(sound), 0)))
        features = np.ascontiguousarray(extractor(padded)[None, :, : extractor.nb_max_frames])
        return np.array(self._model.model.encode(_view(features), to_cpu=True))

    def _decoded(self, encoded: list[np.ndarray], tokenizers: list[Tokenizer], **settings: int) -> list[list[int]]:
        results = self._model.model.generate(
            _view(np.concatenate(encoded)),
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps] for tokenizer in tokenizers],
            beam_size=_BEAMS,
            max_length=2 * _MOST_TOKENS,  # CTranslate2 keeps half for a prompt.
            return_scores=True,
            return_no_speech_prob=True,
            **settings,
        )
        return [
            []
            if best.no_speech_prob > _NO_SPEECH_PROBABILITY and best.scores[0] < _UNSURE_LOG_PROBABILITY
            else [token for token in best.sequences_ids[0] if token < tokenizers[0].eot]
            for best in results
        ]
