import html
import json
import re

import av
import pytest

from dsp.export import text_files
from dsp.transcript import Line, Transcript, Word
from tests.stored import result_of


def line(talker, start, text, word_s=0.5):
    words = enumerate(text.split(" "))
    return Line.of(
        talker, [Word(start=start + n * word_s, end=start + (n + 1) * word_s, text=f" {w}") for n, w in words]
    )


def files(*lines, names=("Anna Lee",)):
    result = result_of([(0, 1), (1.2, 2.4), (3661, 3662)], [(1, 2)], names=names, seconds=4000)
    return text_files(result, Transcript(model="base", language="en", lines=lines))


def cues(folder, name, text):
    """As FFmpeg reads them."""
    (folder / name).write_text(text, "utf-8")
    with av.open(folder / name) as file:
        return [(p.pts, p.pts + p.duration, bytes(p).decode()) for p in file.demux() if p.size]


def test_every_format_tells_who_said_what_with_overlaps_kept(tmp_path):
    lines = [line("talker-1", 0, "Shall we go now?"), line("talker-2", 1, "Not yet."), line(None, 3661.25, "Bye.")]

    made = files(*lines)

    assert made["transcript.txt"].splitlines() == [
        "[00:00:00] Anna Lee: Shall we go now?",
        "[00:00:01] talker-2: Not yet.",
        "[01:01:01] unassigned: Bye.",
    ]
    assert cues(tmp_path, "a.srt", made["transcript.srt"]) == [
        (0, 2000, "Anna Lee: Shall we go now?"),
        (1000, 2000, "talker-2: Not yet."),
        (3661250, 3661750, "unassigned: Bye."),
    ]
    assert cues(tmp_path, "a.vtt", made["transcript.vtt"])[0] == (0, 2000, "<v Anna Lee>Shall we go now?")
    assert json.loads(made["transcript.seglst.json"])[0] == {
        "session_id": "recording",
        "speaker": "Anna_Lee",
        "start_time": 0,
        "end_time": 2,
        "words": "Shall we go now?",
    }
    texts = [json.loads(entry)["text"] for entry in made["supervisions.jsonl"].splitlines()]
    assert texts == ["Shall we", "go now?", "", "Not yet."]
    assert Transcript.model_validate_json(made["transcript.json"]).lines == lines
    assert "Anna" not in made["transcript.json"]


@pytest.mark.parametrize(
    "text", ["<b>A&amp;B</b>", "x>y", r"{\an8}a\Nb", "a\n\n2\n00:00:01,000-->00:00:02,000\r\nb", "a\u2028b\0c"]
)
def test_names_and_words_stay_text(tmp_path, text):
    made = files(line("talker-1", 0, text), names=[text])
    plain = " ".join(text.replace("\0", " ").split())

    assert made["transcript.txt"] == f"[00:00:00] {plain}: {plain}\n"
    ((*_, srt),) = cues(tmp_path, "a.srt", made["transcript.srt"])
    assert not re.search(r"[<>{}\\\n]", srt) and len(srt) == len(f"{plain}: {plain}")
    ((*_, vtt),) = cues(tmp_path, "a.vtt", made["transcript.vtt"])
    assert list(map(html.unescape, re.fullmatch("<v ([^<>\n]+)>([^<>\n]+)", vtt).groups())) == [plain, plain]


def test_talkers_of_one_name_stay_apart():
    made = files(line("talker-1", 0, "a"), line("talker-2", 1, "b"), line(None, 2, "c"), names=["unassigned"] * 2)
    assert len(set(re.findall("<v (.*?)>", made["transcript.vtt"]))) == 3


@pytest.mark.parametrize("word_s", [0, 0.1, 1])
def test_a_long_sentence_becomes_cues_that_can_be_read(tmp_path, word_s):
    text = " ".join(f"word{number}" for number in range(10, 50))

    found = cues(tmp_path, "a.srt", files(line("talker-2", 5, text, word_s))["transcript.srt"])

    said = [cue.removeprefix("talker-2: ") for *_, cue in found]
    assert " ".join(said) == text and max(map(len, said)) <= 84
    assert all(0 < end - start <= 7000 for start, end, _ in found)


def test_nobody_spoke():
    made = files()
    assert (made["transcript.txt"], made["transcript.vtt"].strip()) == ("", "WEBVTT")
    assert json.loads(made["transcript.seglst.json"]) == []
