import json
import os
import pty
import re
import subprocess
import sys
import termios

import numpy as np
import pytest
import soundfile

from dsp.options import MethodOptions, Options
from tests.recordings import encoded
from tests.scenes import conversation, overlapped, sdr_gains_db, voice
from unmingle.cli import main

SCENE = overlapped("b-format", (330, 100))


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SCENE.write(tmp_path / "talk.wav")


def test_flags_reach_the_job_and_the_talkers_are_listed(tmp_path, capsys):
    flags = "--format AmbiX --method chen --no-reliability --azimuths -30,100 --output-format flac --clips"
    assert main(["separate", "talk.wav", "--out", "new/out", *flags.split()]) == 0
    result = json.loads((tmp_path / "new" / "out" / "result.json").read_text())
    assert sorted(talker["azimuth_deg"] for talker in result["talkers"]) == pytest.approx([100, 330], abs=5)
    tracks = [soundfile.read(tmp_path / "new" / "out" / talker["track"])[0] for talker in result["talkers"]]
    assert sdr_gains_db(SCENE, tracks).min() > 3
    assert {clip["talker"] for clip in result["clips"]} == {"talker-1", "talker-2"}
    printed = capsys.readouterr()
    assert printed.out.startswith("2 talkers in 4.0 s")
    assert ("talker-2.flac" in printed.out, printed.err) == (True, "")


@pytest.mark.slow
def test_a_known_voice_names_its_talker(tmp_path, capsys, with_voice_model):
    conversation("b-format", (40, 160), seconds=12).write(tmp_path / "talk.wav")
    soundfile.write(tmp_path / "Anna Li.flac", voice(1, 10, start_s=9), 16000)
    assert main(["separate", "talk.wav", "--out", "out", "--voice", "Anna Li.flac"]) == 0
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    assert [(talker["name"], round(talker["azimuth_deg"], -1)) for talker in result["talkers"]] == [
        (None, 40),
        ("Anna Li", 160),
    ]
    assert (result["voice_model"], result["talkers"][1]["name_confidence"] > 0.9) == ("used", True)
    assert "(Anna Li, by voice, " in capsys.readouterr().out


def test_warnings_go_to_standard_error(tmp_path, capsys):
    (tmp_path / "cut.wav").write_bytes(encoded(np.zeros((4, 32000)))[:-5000])
    assert main(["separate", "cut.wav", "--out", "out"]) == 0
    assert "unmingle: warning: 'cut.wav' is cut short" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "variables", "cause"),
    [
        ("missing.wav --out out", {}, "'missing.wav' does not exist"),
        (". --out out", {}, "is not a file"),
        ("talk.wav --out talk.wav", {}, "cannot write into the folder"),
        ("talk.wav --out out --format quad", {}, "format is 'quad'"),
        ("talk.wav --out out --rttm talk.wav", {}, "rttm guide"),
        ("talk.wav --out out --talker 2", {}, "--talker 2 (see unmingle separate --help)"),
        ("talk.wav", {}, "--out"),
        ("talk.wav --out out --sample-rate 96000", {}, "8000 to 48000, or source"),
        ("talk.wav --out out --voice talk.wav", {}, "needs the voice model"),
        ("talk.wav --out out", {"UNMINGLE_VOICE_MODEL": "nowhere"}, "'nowhere' cannot be used"),
        ("talk.wav --out out", {"UNMINGLE_MAX_SECONDS": "2"}, "limit of 2 s"),
        ("talk.wav --out out", {"UNMINGLE_MAX_BYTES": "lots"}, "UNMINGLE_MAX_BYTES is 'lots'"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2(tmp_path, capsys, monkeypatch, words, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit) as stopped:
        sys.exit(main(["separate", *words.split()]))
    [line] = capsys.readouterr().err.splitlines()
    assert (stopped.value.code, cause in line) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["talk.wav"]


def test_a_terminal_shows_progress(tmp_path):
    (tmp_path / "quiet.wav").write_bytes(encoded(np.zeros((4, 16000))))
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(
        [sys.executable, "-m", "unmingle", "separate", "quiet.wav", "--out", "out"], stderr=terminal, check=True
    )
    os.close(terminal)
    assert b"0%" in os.read(screen, 4096)
    os.close(screen)


def test_help_gives_a_list_as_it_would_be_typed(capsys):
    with pytest.raises(SystemExit):
        main(["separate", "--help"])
    assert f"Default: {','.join(Options().metrics)}." in " ".join(capsys.readouterr().out.split())


def test_help_has_every_option_with_the_papers_parameters_last(capsys):
    with pytest.raises(SystemExit):
        main(["separate", "--help"])
    flags = [flag.replace("-", "_") for flag in re.findall(r"^  --([a-z-]+)", capsys.readouterr().out, re.MULTILINE)]
    assert set(flags) >= set(Options.model_fields)
    assert flags[flags.index("method") :] == list(MethodOptions.model_fields)


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "unmingle", "separate", "--help"], capture_output=True, text=True
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--mic-positions" in done.stdout
    assert not loaded & {"numpy", "numba", "httpx", "sqlalchemy", "fastapi", "celery"}
