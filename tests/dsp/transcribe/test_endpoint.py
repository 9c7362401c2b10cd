"""The whole stage against an endpoint. It runs in the tests' own process, where its waits can be skipped."""

import math
import threading
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest

import dsp.transcribe
from dsp.models import ModelError
from dsp.options import EditOptions
from dsp.pipeline import edit
from dsp.transcribe import endpoint as remote
from dsp.transcribe import transcribe
from dsp.transcript import Transcript
from tests.dsp.transcribe.tones import (
    assert_said,
    failure,
    gaps,
    heard,
    sung,
    sung_result,
    tone_endpoint,
    trickle,
    verbose,
)
from tests.recordings import codes
from tests.stored import result_of, written


@pytest.fixture
def endpoint(monkeypatch):
    def reports_of(work, *arguments, deadline):
        work((reports := []).append, *arguments)
        yield from reports

    monkeypatch.setattr(dsp.transcribe, "reports_of", reports_of)
    monkeypatch.setattr(remote, "_FIRST_WAIT_S", 0)
    with tone_endpoint(monkeypatch) as started:
        yield started


def transcript_in(folder):
    return Transcript.model_validate_json((folder / "transcript.json").read_bytes())


def refusing(*refused):
    return lambda _, words: (500, {}) if any(word["word"] in refused for word in words) else verbose(words)


@pytest.mark.parametrize(("rate", "suffix"), [(16000, "wav"), (44100, "flac")])
def test_every_word_comes_back_to_its_talker_and_time(endpoint, tmp_path, rate, suffix):
    now_and_then, without_a_pause = range(0, 96, 3), range(10, 80)

    transcript = heard(tmp_path, now_and_then, without_a_pause, [], unassigned=[50], rate=rate, suffix=suffix)

    assert_said(transcript, "talker-1", now_and_then)
    assert_said(transcript, "talker-2", without_a_pause)
    assert_said(transcript, None, [50])
    assert [line.start for line in transcript.lines] == sorted(line.start for line in transcript.lines)
    assert (transcript.model, transcript.language) == ("large", "en")
    assert len(endpoint.requests) == 1 + 3 + 1
    assert max(request["seconds"] for request in endpoint.requests) <= 30
    assert {(r["path"], r["key"], r["model"]) for r in endpoint.requests} == {
        ("/v1/audio/transcriptions", "Bearer secret", "large")
    }


def test_a_word_whose_time_swallows_a_pause_stays_in_its_segment(endpoint, tmp_path):
    endpoint.reply = lambda _, words: verbose([word | {"start": word["start"] - 0.55} for word in words])
    assert_said(heard(tmp_path, [5, 20, 40]), "talker-1", [5, 20, 40])


def test_utterances_that_were_passed_over_are_heard_again(endpoint, tmp_path):
    endpoint.reply = lambda _, words: verbose(words[:2])
    assert_said(heard(tmp_path, range(0, 50, 10)), "talker-1", range(0, 50, 10))
    assert len(endpoint.requests) == 3


def test_a_model_without_word_times_gets_one_utterance_at_a_time(endpoint, tmp_path, monkeypatch):
    def reply(fields, words):
        return (200, {"text": verbose(words)[1]["text"]}) if fields["response_format"] == "json" else (400, {})

    endpoint.reply = reply
    monkeypatch.setattr(remote.Remote, "lanes", 1)
    transcript = heard(tmp_path, [5, 20, 40], [6, 9])

    assert_said(transcript, "talker-1", [5, 20, 40])
    assert_said(transcript, "talker-2", [6, 9])
    assert [round(request["seconds"] / 0.9) for request in endpoint.requests] == [3, 3, 1, 1, 1, 1, 1]


def test_a_window_taken_for_another_language_is_heard_again_in_the_main_one(endpoint, tmp_path):
    def reply(fields, words):
        misheard = len(words) == 1 and "language" not in fields
        return verbose([words[0] | {"word": "ie"}], language="welsh") if misheard else verbose(words, language="german")

    endpoint.reply = reply
    transcript = heard(tmp_path, [5, 20, 40], [30])

    assert_said(transcript, "talker-2", [30])
    assert [request.get("language") for request in endpoint.requests] == [None, None, "de"]
    assert transcript.language == "de"


@pytest.mark.parametrize(
    ("text", "words", "lines"),
    [
        ('Ask Dr. Lee. "Why?" he said', "Ask Dr Lee Why he said", ["Ask Dr. Lee.", '"Why?"', "he said"]),
        ("At 3 p.m. today. Yes", "At 3 p.m. today Yes", ["At 3 p.m. today.", "Yes"]),
        ("你好。再见！", "你 好 再 见", ["你好。", "再见！"]),
        ("It's 5% flour-fat.", "It's 5 flour fat", ["It's 5% flour-fat."]),
        ("Ça va ?", "Ça va", ["Ça va ?"]),
        (
            "Ça va ? Oui ! Il dit : « Non. » Bon",
            "Ça va Oui Il dit Non Bon",
            ["Ça va ?", "Oui !", "Il dit : « Non. »", "Bon"],
        ),
        ("Ça va ? Oui", "Ça va ? Oui", ["Ça va ?", "Oui"]),
    ],
)
def test_lines_are_the_texts_sentences(endpoint, tmp_path, text, words, lines):
    timed = [{"word": word, "start": 0.3, "end": 0.4} for word in words.split()]
    endpoint.reply = lambda *_: verbose(timed, text=text)
    assert [line.text for line in heard(tmp_path, [5]).lines] == lines


