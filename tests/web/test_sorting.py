"""The page sorts a drop out as `unmingle submit` does."""

import struct

import numpy as np
import soundfile
from playwright.sync_api import expect

from tests.support.programs import eventually
from tests.web.driving import as_file, button, choose, drop, guide, inputs_of, shown_job_id, wav
from unmingle.batch.discovery import find_recordings

RATE = 16000
FULL = 2**29 // 8  # Frames of four channels at which recorders start a new file.

# Name: channels, frames, time stamp.
CARD = {
    "ZOOM0001.WAV": (4, RATE, 0),
    "ZOOM0002.WAV": (4, RATE, 0),
    **{f"monday/take_{role}.wav": (1, RATE, 0) for role in "WXYZ"},
    **{f"monday/deep/b_Tr{n}.wav": (1, RATE + n, 0) for n in (1, 2, 3)},
    **{f"monday/uneven_ch{n}.wav": (1, 2 * n * RATE, 0) for n in (1, 2, 3)},
    **{f"numbers/plain_{n}.wav": (1, RATE, 0) for n in (1, 2, 3)},
    **{f"numbers/stamped_{n}.wav": (1, RATE, 7) for n in (1, 2, 3)},
    **{f"parts/talk-part{n}.wav": (4, RATE, 0) for n in (9, 10, 12)},
    **{f"parts/paused part {n}.wav": (4, RATE, 9 * n * RATE) for n in (1, 2)},
    **{f"parts/ZOOM0004_LR-000{n}.WAV": (4, RATE, 0) for n in (1, 2)},
    "split/T001.WAV": (4, FULL, RATE),
    "split/T002.WAV": (4, RATE, RATE + FULL),
    "split/T003.WAV": (4, RATE, 2 * RATE + FULL),
    "split/x_001.WAV": (4, FULL, 0),
    "split/x_001_0002.WAV": (4, RATE, 0),
    **{f"ami/ES2002a.Array1-0{n}.wav": (1, RATE, 0) for n in range(1, 9)},
    **{f"ami/ES2002a.{name}.wav": (1, RATE, 0) for name in ("Headset-0", "Lapel-1", "Mix-Headset")},
    ".hidden/secret.wav": (4, RATE, 0),
}


def write_silence(path, channels, frames, stamp):
    """A sparse Broadcast WAV file."""
    size = 2 * channels * frames
    chunks = b"fmt " + struct.pack("<IHHIIHH", 16, 1, channels, RATE, 2 * channels * RATE, 2 * channels, 16)
    chunks += b"bext" + struct.pack("<I338xQ256x", 602, stamp) + b"data" + struct.pack("<I", size)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", 4 + len(chunks) + size) + b"WAVE" + chunks)
        file.truncate(file.tell() + size)


def test_a_folder_gives_the_recordings_that_submit_finds(page, idle_server, tmp_path):
    card = tmp_path / "card"
    for name, shape in CARD.items():
        write_silence(card / name, *shape)
    for n in (1, 2, 3):
        soundfile.write(card / f"lossless.mic{n}.flac", np.zeros(RATE), RATE)
    (card / "notes.txt").write_text("no recording")
    page.goto(idle_server.url)
    drop(page, card)

    expect(page.get_by_role("radio", name="As sorted above")).to_be_checked()
    shown = [one.locator("strong").all_inner_texts() for one in page.locator(".chosen li:not(.unused)").all()]
    found = find_recordings([card], "auto").items
    assert sorted(shown) == sorted([str(file.relative_to(tmp_path)) for file in one.group.files] for one in found)
    assert sum(len(files) > 1 for files in shown) == 9


def test_each_recording_takes_its_own_guide_and_its_folders_options(page, idle_server, talk, tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        (tmp_path / day / "take.wav").write_bytes(talk.read_bytes())
    (tmp_path / "monday/take.rttm").write_bytes(guide("", "anna")["buffer"])
    (tmp_path / "unmingle.toml").write_text("batch = \"a # week\"  # all days\nformat = 'ambix'\n")
    (tmp_path / "tuesday/unmingle.toml").write_text('format = "fuma"\nazimuths = [\n  40,\n  160,\n]\n')
    page.goto(idle_server.url)
    drop(page, tmp_path)
    button(page, "Separate").click()

    def both():
        jobs = idle_server.http.get("/v1/jobs", params={"batch": "a # week"}).json()["jobs"]
        return len(jobs) == 2 and jobs

    tuesday, monday = eventually(both)
    assert sorted(inputs_of(monday)) == [("file", "take.wav"), ("rttm", "take.rttm")]
    assert inputs_of(tuesday) == [("file", "take.wav")]
    assert [monday["options"]["format"], monday["options"]["azimuths"]] == ["ambix", None]
    assert [tuesday["options"]["format"], tuesday["options"]["azimuths"]] == ["fuma", [40, 160]]


def test_mono_files_with_a_guide_are_one_guided_recording(page, idle_server, talk):
    channels = [wav(f"{name}.wav", one) for name, one in zip("abcd", soundfile.read(talk)[0].T, strict=True)]
    page.goto(idle_server.url)
    choose(page, *channels, guide("who.rttm", "anna"))
    button(page, "Separate").click()

    expected = [*(("file", f"{name}.wav") for name in "abcd"), ("rttm", "who.rttm")]
    assert sorted(inputs_of(idle_server.job(shown_job_id(page)))) == expected


def test_what_cannot_be_used_is_said(page, idle_server, talk, tmp_path):
    page.goto(idle_server.url)
    drop(page, tmp_path)
    expect(page.get_by_role("alert")).to_contain_text("No recording was found")

    choose(page, as_file("a.wav", talk), as_file("b.wav", talk), guide("c.rttm", "anna"))
    expect(page.locator(".chosen .unused")).to_contain_text("no recording has this namec.rttm")
