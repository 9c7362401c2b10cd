import struct

import pytest

from unmingle import UnmingleError
from unmingle.batch.discovery import find_recordings
from unmingle.cli import main

RATE = 48_000
NOON = 12 * 3600 * RATE
FULL = (2**31 - 2**17) // 8


def record(path, frames=RATE, clock=0, channels=4):
    """A silent 16-bit broadcast WAV. It is sparse, so one of 2 GiB costs nothing."""
    size = 2 * channels * frames
    bext = bytes(338) + struct.pack("<Q", clock) + bytes(256)
    form = struct.pack("<HHIIHH", 1, channels, RATE, 2 * channels * RATE, 2 * channels, 16)
    body = b"WAVEbext" + struct.pack("<I", len(bext)) + bext + b"fmt \x10\0\0\0" + form + b"data"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", len(body) + 4 + size) + body + struct.pack("<I", size))
        file.truncate(file.tell() + size)


def found_in(*paths, join="auto"):
    return {str(item.name): [path.name for path in item.group.files] for item in find_recordings(paths, join).items}


def doubts(folder):
    return [doubt for item in find_recordings([folder], "auto").items for doubt in item.group.doubts]


@pytest.mark.parametrize(
    "stems",
    [
        ("ZOOM0001", "ZOOM0002"),
        ("210101_001", "210101_002"),
        ("TASCAM_0001", "TASCAM_0002"),
        ("09Y10M15-001", "09Y10M15-002"),
        ("Scene001-T001", "Scene001-T002"),
        ("meeting", "meeting-0001"),
        ("counterpart1", "counterpart2"),
        ("monday-part1", "tuesday-part2"),
        ("ZOOM0001-0001", "ZOOM0002-0002"),
    ],
)
@pytest.mark.parametrize("clocks", [(0, 0), (NOON, NOON + RATE)], ids=["no clock", "record-run timecode"])
def test_numbered_takes_stay_apart(tmp_path, stems, clocks):
    for stem, clock in zip(stems, clocks, strict=True):
        record(tmp_path / f"{stem}.WAV", clock=clock)
    assert found_in(tmp_path) == {stem: [f"{stem}.WAV"] for stem in stems}
    assert len(doubts(tmp_path)) == any(clocks)


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("ZOOM0004_LR-{:04}.WAV", "ZOOM0004_LR"), ("talk.part{}.wav", "talk"), ("talk (Part {}).wav", "talk")],
)
def test_parts_by_name_join_in_order(tmp_path, pattern, name):
    names = [pattern.format(number) for number in range(1, 12)]
    for one in names:
        record(tmp_path / one)
    assert found_in(tmp_path) == {name: names}
    assert len(found_in(tmp_path, join="never")) == 11


@pytest.mark.parametrize(
    ("stems", "clocks", "joined"),
    [
        (("ZOOM0001", "ZOOM0002"), (NOON, NOON + FULL), True),
        (("ZOOM0001", "ZOOM0002"), (2 * NOON - RATE, FULL - RATE), True),  # Over midnight.
        (("ZOOM0001", "ZOOM0002"), (NOON, NOON + FULL + 5 * RATE), False),
        (("ZOOM0001", "ZOOM0002"), (0, 0), False),
        (("210101_001", "210101_001_0002"), (0, 0), True),
        (("TASCAM_0007", "TASCAM_0008"), (NOON, NOON), True),
        (("TASCAM_0007", "TASCAM_0008"), (NOON, NOON + FULL + 5 * RATE), False),
        (("TASCAM_0007", "TASCAM_0009"), (0, 0), False),
    ],
)
def test_a_full_file_goes_on_only_where_clock_or_name_agree(tmp_path, stems, clocks, joined):
    record(tmp_path / f"{stems[0]}.WAV", FULL, clocks[0])
    record(tmp_path / f"{stems[1]}.WAV", RATE, clocks[1])
    assert len(found_in(tmp_path)) == 2 - joined
    assert len(doubts(tmp_path)) == (not joined)


def test_the_take_after_a_split_one_stays_apart(tmp_path):
    record(tmp_path / "T001.WAV", FULL, NOON)
    record(tmp_path / "T002.WAV", RATE, NOON + FULL)
    record(tmp_path / "T003.WAV", RATE, NOON + FULL + RATE)
    assert found_in(tmp_path) == {"T001": ["T001.WAV", "T002.WAV"], "T003": ["T003.WAV"]}


@pytest.mark.parametrize(("second", "clock", "cause"), [(3, 0, "not consecutive"), (2, NOON + 600 * RATE, "time")])
def test_parts_with_a_gap_stay_apart_with_a_note(tmp_path, second, clock, cause):
    record(tmp_path / "talk-part1.wav", clock=NOON)
    record(tmp_path / f"talk-part{second}.wav", clock=clock)
    assert len(found_in(tmp_path)) == 2
    assert cause in doubts(tmp_path)[0]
    assert found_in(tmp_path, join="folder") == {tmp_path.name: ["talk-part1.wav", f"talk-part{second}.wav"]}