def test_silence_is_never_sent(endpoint, tmp_path):
    written(tmp_path, result := result_of([(1, 3)], [], seconds=5), np.zeros((2, 80000)))
    transcript = transcribe(tmp_path, result)
    assert (transcript.lines, transcript.language, endpoint.requests) == ([], None, [])


def test_a_busy_endpoint_is_asked_again(endpoint, tmp_path):
    endpoint.reply = lambda _, words: verbose(words) if len(endpoint.requests) > 2 else (429, {})
    assert_said(heard(tmp_path, [5]), "talker-1", [5])


@pytest.mark.parametrize(("status", "cause"), [(401, "401 Unauthorized"), (503, "503"), (200, "not a transcription")])
def test_a_failure_names_its_cause_but_not_the_key(endpoint, tmp_path, status, cause):
    endpoint.reply = lambda *_: (status, {"error": "the key secret is wrong"})
    with pytest.raises(ModelError, match=cause) as raised:
        heard(tmp_path, [5])
    assert raised.value.code == "transcription_failed" and "secret" not in raised.value.message


def test_progress_reaches_the_end_and_can_cancel(endpoint, tmp_path):
    shares = []
    heard(tmp_path, [5], [6], progress=shares.append)
    assert shares == sorted(shares) and shares[-1] > 0.9

    def cancel(_):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        heard(tmp_path, [5], progress=cancel)


@pytest.mark.parametrize("as_date", [False, True])
def test_a_busy_endpoint_is_left_alone_for_as_long_as_it_asks(endpoint, tmp_path, monkeypatch, as_date):
    slept = []
    clock = SimpleNamespace(monotonic=lambda: sum(slept), time=lambda: 10**9 + sum(slept), sleep=slept.append)
    monkeypatch.setattr(remote, "time", clock)
    busy = 429, {}, {"Retry-After": formatdate(10**9 + 20, usegmt=True) if as_date else "20"}
    endpoint.reply = lambda _, words: verbose(words) if slept else busy

    assert_said(heard(tmp_path, [5]), "talker-1", [5])
    assert (slept, len(endpoint.requests)) == ([20], 2)


def test_a_spent_quota_is_not_waited_for(endpoint, tmp_path):
    endpoint.reply = lambda *_: (429, {}, {"Retry-After": "7200"})
    assert "a pause of 120 min" in failure(tmp_path, [5]).message


