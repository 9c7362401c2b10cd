import json

import pytest

from tests.dsp.made_results import stored
from unmingle.cli import main


def test_edits_are_made_in_the_order_given(tmp_path, capsys):
    edits = [
        "--move",
        "1,new,6,8",
        "--merge",
        "talker-4, 3",
        "--discard",
        "2",
        "--rename",
        "4=A=B",
        "--mix-lufs",
        "-23",
    ]
    assert main(["edit", str(stored(tmp_path / "a")), "--out", str(tmp_path / "b"), *edits]) == 0
    talkers = json.loads((tmp_path / "b" / "result.json").read_text())["talkers"]
    assert [(one["id"], one["name"], len(one["segments"])) for one in talkers] == [
        ("talker-1", None, 1),
        ("talker-4", "A=B", 2),
    ]
    assert "-23.0 LUFS" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--move", "1,2,3,5,6"], "FROM,TO,START,END"),
        (["--move", "1,2,0:30,40"], "start is '0:30'"),
        (["--rename", "Anna"], "ID=NAME"),
        (["--discard", "7"], "no talker 'talker-7'"),
        (["--talkers", "2"], "unrecognized"),
    ],
)
def test_a_mistake_is_named(tmp_path, capsys, words, told):
    with pytest.raises(SystemExit, match="2"):
        raise SystemExit(main(["edit", str(stored(tmp_path / "a")), "--out", str(tmp_path / "b"), *words]))
    assert told in capsys.readouterr().err
