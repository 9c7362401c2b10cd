"""The real whisper-base, converted from the hub's safetensors."""

import json
import re
import shutil
from pathlib import Path

import ctranslate2
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants, snapshot_download

from dsp.models import ModelError, whisper_model_name
from dsp.options import Options
from dsp.pipeline import separate
from dsp.transcribe import transcribe, whisper
from dsp.transcribe.hearing import load_recogniser
from dsp.transcribe.weights import whisper_folder
from dsp.transcribe.words import words_of
from tests.scenes import SAMPLES, TRUTH, sentences
from tests.stored import result_of, written


def bare(text):
    return re.findall(r"\w+", text.lower())


def spoken(folder):
    """The transcript of one sentence, which starts at 1 s."""
    sound = np.pad(sentences(0)[0], 16000)
    seconds = len(sound) / 16000
    written(folder, result := result_of([(0, seconds)], seconds=seconds), [sound])
    return transcribe(folder, result)


@pytest.mark.slow
def test_overlapping_talkers_each_get_their_own_words(tmp_path):
    separate([SAMPLES / "triangle.flac"], tmp_path, Options(transcribe=True))

    transcript = json.loads((tmp_path / "transcript.json").read_bytes())
    talkers = enumerate(TRUTH["triangle"]["talkers"], 1)
    turns = sorted((turn["start"], turn["end"], f"talker-{n}", turn["text"]) for n, t in talkers for turn in t["turns"])
    assert transcript["language"] == "en"
    for line, (start, end, talker, text) in zip(transcript["lines"], turns, strict=True):
        assert line["talker"] == talker
        assert len(set(bare(text)) - set(bare(line["text"]))) <= 1
        assert (line["start"], line["end"]) == pytest.approx((start, end), abs=0.4)


@pytest.mark.slow
def test_noise_that_was_taken_for_speech_yields_no_words(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.01, 80000)
    written(tmp_path, result := result_of(unassigned=[(1, 4)], seconds=5), [], noise)
    assert transcribe(tmp_path, result, language="en").lines == []


@pytest.mark.slow
def test_a_converted_folder_is_used_as_it_is_even_beside_a_gpu_that_does_not_work(monkeypatch):
    monkeypatch.setenv("UNMINGLE_WHISPER_MODEL", str(whisper_folder(whisper_model_name())))
    monkeypatch.setattr(whisper, "_loaded", {})
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)

    (heard,) = load_recogniser().hear(sentences(0)[:1], None)

    assert [bare(word.text)[0] for word in heard.words] == bare(TRUTH["b-format"]["talkers"][0]["turns"][0]["text"])


@pytest.mark.slow
def test_each_sound_of_a_batch_gets_its_own_words_and_times():
    noise = np.random.default_rng(0).normal(0, 0.1, 48000).astype(np.float32)
    late = np.concatenate([np.zeros(32000, np.float32), sentences(1)[0]])
    said = [bare(talker["turns"][0]["text"])[:5] for talker in TRUTH["b-format"]["talkers"]]

    first, nothing, second = load_recogniser().hear([sentences(0)[0], noise, late], "en")

    assert [[bare(word.text)[0] for word in heard.words[:5]] for heard in (first, second)] == said[:2]
    assert nothing.words == [] and first.words[0].end < 1 and 2 < second.words[0].end < 3


@pytest.mark.slow
def test_a_language_that_only_later_models_know_is_explained():
    with pytest.raises(ValueError, match="does not know the language 'yue'"):
        load_recogniser().hear(sentences(0)[:1], "yue")


@pytest.mark.slow
def test_more_words_than_the_decoder_holds_are_heard_in_halves(monkeypatch):
    monkeypatch.setattr(whisper, "_MOST_TOKENS", 18)
    first, second = sentences(0)[:2]
    said = [bare(turn["text"]) for turn in TRUTH["b-format"]["talkers"][0]["turns"]]

    words = load_recogniser().hear([np.concatenate([first, np.zeros(8000, np.float32), second])], "en")[0].words

    found = [bare(word.text)[0] for word in words]
    assert (found[: len(said[0]) + 4], found[-3:]) == (said[0] + said[1][:4], said[1][-3:])
    assert words[len(said[0])].end > len(first) / 16000 + 0.5


