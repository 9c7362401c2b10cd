import re
from typing import Literal

import pytest
from pydantic import BaseModel, Field, ValidationError

from dsp.errors import InputError
from dsp.options import Options
from dsp.options.mistakes import in_plain_words


@pytest.mark.parametrize(
    ("typed", "azimuths"),
    [
        ("40,160,280", (40, 160, 280)),
        ("[40.5, 160]", (40.5, 160)),
        ("40,160, 280", (40, 160, 280)),
        ("40,5; 160,25; 280", (40.5, 160.25, 280)),
    ],
)
def test_lists_as_people_type_them(typed, azimuths):
    assert Options(azimuths=typed).azimuths == azimuths


@pytest.mark.parametrize("typed", ["40,5 160,2", "40,5, 160,2", "30,60; 90,120"])
def test_commas_that_could_mean_two_things_are_refused(typed):
    with pytest.raises(InputError, match="numbers or decimals"):
        Options(azimuths=typed)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"talkers": "many"}, "talkers is 'many': it must be a whole number"),
        ({"talkers": 99}, "talkers is 99: it must be at most 16"),
        ({"side_cm": "4,2"}, "side_cm is '4,2': it must be a number, with a point before any decimals"),
        ({"clips": "maybe"}, "clips is 'maybe': it must be true or false"),
        ({"output_format": "mp5"}, "output_format is 'mp5': it must be wav or flac"),
        ({"channels": "a,b,c", "self": 1}, "channels has 'a': each must be a whole number; there is no option 'self'"),
    ],
)
def test_a_bad_value_is_named_with_what_is_expected(values, message):
    for make in (Options.parse, lambda values: Options(**values)):
        with pytest.raises(InputError) as refusal:
            make(values)
        assert (refusal.value.code, refusal.value.message) == ("invalid_option", message)


@pytest.mark.parametrize("name", Options.model_fields)
def test_no_option_is_refused_in_the_validators_words(name):
    messages = []
    for value in ("?", "", "nan", -1e9, 1e9, 2.5, [], [[0]], [["?"] * 3] * 3, {}, [1] * 99):
        try:
            Options.parse({name: value})
        except InputError as refusal:
            messages.append(refusal.message)
    assert messages
    assert not [one for one in messages if name not in one or re.search("should|valid|unable|not allowed", one)]


def test_nested_values_and_unions_are_explained_too():
    class Edit(BaseModel):
        rate: int | Literal["source"]
        name: str = Field(min_length=1)
        talker: str

    class Request(BaseModel):
        edits: list[Edit]

    with pytest.raises(ValidationError) as error:
        Request(edits=[{"rate": "fast", "name": ""}])
    assert in_plain_words(error.value.errors()).split("; ") == [
        "rate is 'fast': it must be a whole number or source",
        "name is '': it must be text of 1 or more characters",
        "talker is missing",
    ]
