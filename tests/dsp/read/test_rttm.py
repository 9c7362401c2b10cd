import pytest

from dsp.errors import InputError
from dsp.options import Options
from dsp.read.rttm import read_rttm
from dsp.separation import Turn
from tests.recordings import codes

CLEAN = "SPEAKER talk 1 0.50 2.25 <NA> <NA> Zoë <NA> <NA>\nSPEAKER talk 1 2.00 1.50 <NA> <NA> 2 <NA> <NA>\n"
TURNS = (Turn("Zoë", 0.5, 2.75), Turn("2", 2.0, 3.5))


def read(folder, text, seconds=10, **options):
    path = folder / "guide"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    guide = read_rttm(path, "mine.rttm", recording_names=["Talk.wav"], options=Options.parse(options))
    return guide.within(seconds)


def line(start, duration, talker="a"):
    return f"SPEAKER talk 1 {start} {duration} <NA> <NA> {talker} <NA> <NA>\n"


SAME = {
    "clean": CLEAN,
    "from Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs and blank lines": "\n" + CLEAN.replace(" ", " \t").replace("\n", " \n\n"),
    "nine fields": CLEAN.replace(" <NA>\n", "\n"),
    "eight fields": CLEAN.replace(" <NA> <NA>\n", "\n"),
    "a confidence": CLEAN.replace("<NA> <NA>\n", "0.93 <NA>\n"),
    "a confidence of 1": CLEAN.replace("<NA> <NA>\n", "1 <NA>\n"),
    "confidences in percent": (CLEAN.replace("<NA> <NA>\n", "93\n") + CLEAN.replace("<NA> <NA>\n", "7\n")),
    "a whole confidence among fractions": CLEAN.replace("<NA> <NA>\n", "0.9\n") + CLEAN.replace("<NA> <NA>\n", "1\n"),
    "decimal commas": CLEAN.replace(".", ","),
    "lower case": CLEAN.replace("SPEAKER", "speaker").replace("<NA>", "<na>"),
    "comments and other records": ";; by hand\n# note\nSPKR-INFO talk 1 <NA> <NA> <NA> unknown Zoë <NA>\n" + CLEAN,
    "unsorted, repeated and empty turns": line(2, 1.5, 2) + CLEAN + line(1, 0.5, "Zoë") + line(5, 0, "nobody"),
    "another name with spaces": CLEAN.replace("talk", "meeting of 3 May 2"),
    "among other recordings": CLEAN.replace("talk", "other").replace("Zoë", "Al") + CLEAN,
    "an accent typed apart": CLEAN.replace("ë", "e\u0308"),
}


@pytest.mark.parametrize("case", SAME)
def test_guides_as_people_save_them(tmp_path, case):
    assert read(tmp_path, SAME[case]) == (TURNS, [])


@pytest.mark.parametrize("name", ["Anna Maria Meier", "Speaker 1", "Speaker 1 2"])
def test_names_may_hold_spaces(tmp_path, name):
    assert read(tmp_path, line(1, 2, name))[0] == (Turn(name, 1, 3),)


@pytest.mark.parametrize("ending", ["", " <NA>", " 0.93", " 0.93 <NA>"])
@pytest.mark.parametrize("names", [("Speaker 1", "Speaker 2"), ("Host 1", "Guest 1", "Guest 2"), ("Anna", "Guest 47")])
def test_numbered_talkers_stay_apart_with_any_count_of_fields(tmp_path, names, ending):
    text = "".join(line(start, 1, name) for start, name in enumerate(names)).replace(" <NA> <NA>\n", ending + "\n")
    assert tuple(turn.talker for turn in read(tmp_path, text)[0]) == names


def test_turns_are_kept_inside_the_recording(tmp_path):
    assert read(tmp_path, line(-0.1, 2) + line(8, 3)) == ((Turn("a", 0, 1.9), Turn("a", 8, 10)), [])
    turns, notices = read(tmp_path, line(1, 8) + line(20, 1, "b"))
    assert (turns, codes(notices)) == ((Turn("a", 1, 9),), ["guide_too_long"])


REFUSED = {
    "empty": ("", "no turns"),
    "UTF-16": (CLEAN.encode("utf-16"), "UTF-8"),
    "UTF-16 without a mark": (line(1, 2).encode("utf-16-le"), "UTF-8"),
    "another format": ("start,end,speaker\n0,1,a\n", "line 1"),
    "clock times": (CLEAN + line("0:04", 1), "line 3"),
    "not a number": (line("nan", 1), "line 1"),
    "a negative duration": (line(3, -1), "negative"),
    "no name": (line(1, 1, "<NA>"), "name"),
    "milliseconds": (line(500, 2250) + line(0, 400), "in seconds"),
    "end times": (line(1, 3) + line(4, 6) + line(7, 9), "durations"),
    "other recordings": (CLEAN.replace("talk", "x") + CLEAN.replace("talk", "y"), "several recordings"),
    "too many talkers": ("".join(line(1, 1, f"t{number}") for number in range(17)), "17 talkers"),
    "an endless line": ("SPEAKER " + "1 " * 100_000, "line 1"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause(tmp_path, case):
    text, words = REFUSED[case]
    with pytest.raises(InputError, match=words) as refusal:
        read(tmp_path, text)
    assert refusal.value.code == "invalid_guide"
    assert "'mine.rttm'" in refusal.value.message


def test_the_guide_must_agree_with_the_talker_count(tmp_path):
    with pytest.raises(InputError, match="names 2 talkers, but the options allow exactly 3"):
        read(tmp_path, CLEAN, talkers=3)