def test_an_endpoint_that_is_down_is_not_asked_for_every_window(endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(remote.Remote, "lanes", 1)
    endpoint.reply = lambda *_: (401, {})
    assert len(failure(tmp_path, *([start] for start in range(8))).transcript.missing) == 8
    assert len(endpoint.requests) == 5


def test_a_reply_that_trickles_is_given_up(endpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "_ANSWER_WITHIN_S", 1)
    endpoint.reply = lambda *_: trickle(threading.Event())
    assert "did not answer within 1 s" in failure(tmp_path, [5]).message


def test_a_language_that_is_detected_but_refused_is_left_to_the_endpoint(endpoint, tmp_path):
    endpoint.reply = lambda fields, words: (400, {}) if "language" in fields else verbose(words[:2], language="bengali")
    transcript = heard(tmp_path, [5, 20, 40])

    assert_said(transcript, "talker-1", [5, 20, 40])
    assert (transcript.language, endpoint.requests[-1]["response_format"]) == ("bn", "verbose_json")


@pytest.mark.parametrize("time", [math.nan, math.inf, -math.inf, 1e300, -50, None, "soon"])
@pytest.mark.parametrize("edges", [["start"], ["end"], ["start", "end"]])
def test_words_with_senseless_times_are_kept_in_their_utterances(endpoint, tmp_path, time, edges):
    endpoint.reply = lambda _, words: verbose([word | dict.fromkeys(edges, time) for word in words])
    assert_said(heard(tmp_path, [5, 20]), "talker-1", [5, 20], within_s=0.401)


@pytest.mark.parametrize(
    "document",
    [
        [],
        {"text": None},
        {"text": "word " * 10**5},
        {"text": "x" * 2**23},
        {"text": "half \ud83d of a pair", "language": "\ud83d"},
        {"text": "two\nlines\x00", "language": 7, "words": "none", "segments": [7]},
        {"text": "", "words": [{"word": "", "start": 0, "end": 1}]},
        {"text": "", "words": [{"word": " ", "start": 0, "end": 1}]},
        {"text": "a", "segments": [{"text": "", "words": [{"word": "\ufffd", "start": 0, "end": 1}]}]},
    ],
    ids=range(9),
)
def test_no_answer_costs_the_tracks(endpoint, tmp_path, document):
    endpoint.reply = lambda *_: (200, document)
    sung_result(tmp_path, [5, 20])
    result = edit(tmp_path, out := tmp_path / "out", options=EditOptions(transcribe=True))

    assert (out / "talker-1.wav").exists()
    if "transcription_failed" not in codes(result.warnings):
        lines = transcript_in(out).lines
        assert all(line.text for line in lines)
        assert (out / "transcript.txt").read_text(encoding="utf-8").count("\n") == len(lines)


@pytest.mark.parametrize("headers", [{"Server": "whisper.cpp"}, {}])
def test_whisper_cpp_is_told_to_detect_the_language_and_its_tokens_become_words(
    endpoint, tmp_path, monkeypatch, headers
):
    def reply(fields, words):
        if fields.get("language", "en") == "en":
            words = [word | {"word": "translated"} for word in words]
        if fields.get("suppress_nst") != "true":
            words.append(words[-1] | {"word": "[BLANK_AUDIO]"})
        parts = [(word, text) for word in words for text in (" " + word["word"][:1], word["word"][1:], ",")]
        tokens = [word | {"word": text, "t_dtw": -1} for word, text in parts]
        text = "".join(token["word"] for token in tokens)
        language = "german" if "language" in fields else "english"
        return 200, {"text": text + "\n", "language": language, "segments": [{"text": text, "words": tokens}]}, headers

    endpoint.reply = reply
    monkeypatch.setenv("UNMINGLE_WHISPER_URL", f"{endpoint.url}/inference")
    transcript = heard(tmp_path, [5, 20, 40])

    assert_said(transcript, "talker-1", [5, 20, 40])
    assert (transcript.language, [request["path"] for request in endpoint.requests]) == ("de", ["/inference"] * 2)


def test_a_failed_window_costs_only_its_own_words_and_an_edit_hears_just_those(endpoint, tmp_path):
    endpoint.reply = refusing("w30", "w50")
    sung_result(tmp_path, [5, 20], [30, 33], unassigned=[50])
    partly = edit(tmp_path, tmp_path / "a", options=EditOptions(transcribe=True))

    assert_said(transcript_in(tmp_path / "a"), "talker-1", [5, 20])
    assert gaps(transcript_in(tmp_path / "a")) == [("talker-2", 30), ("talker-2", 33), (None, 50)]
    (message,) = (one.message for one in partly.warnings if one.code == "transcription_failed")
    assert "500" in message and "talker-2 from 30.0 to 33.4 s, unassigned speech from 50.0 to 50.4 s" in message

    edit(tmp_path / "a", tmp_path / "b", options=EditOptions(transcribe=True))
    assert transcript_in(tmp_path / "b") == transcript_in(tmp_path / "a")

    endpoint.reply, endpoint.requests = refusing("w5", "w20"), []
    whole = edit(tmp_path / "b", tmp_path / "c", options=EditOptions(transcribe=True))
    for talker, starts in {"talker-1": [5, 20], "talker-2": [30, 33], None: [50]}.items():
        assert_said(transcript_in(tmp_path / "c"), talker, starts)
    assert len(endpoint.requests) == 2 and "transcription_failed" not in codes(whole.warnings)
    assert "missing" not in (tmp_path / "c" / "transcript.json").read_text()


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ([{"merge": ["talker-1", "talker-2"]}], {"talker-1": [5, 20, 30, 33], None: [50]}),
        ([{"discard": "talker-2"}], {"talker-1": [5, 20], "talker-2": [], None: [50]}),
        (
            [
                {"move": {"from": source, "to": "talker-1", "start": 32, "end": 51}}
                for source in ("talker-2", "residual")
            ],
            {"talker-1": [5, 20, 33, 50], "talker-2": [30], None: []},
        ),
    ],
)
def test_missing_words_are_heard_where_an_edit_takes_their_sound(endpoint, tmp_path, edits, said):
    endpoint.reply = refusing("w30", "w50")
    sung_result(tmp_path, [5, 20], [30, 33], unassigned=[50])
    edit(tmp_path, tmp_path / "a", options=EditOptions(transcribe=True))
    edit(tmp_path / "a", tmp_path / "b", edits)
    endpoint.reply = refusing()
    edit(tmp_path / "b", tmp_path / "c")

    for talker, starts in said.items():
        assert_said(transcript_in(tmp_path / "c"), talker, starts)


def test_a_gap_within_unbroken_speech_is_filled_without_its_neighbours_words(endpoint, tmp_path):
    result = result_of([(0, 60)], seconds=60)
    written(tmp_path, result, [sung(range(100)).reshape(100, -1)[:, :9600].ravel()])  # Pauses of 0.2 s.
    (tmp_path / "result.json").write_text(result.model_dump_json())
    endpoint.reply = refusing("w60")
    edit(tmp_path, tmp_path / "a", options=EditOptions(transcribe=True))
    endpoint.reply = refusing()
    edit(tmp_path / "a", tmp_path / "b")

    assert transcript_in(tmp_path / "a").missing
    assert "".join(word.text for line in transcript_in(tmp_path / "b").lines for word in line.words) == "".join(
        f" w{number}," for number in range(100)
    )
