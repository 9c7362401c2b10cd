"""Results made by hand, for what reads a finished one."""

from itertools import zip_longest

import numpy as np
import soundfile

from dsp.result import Result


def result_of(*segments, names=(), unassigned=(), seconds=60, rate=16000, suffix="wav"):
    """One talker for each list of (start, end)."""
    talkers = [
        {
            "id": f"talker-{number}",
            "name": name,
            "track": f"talker-{number}.{suffix}",
            "azimuth_deg": None,
            "elevation_deg": None,
            "segments": _segments(spans),
            "scores": {},
        }
        for number, (spans, name) in enumerate(zip_longest(segments, names), 1)
    ]
    return Result(
        method="spatial",
        input={"format": "ambix", "format_from": "option", "channels": 4, "sample_rate": rate, "duration": seconds},
        output={"sample_rate": rate, "samples": round(seconds * rate), "residual": f"residual.{suffix}"},
        talkers=talkers,
        unassigned=_segments(unassigned),
    )


def written(folder, result, tracks, residual=None):
    residual = np.zeros(result.output.samples) if residual is None else residual
    files = [*(talker.track for talker in result.talkers), result.output.residual]
    for file, samples in zip(files, [*tracks, residual], strict=True):
        soundfile.write(folder / file, samples, result.output.sample_rate, "PCM_24")


def _segments(spans):
    return [{"start": start, "end": end} for start, end in spans]
