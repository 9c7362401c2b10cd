"""The whole stage against an endpoint that hears tones as words, so that every word's true time is known."""

import io
import json
from email.parser import BytesParser
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from dsp.models import ModelError
from dsp.transcribe import endpoint as remote
from dsp.transcribe import transcribe
from tests.listeners import listening
from tests.stored import result_of, written

WORD_S, SECONDS = 0.4, 100


def sung(starts, rate=16000):
    """The word that starts at 10 s is a tone of 1,200 Hz, and is written w10."""
    track, times = np.zeros(SECONDS * rate), np.arange(round(WORD_S * rate)) / rate
    for start in starts:
        track[start * rate :][: len(times)] = 0.01 * np.cos(2 * np.pi * (1000 + 20 * start) * times)
    return track


def words_in(sound):
    loud = np.abs(sound[: len(sound) // 160 * 160]).reshape(-1, 160).max(axis=1) > 0.1
    for first, last in np.flatnonzero(np.diff([0, *loud, 0])).reshape(-1, 2):
        hertz = np.abs(np.fft.rfft(sound[first * 160 : last * 160], 16000)).argmax()
        yield {"word": f"w{round((hertz - 1000) / 20)}", "start": first / 100, "end": last / 100}


def verbose(words, **more):
    return 200, {"text": " ".join(word["word"] + "," for word in words), "language": "english", "words": words} | more


@pytest.fixture
def endpoint(monkeypatch):
    """`.reply(fields, words)` gives the status and the document."""
    endpoint = SimpleNamespace(requests=[], reply=lambda _, words: verbose(words))

    def answer(request, body):
        form = BytesParser().parsebytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + body)
        parts = {
            p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in form.get_payload()
        }
        sound, rate = soundfile.read(io.BytesIO(parts.pop("file")))
        fields = {name: value.decode() for name, value in parts.items()}
        fields |= {"seconds": len(sound) / rate, "path": request.path, "key": request.headers["Authorization"]}
        endpoint.requests.append(fields)
        status, document = endpoint.reply(fields, list(words_in(sound)))
        return status, {}, json.dumps(document).encode()

    with listening(answer) as url:
        monkeypatch.setenv("UNMINGLE_WHISPER_URL", f"{url}/v1/")
        monkeypatch.setenv("UNMINGLE_WHISPER_KEY", "secret")
        monkeypatch.setenv("UNMINGLE_WHISPER_MODEL", "large")
        monkeypatch.setattr(remote, "_FIRST_WAIT_S", 0)
        yield endpoint


def heard(folder, *talkers, unassigned=(), rate=16000, suffix="wav", **settings):
    """Each talker is the seconds at which their words start."""
    *segments, nobodys = ([(start, start + WORD_S) for start in starts] for starts in (*talkers, unassigned))
    result = result_of(*segments, unassigned=nobodys, seconds=SECONDS, rate=rate, suffix=suffix)
    a_sound = sung([99], rate)
    written(folder, result, [sung(starts, rate) for starts in talkers], sung(unassigned, rate) + a_sound)
    return transcribe(folder, result, **settings)


def assert_said(transcript, talker, starts, *, within_s=0.021):
    words = [word for line in transcript.lines if line.talker == talker for word in line.words]
    assert [word.text for word in words] == [f" w{start}," for start in starts]
    assert [word.start for word in words] == pytest.approx(list(starts), abs=within_s)
    assert [word.end - WORD_S for word in words] == pytest.approx(list(starts), abs=within_s)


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
