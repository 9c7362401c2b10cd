"""The result and the options that follow from edits."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from dsp.arrays import angle_between
from dsp.edits.timeline import Lane, Placed, Timeline, whole
from dsp.options import EditOptions
from dsp.result import Part, PlacedSegment, Result, Scores, Segment, Talker
from dsp.transcript import Transcript

_AGAINST_REFERENCES = ("sdr_db", "sir_db", "sar_db", "si_sdr_db", "sdr_gain_db", "stoi", "pesq", "llr")


def carried_options(earlier: Result, transcript: Transcript | None, given: EditOptions) -> EditOptions:
    """The options that `earlier` shows, under those that are `given`."""
    kept = {
        "output_format": PurePath(earlier.output.residual).suffix[1:],
        "clips": bool(earlier.clips),
        "transcribe": bool(transcript),
        "mix": bool(earlier.mix),
    }
    if mix := earlier.mix:
        kept |= {
            "mix_format": PurePath(mix.file).suffix[1:],
            "mix_lufs": mix.target_lufs,
            "mix_peak_db": mix.peak_limit_db,
            "mix_room_tone": mix.room_tone,
            "mix_stereo": mix.stereo,
        }
    return EditOptions.parse(kept | given.model_dump(include=set(EditOptions.model_fields), exclude_unset=True))


def edited_result(earlier: Result, timeline: Timeline, suffix: str) -> Result:
    """As far as it follows from times alone. A track that is as it was keeps its scores."""
    before = {talker.id: talker for talker in earlier.talkers}
    talkers = []
    for talker, lane in timeline.talkers.items():
        untouched = lane.shares == [whole(talker)]
        talkers.append(
            Talker(
                id=talker,
                name=lane.name,
                name_confidence=lane.name_confidence,
                track=f"{talker}.{suffix}",
                azimuth_deg=before[talker].azimuth_deg if untouched else _usual_azimuth(lane.segments),
                elevation_deg=lane.elevation_deg,
                segments=_placed(lane.segments),
                parts=_parts(lane),
                scores=before[talker].scores if untouched else _outdated(earlier),
            )
        )
    return Result(
        **earlier.model_dump(include={"recording_id", "method", "voice_model", "input"}),
        output=earlier.output.model_copy(update={"residual": f"residual.{suffix}"}),
        talkers=talkers,
        unassigned=[Segment(start=one.start, end=one.end) for one in timeline.unassigned],
        sounds=_placed(timeline.residual.segments),
        warnings=[one for one in earlier.warnings if not (talkers and one.code == "no_speech")],
    )


def _parts(lane: Lane) -> list[Part]:
    parts = [
        Part(
            name=part.name,
            name_confidence=part.name_confidence,
            segments=[Segment(start=one.start, end=one.end) for one in part.segments],
        )
        for part in lane.spoken_parts()
    ]
    return parts if len(parts) > 1 else []


def _placed(segments: Sequence[Placed]) -> list[PlacedSegment]:
    return [PlacedSegment(**one._asdict()) for one in segments]


def _usual_azimuth(segments: Sequence[Placed]) -> float | None:
    """The segments' median on the circle, by time: a mean would lie between two seats."""
    placed = [one for one in segments if one.azimuth_deg is not None]
    if not placed:
        return None
    azimuths, places = np.unique(np.array([one.azimuth_deg for one in placed], float), return_inverse=True)
    seconds = np.bincount(places, [one.end - one.start for one in placed])
    return float(min(azimuths, key=lambda azimuth: angle_between(azimuths, azimuth) @ seconds))


def _outdated(earlier: Result) -> Scores:
    scored = [name for name in _AGAINST_REFERENCES if any(getattr(one.scores, name) for one in earlier.talkers)]
    return Scores(reasons=dict.fromkeys(scored, "the track was edited, and the references were not given again"))
