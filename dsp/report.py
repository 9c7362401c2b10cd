"""What a method found, as the `Result` that users read."""

import math
from collections.abc import Sequence
from dataclasses import replace

from dsp.export import UNASSIGNED
from dsp.export.clips import clip_spans
from dsp.export.sound import Residual, Sounds
from dsp.names import quoted, recording_id
from dsp.options import Options
from dsp.read.load import Loaded
from dsp.result import Clip, Notice, Output, PlacedSegment, Result, Scores, Segment, Talker
from dsp.separation import FoundTalker, Separation, Sound, Span
from dsp.signals import Signal


def in_speaking_order(found: Separation, seconds: float) -> Separation:
    """Talkers by their first word, with all times in whole milliseconds inside the recording."""
    talkers = []
    for talker in found.talkers:
        placed = _tidied_with(talker.segments, talker.path_deg or [talker.azimuth_deg] * len(talker.segments), seconds)
        talkers.append(replace(talker, segments=tuple(placed), path_deg=tuple(placed.values())))
    talkers.sort(key=lambda talker: talker.segments[0].start if talker.segments else math.inf)
    sounds = [Sound(*span, one.azimuth_deg) for one in found.sounds for span in _tidied([Span(*one[:2])], seconds)]
    return Separation(tuple(talkers), _tidied(found.unassigned, seconds), tuple(sounds))


def report(
    loaded: Loaded,
    found: Separation,
    scores: Sequence[Scores],
    sounds: Sounds,
    options: Options,
    *,
    references: Sequence[str],
    notices: Sequence[Notice],
) -> Result:
    numbered = enumerate(zip(found.talkers, scores, strict=True), 1)
    talkers = [_talker(f"talker-{number}", talker, score, options) for number, (talker, score) in numbered]
    rate = options.output_rate(loaded.input.sample_rate)
    samples = (2 * loaded.frames * rate + loaded.input.sample_rate) // (2 * loaded.input.sample_rate)
    return Result(
        recording_id=recording_id(loaded.input.files[0]),
        method=options.method,
        input=loaded.input,
        output=Output(sample_rate=rate, samples=samples, residual=f"residual.{options.output_format}"),
        talkers=talkers,
        unassigned=_segments(found.unassigned),
        sounds=[_placed(*sound, options) for sound in found.sounds],
        clips=_clips(found, talkers, sounds, loaded.input.duration, options.output_format) if options.clips else [],
        warnings=[*loaded.notices, *notices, *_unassigned_speech(found), *_unmatched(references, scores)],
    )


def applied_gain(output: Output) -> list[Notice]:
    change = "would have clipped" if output.gain_db < 0 else "were too faint for FLAC"
    message = f"the tracks {change}, so every audio file has a gain of {output.gain_db:+g} dB"
    return [Notice(code="gain_applied", message=message)] if output.gain_db else []


def _tidied(spans: Sequence[Span], seconds: float) -> tuple[Span, ...]:
    rounded = (
        Span(round(max(float(start), 0.0), 3), min(round(float(end), 3), _floored(seconds))) for start, end in spans
    )
    return tuple(span for span in rounded if span.start < span.end)


def _tidied_with(spans: Sequence[Span], azimuths: Sequence[float | None], seconds: float) -> dict[Span, float | None]:
    return {tidy: azimuth for span, azimuth in zip(spans, azimuths, strict=True) for tidy in _tidied([span], seconds)}


def _floored(seconds: float) -> float:
    return math.floor(round(seconds * 1000, 3)) / 1000


def _segments(spans: Sequence[Span]) -> list[Segment]:
    return [Segment(start=start, end=end) for start, end in spans]


def _placed(start: float, end: float, azimuth_deg: float | None, options: Options) -> PlacedSegment:
    return PlacedSegment(start=start, end=end, azimuth_deg=_in_the_room(azimuth_deg, options))


def _in_the_room(azimuth_deg: float | None, options: Options) -> float | None:
    return None if azimuth_deg is None else round((float(azimuth_deg) + options.rotation_deg) % 360, 1) % 360


def _talker(talker_id: str, found: FoundTalker, scores: Scores, options: Options) -> Talker:
    elevation = found.elevation_deg
    return Talker(
        id=talker_id,
        name=found.name,
        track=f"{talker_id}.{options.output_format}",
        azimuth_deg=_in_the_room(found.azimuth_deg, options),
        elevation_deg=None if elevation is None else round(float(elevation), 1) + 0.0,
        segments=[_placed(*span, at, options) for span, at in zip(found.segments, found.path_deg, strict=True)],
        scores=scores,
    )


def _clips(found: Separation, talkers: Sequence[Talker], sounds: Sounds, seconds: float, suffix: str) -> list[Clip]:
    sources: list[tuple[str | None, Sequence[Span], Signal]] = [
        (talker.id, one.segments, track)
        for talker, one, track in zip(talkers, found.talkers, sounds.tracks, strict=True)
    ]
    sources.append((None, found.unassigned, Residual(sounds.mixture, sounds.tracks)))
    clips = [
        Clip(file=f"{talker_id or UNASSIGNED}-{number:04d}.{suffix}", talker=talker_id, start=start, end=end)
        for talker_id, spans, signal in sources
        for number, (start, end) in enumerate(clip_spans(spans, signal, rate=sounds.rate, seconds=_floored(seconds)), 1)
    ]
    return sorted(clips, key=lambda clip: clip.start)


def _unassigned_speech(found: Separation) -> list[Notice]:
    seconds = sum(end - start for start, end in found.unassigned)
    message = f"{seconds:.1f} s of speech fits no talker; it is in the residual, at the times listed as unassigned"
    return [Notice(code="unassigned_speech", message=message)] if found.unassigned else []


def _unmatched(references: Sequence[str], scores: Sequence[Scores]) -> list[Notice]:
    matched = {score.reference for score in scores}
    return [
        Notice(code="unmatched_reference", message=f"the reference {quoted(name)} matches no talker that was found")
        for name in references
        if name not in matched
    ]
