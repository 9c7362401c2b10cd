import pytest

from dsp.devices import DEVICES
from dsp.errors import InputError
from dsp.options import Options

POSITIONS = ((0.03, 0, 0), (0, 0.03, 0), (-0.03, 0, 0.01))


@pytest.mark.parametrize(
    "typed",
    [
        "0.03,0,0; 0,0.03,0; -0.03,0,0.01",
        "[[0.03, 0, 0], [0, 0.03, 0], [-3e-2, 0, 0.01]]",
        ".03 0 0\n0 .03 0\n-.03 0 .01",
        POSITIONS,
    ],
)
def test_positions_as_people_type_them(typed):
    options = Options.parse({"mic_positions": typed})
    assert options.mic_positions == POSITIONS
    assert Options.parse(options.model_dump(mode="json")) == options


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"format": "array"}, "needs mic_positions"),
        ({"format": "ambix", "mic_positions": POSITIONS}, "format array"),
        ({"format": "fuma", "side_cm": 5}, "only for format triangle"),
        ({"mic_positions": "3,0,0; 0,3,0; -3,0,0"}, "give metres"),
        ({"mic_positions": "0,0,0; 0,0,0; .1,0,0"}, "same place"),
        ({"mic_positions": "0,0; .1,0; 0,.1; .1,.1"}, "three numbers"),
        ({"mic_positions": "0,0; .1,0; 0,.1; .1,.1; .2,0; 0,.2"}, "x,y,z"),
        ({"mic_positions": "0,0,0; .1,0,0"}, "at least 3"),
        ({"channels": "0,1,2"}, "channels has '0': each must be at least 1"),
        ({"channels": "1,2,2"}, "twice"),
        ({"channels": "1-4", "playback_channels": "4"}, "both"),
        ({"device": "ami", "format": "ambix"}, "device sets"),
        ({"device": "ami", "mic_positions": POSITIONS}, "device sets"),
    ],
)
def test_impossible_geometry_is_refused(values, words):
    with pytest.raises(InputError, match=words):
        Options.parse(values)


@pytest.mark.parametrize(
    ("typed", "channels"),
    [("5-8", (5, 6, 7, 8)), ("1, 3 – 5", (1, 3, 4, 5)), ("4-2", (4, 3, 2)), ("1,2; 3,4", (1, 2, 3, 4))],
)
def test_channels_as_people_type_them(typed, channels):
    assert Options(channels=typed).channels == channels


@pytest.mark.parametrize("device", DEVICES.values(), ids=DEVICES)
def test_each_device_is_an_array_that_could_be_typed(device):
    typed = Options(**device.model_dump(include={"channels", "playback_channels", "mic_positions"}))
    assert typed.positions == Options(device=device.name.upper()).positions
    assert max(device.channels + device.playback_channels) <= device.file_channels
