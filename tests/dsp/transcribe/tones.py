"""An endpoint that hears tones as words, so that every word's true time is known."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from email.parser import BytesParser
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from dsp.transcribe import TranscriptionFailed, transcribe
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


@contextmanager
def tone_endpoint(monkeypatch):
    """`.reply(fields, words)` gives the status, the document and, if it likes, headers."""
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
        status, document, *headers = endpoint.reply(fields, list(words_in(sound)))
        return status, dict(*headers), document if isinstance(document, Iterator) else json.dumps(document).encode()

    with listening(answer) as url:
        monkeypatch.setenv("UNMINGLE_WHISPER_URL", f"{url}/v1/")
        monkeypatch.setenv("UNMINGLE_WHISPER_KEY", "secret")
        monkeypatch.setenv("UNMINGLE_WHISPER_MODEL", "large")
        endpoint.url = url
        yield endpoint


def sung_result(folder, *talkers, unassigned=(), rate=16000, suffix="wav"):
    """Each talker is the seconds at which their words start."""
    *segments, nobodys = ([(start, start + WORD_S) for start in starts] for starts in (*talkers, unassigned))
    result = result_of(*segments, unassigned=nobodys, seconds=SECONDS, rate=rate, suffix=suffix)
    a_sound = sung([99], rate)
    written(folder, result, [sung(starts, rate) for starts in talkers], sung(unassigned, rate) + a_sound)
    (folder / "result.json").write_text(result.model_dump_json())
    return result


def heard(folder, *talkers, unassigned=(), rate=16000, suffix="wav", **settings):
    return transcribe(
        folder, sung_result(folder, *talkers, unassigned=unassigned, rate=rate, suffix=suffix), **settings
    )


def failure(folder, *talkers, **settings):
    with pytest.raises(TranscriptionFailed) as raised:
        heard(folder, *talkers, **settings)
    return raised.value


def gaps(transcript):
    return [(gap.talker, gap.start) for gap in transcript.missing]


def trickle(over):
    """A reply that drips until the event `over`."""

    def drops():
        while not over.wait(0.02):
            yield b" "

    return 200, drops(), {"Content-Length": 10**6}


def assert_said(transcript, talker, starts, *, within_s=0.021):
    words = [word for line in transcript.lines if line.talker == talker for word in line.words]
    assert [word.text for word in words] == [f" w{start}," for start in starts]
    assert [word.start for word in words] == pytest.approx(list(starts), abs=within_s)
    assert [word.end - WORD_S for word in words] == pytest.approx(list(starts), abs=within_s)
