import re
from pathlib import Path

from dsp.devices import DEVICES
from dsp.options import Options


def test_the_manual_lists_each_device_as_the_table_has_it():
    manual = (Path(__file__).parents[2] / "docs" / "recordings.md").read_text(encoding="utf-8")
    table = re.search(r"\| `device` \|.*\n.*\n((?:\|.*\n)+)", manual)[1]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    assert [row[0] for row in rows] == list(DEVICES)
    for name, title, count, channels, playback, checked in rows:
        device, typed = DEVICES[name], Options(channels=channels, playback_channels=playback)
        assert (title, int(count), checked == "yes") == (device.title, device.file_channels, device.checked)
        assert (typed.channels, typed.playback_channels) == (device.channels, device.playback_channels)
