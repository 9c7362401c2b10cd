import subprocess
import sys

import numpy as np
import pytest

from dsp.errors import InputError
from dsp.limits import Limits
from dsp.options import Options
from dsp.read.precheck import precheck
from tests.recordings import encoded, saved

FILES = {
    "0": encoded(np.zeros((4, 32000))),
    "1": encoded(np.zeros((4, 8000))),
    "2": encoded(np.zeros(48000)),
    "3": b"SPEAKER a 1 0 1 <NA> <NA> b <NA> <NA>\n",
}


def check(folder, **limits):
    first, second, reference, guide = saved(folder, FILES)
    names = {first: "part one.wav", reference: "anna.wav"}
    return precheck(
        [first, second], Options(), references=[reference], guide=guide, names=names, limits=Limits(**limits)
    )


def test_the_length_is_that_of_all_parts(tmp_path):
    assert check(tmp_path).seconds == 2.5


@pytest.mark.parametrize(
    ("limit", "value", "code", "words"),
    [
        ("max_bytes", 500_000, "too_large", "500000"),
        ("max_seconds", 2.2, "too_long", "'part one.wav' with 1 more"),
        ("max_seconds", 2.8, "too_long", "anna.wav"),
        ("max_channels", 3, "too_many_channels", "4 channels"),
        ("max_parts", 1, "too_many_files", "2 parts"),
        ("max_references", 0, "too_many_files", "1 references"),
        ("max_guide_bytes", 10, "too_large", "guide"),
    ],
)
def test_a_limit_is_named_when_it_is_passed(tmp_path, limit, value, code, words):
    with pytest.raises(InputError, match=limit) as refusal:
        check(tmp_path, **{limit: value})
    assert refusal.value.code == code
    assert words in refusal.value.message


def test_it_loads_neither_numba_nor_scipy():
    program = "import sys, dsp.read.precheck, dsp.export; sys.exit(bool({'numba', 'scipy', 'av'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
