"""Where the speech that a recogniser failed on lies after an edit, so that it can be heard then."""

from collections.abc import Sequence

import numpy as np

from dsp.edits.kinds import RESIDUAL
from dsp.edits.timeline import Placed, Timeline, cut
from dsp.result import PlacedSegment, Result, Talker
from dsp.smoothing import joined
from dsp.transcript import Gap


def with_gaps(rest: Result, gaps: Sequence[Gap], timeline: Timeline) -> Result:
    """`rest`, which has only the speech to transcribe, with the earlier transcript's `gaps` added to that."""

    def lacking(source: str, speech: Sequence[Placed]) -> list[Placed]:
        own = (gap for gap in gaps if (gap.talker or RESIDUAL) == source)
        return [one for gap in own for one in cut(speech, gap.start, gap.end)[0]]

    def completed(talker: Talker) -> Talker:
        lane, spans = timeline.talkers[talker.id], [Placed(one.start, one.end) for one in talker.segments]
        for share in lane.shares:
            spans += lacking(share.source, cut(lane.segments, share.start, share.end)[0])
        return talker.model_copy(update={"segments": _segments(spans)})

    unassigned = _segments(lacking(RESIDUAL, timeline.unassigned))
    return rest.model_copy(update={"talkers": list(map(completed, rest.talkers)), "unassigned": unassigned})


def _segments(spans: Sequence[Placed]) -> list[PlacedSegment]:
    return [PlacedSegment(start=start, end=end) for start, end in joined(np.array([one[:2] for one in spans])).tolist()]