@pytest.mark.parametrize(("folder", "cause"), [(".", r"neither model\.safetensors"), ("gone", "neither a folder")])
def test_a_folder_without_a_model_is_explained(monkeypatch, tmp_path, folder, cause):
    monkeypatch.setenv("UNMINGLE_WHISPER_MODEL", str(tmp_path / folder))
    with pytest.raises(ModelError, match=cause) as raised:
        spoken(tmp_path)
    assert str(tmp_path.parent) not in raised.value.message


@pytest.mark.parametrize(
    ("pieces", "language", "expected"),
    [
        ([" flour", "-", "fat", ",", " yes"], "en", [(" flour-fat,", 0, 3), (" yes", 4, 5)]),
        (["你", "好", "。", "再"], "zh", [("你", 0, 1), ("好。", 1, 2), ("再", 3, 4)]),
    ],
)
def test_marks_join_their_words(pieces, language, expected):
    words = words_of([{"word": text, "start": at, "end": at + 1} for at, text in enumerate(pieces)], language)
    assert [(word.text, word.start, word.end) for word in words] == expected


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A copy of whisper-tiny as transformers saves it, which is the model in use."""
    source = Path(snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "model.safetensors"]))
    monkeypatch.setenv("UNMINGLE_WHISPER_MODEL", str(shutil.copytree(source, tmp_path / "tiny")))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "tiny"


def change(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields))


def change_weights(folder, changed):
    path = folder / "model.safetensors"
    safetensors.numpy.save_file(changed(safetensors.numpy.load_file(path)), path)


def converted(folder):
    made = whisper_folder(str(folder))
    shutil.rmtree(folder)
    made.rename(folder)


def distilled(folder):
    """A student with fewer layers than the teacher, whose heads it still names."""
    change(folder / "generation_config.json", alignment_heads=[[3, 1], [5, 3], [8, 0], [10, 5]])


def distilled_and_converted(folder):
    converted(folder)
    change(folder / "config.json", alignment_heads=[[3, 1], [3, 11]])


def in_bfloat16(folder):
    change_weights(folder, lambda weights: {name: one.astype(ml_dtypes.bfloat16) for name, one in weights.items()})


def with_only_a_vocabulary(folder):
    for name in ("tokenizer.json", "generation_config.json", "preprocessor_config.json"):
        (folder / name).unlink()


def converted_without_a_tokenizer(folder):
    converted(folder)
    (folder / "tokenizer.json").unlink()


@pytest.mark.slow
@pytest.mark.parametrize(
    "vary", [distilled, distilled_and_converted, in_bfloat16, with_only_a_vocabulary, converted_without_a_tokenizer]
)
def test_models_as_people_publish_them_transcribe_without_the_hub(tiny, tmp_path, monkeypatch, vary):
    vary(tiny)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    transcript = spoken(tmp_path)

    (line,) = transcript.lines
    assert (transcript.language, bare(line.text)) == ("en", bare(TRUTH["b-format"]["talkers"][0]["turns"][0]["text"]))
    assert (line.words[0].end, line.end) == pytest.approx((1.2, 1 + len(sentences(0)[0]) / 16000), abs=0.4)


@pytest.mark.slow
def test_a_model_without_any_vocabulary_is_explained(tiny, tmp_path):
    for name in ("tokenizer.json", "vocab.json"):
        (tiny / name).unlink()
    with pytest.raises(ModelError, match=r"add the tokenizer\.json"):
        spoken(tmp_path)


@pytest.mark.slow
def test_the_next_job_finds_the_model_loaded(tiny, tmp_path):
    converted(tiny)
    first = spoken(tmp_path)
    (tiny / "config.json").unlink()
    assert spoken(tmp_path) == first
