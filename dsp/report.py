"""What a method found, as the `Result` that users read."""

import math
from collections.abc import Sequence
from dataclasses import replace

from dsp.names import recording_id
from dsp.options import Options
from dsp.read.load import Loaded
from dsp.result import Input, Notice, Output, PlacedSegment, Result, Scores, Segment, Talker
from dsp.separation import FoundTalker, Separation, Sound, Span


def in_speaking_order(found: Separation, recording: Input) -> Separation:
    """Talkers by their first word, with all times in whole milliseconds inside the recording."""
    talkers, seconds = [], recording.end_s
    for talker in found.talkers:
        placed = _tidied_with(talker.segments, talker.path_deg or [talker.azimuth_deg] * len(talker.segments), seconds)
        talkers.append(replace(talker, segments=tuple(placed), path_deg=tuple(placed.values())))
    talkers.sort(key=lambda talker: talker.segments[0].start if talker.segments else math.inf)
    sounds = [Sound(*span, one.azimuth_deg) for one in found.sounds for span in _tidied([Span(*one[:2])], seconds)]
    return Separation(tuple(talkers), _tidied(found.unassigned, seconds), tuple(sounds))


def report(loaded: Loaded, found: Separation, options: Options, notices: Sequence[Notice]) -> Result:
    """The result before `dsp.finish` scores and writes it."""
    rate = options.output_rate(loaded.input.sample_rate)
    result = Result(
        recording_id=recording_id(loaded.input.files[0]),
        method=options.method,
        input=loaded.input,
        output=Output(sample_rate=rate, residual=f"residual.{options.output_format}"),
        talkers=[_talker(f"talker-{number}", talker, options) for number, talker in enumerate(found.talkers, 1)],
        unassigned=[Segment(start=start, end=end) for start, end in found.unassigned],
        sounds=[_placed(*sound, options) for sound in found.sounds],
        warnings=[*loaded.notices, *notices],
    )
    result.output.samples = result.at_output_rate(loaded.frames)
    return result


def _tidied(spans: Sequence[Span], seconds: float) -> tuple[Span, ...]:
    rounded = (Span(round(max(float(start), 0.0), 3), min(round(float(end), 3), seconds)) for start, end in spans)
    return tuple(span for span in rounded if span.start < span.end)


def _tidied_with(spans: Sequence[Span], azimuths: Sequence[float | None], seconds: float) -> dict[Span, float | None]:
    return {tidy: azimuth for span, azimuth in zip(spans, azimuths, strict=True) for tidy in _tidied([span], seconds)}


def _placed(start: float, end: float, azimuth_deg: float | None, options: Options) -> PlacedSegment:
    return PlacedSegment(start=start, end=end, azimuth_deg=_in_the_room(azimuth_deg, options))


def _in_the_room(azimuth_deg: float | None, options: Options) -> float | None:
    return None if azimuth_deg is None else round((float(azimuth_deg) + options.rotation_deg) % 360, 1) % 360


def _talker(talker_id: str, found: FoundTalker, options: Options) -> Talker:
    elevation = found.elevation_deg
    return Talker(
        id=talker_id,
        name=found.name,
        track=f"{talker_id}.{options.output_format}",
        azimuth_deg=_in_the_room(found.azimuth_deg, options),
        elevation_deg=None if elevation is None else round(float(elevation), 1) + 0.0,
        segments=[_placed(*span, at, options) for span, at in zip(found.segments, found.path_deg, strict=True)],
        scores=Scores(),
    )
