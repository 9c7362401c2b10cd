import importlib.util
from pathlib import Path
from typing import get_args

import pytest

from dsp.catalog import METHODS, check_method
from dsp.errors import InputError
from dsp.options import Options
from dsp.options.method import DEFAULTS, MethodName, MethodOptions


def check(kind="b-format", seconds=10, guided=False, **options):
    check_method(Options.parse(options), kind=kind, seconds=seconds, guided=guided)


def test_every_method_has_a_row_defaults_and_code():
    assert list(METHODS) == list(get_args(MethodName)) == list(DEFAULTS)
    assert all(importlib.util.find_spec(method.module) for method in METHODS.values())


def test_the_docs_name_every_method_and_parameter():
    page = (Path(__file__).parents[2] / "docs" / "methods.md").read_text(encoding="utf-8")
    assert [name for name in (*METHODS, *MethodOptions.model_fields) if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"method": "chen", "kind": "triangle"}, "use spatial or zhang"),
        ({"method": "zhang"}, "use spatial or chen"),
        ({"method": "zhang", "kind": "array"}, "use spatial$"),
        ({"method": "gunel", "guided": True}, "guide; use spatial"),
        ({"method": "sawada", "azimuths": "10,90"}, "azimuths; use spatial or chen"),
        ({"method": "sawada", "seconds": 120.5}, "at most 120 s, and the recording has 120.5 s"),
        ({"method": "wang", "talkers": 3}, "or set inputs to with-pressure"),
        ({"method": "wang", "min_talkers": 4, "inputs": "Capsules"}, "not 4; use spatial or chen$"),
        ({"reliability": "false"}, "not an option of method spatial; leave it out, or use chen or gunel or shujau"),
        ({"method": "chen", "inputs": "capsules"}, "use sawada or wang"),
        ({"method": "gunel", "reliability_deg": 20}, "needs the reliability rule"),
        ({"method": "chen", "frame_samples": 1000}, "power of two"),
    ],
)
def test_refusals_name_the_way_out(job, message):
    with pytest.raises(InputError, match=message):
        check(**job)


@pytest.mark.parametrize(
    "job",
    [
        {"method": "chen", "seconds": 3600, "azimuths": "10,90"},
        {"method": "zhang", "kind": "triangle", "seconds": 3600},
        {"method": "wang", "kind": None, "seconds": None, "max_talkers": 8},
        {"method": "wang", "seconds": 120, "talkers": 3, "inputs": "with-pressure"},
    ],
)
def test_what_a_method_can_do_passes(job):
    check(**job)


def test_reliability_is_on_by_default_for_chen_only():
    assert [Options(method=name).reliable_deg for name in ("chen", "gunel", "shujau")] == [30, None, None]
    assert Options(method="chen", reliability=False).reliable_deg is None
    assert Options(method="shujau", reliability=True, reliability_deg=20).reliable_deg == 20


@pytest.mark.parametrize("method", METHODS)
def test_stored_options_and_stated_defaults_are_valid(method):
    options = Options(method=method)
    assert Options.parse(options.model_dump(mode="json")) == options
    stated = {name: value for name, value in METHODS[method].parameters.items() if name != "reliability_deg"}
    assert Options(method=method, **stated).model_dump(include=set(stated)) == stated
