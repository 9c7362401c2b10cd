"""Result folders whose every sample is known, in the form that the first release stored."""

import json

import numpy as np
import soundfile

from tests.scenes import voice

SECONDS = 12
SEGMENTS = {"talker-1": [(0.5, 3), (6, 8)], "talker-2": [(2.5, 5)], "talker-3": [(8.5, 10)]}
AZIMUTHS = {"talker-1": 90, "talker-2": 270, "talker-3": 350}
UNASSIGNED = (10.5, 11.5)


def spoken(number, segments, rate, peak):
    """A voice that is open a little beyond its segments, as a real track is."""
    times = np.arange(SECONDS * rate) / rate
    sound = np.resize(voice(number % 3, 8, rate=rate), len(times))
    sound = sound / np.abs(sound).max() + np.random.default_rng(number).normal(0, 0.003, len(times))
    return peak * sound * sum((times > start - 0.25) & (times < end + 0.25) for start, end in segments)


def stored(folder, *, rate=16000, suffix="wav", peaks=(0.4, 0.1, 0.02), subtype="PCM_24", **fields):
    folder.mkdir()
    sounds = {
        talker: spoken(number, segments, rate, peak)
        for number, ((talker, segments), peak) in enumerate(zip(SEGMENTS.items(), peaks, strict=True))
    }
    room = np.random.default_rng(9).normal(0, peaks[1] / 200, SECONDS * rate)
    sounds["residual"] = spoken(3, [UNASSIGNED], rate, peaks[1]) + room
    for name, samples in sounds.items():
        soundfile.write(folder / f"{name}.{suffix}", samples, rate, subtype)
    talkers = [
        {
            "id": talker,
            "name": "Zoë" if talker == "talker-2" else None,
            "track": f"{talker}.{suffix}",
            "azimuth_deg": AZIMUTHS[talker],
            "elevation_deg": 10,
            "segments": [{"start": start, "end": end} for start, end in segments],
            "scores": {"sdr_db": 20, "reference": f"{talker}.flac"},
        }
        for talker, segments in SEGMENTS.items()
    ]
    document = {
        "version": 1,
        "method": "spatial",
        "input": {"format": "ambix", "format_from": "sound", "channels": 4, "sample_rate": 48000, "duration": SECONDS},
        "output": {"sample_rate": rate, "samples": SECONDS * rate, "residual": f"residual.{suffix}"},
        "talkers": talkers,
        "unassigned": [{"start": UNASSIGNED[0], "end": UNASSIGNED[1]}],
        "warnings": [{"code": "unassigned_speech", "message": "1.0 s of speech fits no talker"}],
    }
    (folder / "result.json").write_text(json.dumps(document | fields))
    return folder


def sounds_in(folder):
    """The tracks and the residual, by id."""
    paths = [*folder.glob("talker-?.*"), *folder.glob("residual.*")]
    return {path.stem: soundfile.read(path)[0] for path in paths}
