"""Words through edits. Each word is a tone of its own pitch, so the tracks themselves show where it belongs."""

import io
import json
import random

import numpy as np
import pytest
import soundfile

from dsp.edits import check_edits, parse_edits
from dsp.errors import InputError
from dsp.options import EditOptions
from dsp.pipeline import edit
from dsp.result import PlacedSegment
from dsp.transcript import Line, Transcript, Word
from tests.listeners import listening
from tests.stored import result_of, written

RATE, SECONDS = 16000, 12
# A word fills the middle of its slot, and edits cut between slots.
SLOT_S, WORD_S, FRAME_S = 0.5, 0.3, 0.05
TALKERS = [(0.5, 3), (6, 8)], [(2.5, 5), (5.5, 6.5)], [(8.5, 10.5)]
UNASSIGNED, MISSED = [(4, 4.5), (10, 11.5)], [(1, 2), (7.5, 9)]


def slots(spans):
    return [slot for start, end in spans for slot in range(round(start / SLOT_S), round(end / SLOT_S))]


def sung(voice, spans):
    track, times = np.zeros(SECONDS * RATE), np.arange(round(WORD_S * RATE)) / RATE
    for slot in slots(spans):
        hertz = 200 + 60 * (voice * 24 + slot)
        track[round((slot * SLOT_S + 0.1) * RATE) :][: len(times)] = 0.1 * np.sin(2 * np.pi * hertz * times)
    return track


def words_in(sound):
    """Each pitch that sounds, with its times. The tail of a word is heard as the word, as a recogniser may hear it."""
    size = round(FRAME_S * RATE)
    levels = np.abs(np.fft.rfft(sound[: len(sound) // size * size].reshape(-1, size)))[:, 10:370:3] / size
    found = [(np.flatnonzero(row > 0.02) * FRAME_S, pitch) for pitch, row in enumerate(levels.T)]
    words = [{"word": f"w{pitch}", "start": at[0], "end": at[-1] + FRAME_S} for at, pitch in found if len(at)]
    return sorted(words, key=lambda word: word["start"])


def recognise(_, body):
    words = words_in(soundfile.read(io.BytesIO(body[body.index(b"RIFF") :]))[0])
    answer = {"text": " ".join(word["word"] for word in words), "language": "en", "words": words}
    return 200, {}, json.dumps(answer).encode()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A transcribed result, whose residual holds unassigned speech, and speech that was taken for other sound."""
    folder, result = tmp_path_factory.mktemp("words"), result_of(*TALKERS, unassigned=UNASSIGNED, seconds=SECONDS)
    result.sounds = [PlacedSegment(start=start, end=end) for start, end in MISSED]
    written(folder, result, [sung(*one) for one in enumerate(TALKERS)], sung(3, UNASSIGNED) + sung(4, MISSED))
    (folder / "result.json").write_text(result.model_dump_json())
    with listening(recognise) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNMINGLE_WHISPER_URL", url)
        edit(folder, folder / "worded", options=EditOptions(transcribe=True))
        yield folder / "worded"


def move(source, to, start, end):
    return {"move": {"from": source, "to": to, "start": start, "end": end}}


def transcript_in(folder):
    return Transcript.model_validate_json((folder / "transcript.json").read_bytes())


def said(folder):
    return sorted((line.talker or "", word.text.strip()) for line in transcript_in(folder).lines for word in line.words)


def sounding(folder, result):
    def heard(file):
        return [word["word"] for word in words_in(soundfile.read(folder / file)[0])]

    stray = [f"w{3 * 24 + slot}" for slot in slots((one.start, one.end) for one in result.unassigned)]
    assert set(stray) <= set(heard(result.output.residual))
    return sorted([*((one.id, word) for one in result.talkers for word in heard(one.track)), *(("", w) for w in stray)])


@pytest.mark.parametrize(
    "calls",
    [
        pytest.param([[{"discard": "talker-2"}, move("residual", "new", 2.5, 5)]], id="discarded and taken back"),
        pytest.param([[{"discard": "talker-2"}], [move("residual", "new", 2.5, 5)]], id="the same in two calls"),
        pytest.param([[move("residual", "talker-1", 0.5, 3)]], id="onto a talker who speaks then"),
        pytest.param([[move("residual", "talker-1", 3, 3.5)]], id="beside a talker's words"),
        pytest.param([[move("residual", "new", 3.5, 5)]], id="more than the unassigned speech"),
    ],
)
def test_speech_out_of_the_residual_is_written_once(source, tmp_path, calls):
    for number, edits in enumerate(calls):
        result = edit(source, source := tmp_path / str(number), edits)
    assert said(source) == sounding(source, result)


def random_edit(rng, result):
    ids = [*(talker.id for talker in result.talkers), "talker-4", "talker-5"]
    start, end = sorted(rng.sample(range(25), 2))
    lanes = rng.choice([*ids, *["residual"] * 5]), rng.choice([*ids, "new", "residual", "residual"])
    moved = move(*lanes, start * SLOT_S, end * SLOT_S)
    return rng.choice([moved] * 4 + [{"merge": rng.sample(ids, 2)}, {"discard": rng.choice(ids)}])


@pytest.mark.parametrize("seed", range(12))
def test_after_any_edits_each_word_stands_once_with_its_sound(source, tmp_path, seed):
    rng, result = random.Random(seed), result_of(*TALKERS, seconds=SECONDS)
    for call in range(3):
        edits = []
        for one in parse_edits([random_edit(rng, result) for _ in range(rng.randint(2, 8))]):
            try:
                check_edits(result, [*edits, one])
            except InputError:
                continue
            edits.append(one)
        result = edit(source, source := tmp_path / str(call), edits)
        assert said(source) == sounding(source, result), edits


def test_words_that_were_to_be_heard_again_outlast_a_failing_recogniser(source, tmp_path, monkeypatch):
    with listening(lambda *_: (403, {}, b"")) as url:
        monkeypatch.setenv("UNMINGLE_WHISPER_URL", url)
        result = edit(source, tmp_path, [move("residual", "talker-1", 0.5, 3)])
    assert "transcription_failed" in [warning.code for warning in result.warnings]
    assert said(tmp_path) == said(source)


def test_a_word_without_length_at_the_end_of_its_speech_goes_with_it(source, tmp_path):
    edit(source, tmp_path / "a")
    transcript = transcript_in(source)
    transcript.lines.append(Line.of(None, [Word(start=11.5, end=11.5, text=" last")]))
    (tmp_path / "a/transcript.json").write_text(transcript.model_dump_json())

    edit(tmp_path / "a", tmp_path / "b", [move("residual", "new", 10, 11.5)])

    assert ("talker-4", "last") in said(tmp_path / "b")
