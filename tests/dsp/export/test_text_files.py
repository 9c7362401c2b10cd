import json

import pytest

from dsp.export import text_files
from dsp.names import recording_id
from dsp.result import Result, Segment


def result_with(*names):
    talkers = [
        {
            "id": f"talker-{number}",
            "name": name,
            "track": f"talker-{number}.wav",
            "azimuth_deg": None,
            "elevation_deg": None,
            "segments": [{"start": number + 0.1, "end": number + 0.3}, {"start": 9 - number, "end": 9.5}],
            "scores": {},
        }
        for number, name in enumerate(names, 1)
    ]
    return Result(
        recording_id="talk",
        method="spatial",
        input={"format": "ambix", "format_from": "sound", "channels": 4, "sample_rate": 48000, "duration": 10},
        output={"samples": 160_000},
        talkers=talkers,
        clips=[
            {"file": "talker-1-0001.wav", "talker": "talker-1", "start": 1, "end": 2},
            {"file": "unassigned-0001.wav", "talker": None, "start": 3, "end": 4},
        ],
    )


def test_every_format_holds_the_same_turns():
    files = text_files(result_with(None, "Zoë Li"))
    assert files["talkers.rttm"].splitlines() == [
        "SPEAKER talk 1 1.100 0.200 <NA> <NA> talker-1 <NA> <NA>",
        "SPEAKER talk 1 2.100 0.200 <NA> <NA> Zoë_Li <NA> <NA>",
        "SPEAKER talk 1 7.000 2.500 <NA> <NA> Zoë_Li <NA> <NA>",
        "SPEAKER talk 1 8.000 1.500 <NA> <NA> talker-1 <NA> <NA>",
    ]
    seglst = json.loads(files["talkers.seglst.json"])
    assert seglst[1] == {"session_id": "talk", "speaker": "Zoë_Li", "start_time": 2.1, "end_time": 2.3, "words": ""}

    recordings = {entry["id"]: entry for entry in map(json.loads, files["recordings.jsonl"].splitlines())}
    supervisions = [json.loads(line) for line in files["supervisions.jsonl"].splitlines()]
    assert len({entry["id"] for entry in supervisions}) == len(seglst) == 4
    third = supervisions[2]
    assert (third["start"], third["duration"], third["speaker"]) == (2.1, 0.2, "Zoë_Li")
    assert recordings[third["recording_id"]]["sources"][0]["source"] == "talker-2.wav"
    assert recordings[third["recording_id"]]["duration"] == 10

    clips = [(entry["speaker"], entry["audio_path"]) for entry in json.loads(files["clips.seglst.json"])]
    assert clips == [("talker-1", "talker-1-0001.wav"), ("unassigned", "unassigned-0001.wav")]
    assert Result.model_validate_json(files["result.json"]) == result_with(None, "Zoë Li")


def test_audacity_gets_a_label_for_each_segment():
    result = result_with(None, "Zoë\tLi\n").model_copy(update={"unassigned": [Segment(start=3, end=4)]})
    assert text_files(result)["talkers.labels.txt"].splitlines()[:3] == [
        "1.100000\t1.300000\ttalker-1",
        "2.100000\t2.300000\tZoë Li",
        "3.000000\t4.000000\tunassigned",
    ]


def test_reaper_gets_a_named_track_for_each_file_whatever_the_names():
    lines = text_files(result_with(None, 'Al "Bo" Li', "\"'`\n>"))["talkers.rpp"].splitlines()
    assert [line.removeprefix("    NAME ") for line in lines if line.startswith("    NAME")] == [
        '"talker-1"',
        """'Al "Bo" Li'""",
        "`\"'' >`",
        '"residual"',
    ]
    words = [line.split() for line in lines]
    files = [line[1] for line in words if line[0] == "FILE"]
    assert files == ['"talker-1.wav"', '"talker-2.wav"', '"talker-3.wav"', '"residual.wav"']
    assert [line[1] for line in words if line[0] == "MUTESOLO"] == ["0", "0", "0", "1"]
    assert {float(line[1]) for line in words if line[0] == "LENGTH"} == {10}
    assert sum(line[0].startswith("<") for line in words) == words.count([">"]) == 13


def test_no_name_breaks_the_rttm_or_merges_two_talkers():
    names = ["Al Li", "Al_Li", 'x\nSPEAKER\u2028"y', None, "talker-4", " ", "unassigned"]
    lines = [line.split() for line in text_files(result_with(*names))["talkers.rttm"].splitlines()]
    assert {len(fields) for fields in lines} == {10}
    assert len({fields[7] for fields in lines} - {"unassigned"}) == len(names)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("réunion du 3 mai (2).wav", "réunion_du_3_mai_2"),
        ("C:\\takes\\ZOOM0001.WAV", "ZOOM0001"),
        ("../../<b>\r\n;.flac", "b"),
        ("會議.v2.wav", "會議.v2"),
        ("???.wav", "recording"),
    ],
)
def test_the_recordings_id_comes_from_its_name(name, expected):
    assert recording_id(name) == expected