def test_a_damaged_part_is_not_skipped_over(tmp_path):
    record(tmp_path / "talk-part1.wav")
    (tmp_path / "talk-part2.wav").touch()
    record(tmp_path / "talk-part3.wav")
    assert found_in(tmp_path) == {"talk": ["talk-part1.wav", "talk-part2.wav", "talk-part3.wav"]}


@pytest.mark.parametrize(
    ("labels", "clock", "joined"),
    [
        ("W X Y Z", 0, True),
        ("BLD BRU FLU FRD", 0, True),
        ("Tr1 Tr2 Tr3", 0, True),
        ("1 2 3", NOON, True),
        ("1 2 3", 0, False),
        ("amy bob eve", NOON, False),
        ("part1 part2 part3", 0, False),
    ],
)
def test_mono_files_join_only_as_channels(tmp_path, labels, clock, joined):
    takes = {take: [f"{take}_{label}.wav" for label in labels.split()] for take in ("T001", "T002")}
    for name in (name for names in takes.values() for name in names):
        record(tmp_path / name, clock=clock, channels=1)
    assert found_in(tmp_path) == takes if joined else len(found_in(tmp_path)) == 6


def test_an_ami_meeting_is_its_arrays_without_the_headsets(tmp_path):
    arrays = {array: [f"{array}-{mic:02}.wav" for mic in range(1, 9)] for array in ("ES2002a.Array1", "ES2002a.Array2")}
    close = {f"ES2002a.{name}.wav" for name in ("Headset-0", "Headset-1", "Headset-2", "Lapel-0", "Mix-Headset")}
    for name in (*arrays["ES2002a.Array1"], *arrays["ES2002a.Array2"], *close, "ES2002b.Headset-0.wav"):
        record(tmp_path / name, channels=1)
    assert found_in(tmp_path) == arrays | {"ES2002b.Headset-0": ["ES2002b.Headset-0.wav"]}
    assert {path.name for path in find_recordings(list(tmp_path.iterdir()), "auto").left_out} == close


@pytest.mark.parametrize(("frames", "joined"), [(RATE + 256, True), (None, True), (3 * RATE, False)])
def test_a_late_or_damaged_channel_stays_in_its_set(tmp_path, frames, joined):
    for role in "WXYZ":
        record(tmp_path / f"a_{role}.wav", channels=1)
    record(tmp_path / "a_Z.wav", frames, channels=1) if frames else (tmp_path / "a_Z.wav").write_text("damaged")
    assert [len(files) for files in found_in(tmp_path).values()] == ([4] if joined else [1] * 4)


def test_every_recording_gets_a_folder_of_its_own_inside_the_output(tmp_path):
    names = ["mon/a.wav", "tue/a.wav", "tue/a.flac", "tue/b.wav", "tue/B.wav", "tue/...wav", "tue/deep/ .wav"]
    for name in names:
        record(tmp_path / name)
    found = found_in(tmp_path / "mon", tmp_path / "mon/../tue", tmp_path / "tue/...wav", tmp_path / "mon/a.wav")
    assert len({name.lower() for name in found}) == sum(map(len, found.values())) == len(names)
    assert {"mon/a", "tue/a-wav", "tue/a-flac", "tue/deep/deep"} <= set(found)
    # Whether ...wav has an extension depends on the version of Python.
    assert [name for name, files in found.items() if files == ["...wav"]] in (["tue/tue"], ["tue/wav"])


def test_hidden_files_and_results_are_no_recordings(tmp_path):
    for name in ("in/a.wav", "in/._a.wav", "in/.Trashes/b.wav", "in/a/talker-1.wav", "in/notes.txt", "else/c.wav"):
        record(tmp_path / name)
    (tmp_path / "in/a/.unmingle-job.json").write_text('{"files": ["talker-1.wav"]}')
    (tmp_path / "in/linked").symlink_to(tmp_path / "else")
    (tmp_path / "in/a/loop").symlink_to(tmp_path / "in")
    assert found_in(tmp_path / "in") == {"a": ["a.wav"], "linked/c": ["c.wav"]}
    assert list(find_recordings([tmp_path / "in"], "auto").left_out) == [tmp_path / "in/notes.txt"]


def test_what_separate_wrote_is_no_recording(tmp_path):
    record(tmp_path / "a.wav")
    assert main(["separate", str(tmp_path / "a.wav"), "--out", str(tmp_path), "--method", "shujau"]) == 0
    assert (tmp_path / "mixture.wav").exists()
    assert found_in(tmp_path) == {"a": ["a.wav"]}


@pytest.mark.parametrize(("name", "cause"), [("", "no recording was found"), ("typo", "does not exist")])
def test_nothing_to_send_is_an_error(tmp_path, name, cause):
    with pytest.raises(UnmingleError, match=cause):
        found_in(tmp_path / name)
