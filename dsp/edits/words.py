"""Where a transcript's words go in an edit, and which speech has to be heard anew."""

from bisect import bisect_right
from functools import partial
from itertools import groupby

import numpy as np

from dsp.edits.kinds import RESIDUAL
from dsp.edits.timeline import Placed, Timeline, cut
from dsp.export.clips import UTTERANCE_GAP_S
from dsp.result import Result, Talker
from dsp.smoothing import joined
from dsp.transcript import Line, Transcript, Word

# Times are whole milliseconds.
_INSTANT_S = 1e-4


def edited_transcript(transcript: Transcript, earlier: Result, timeline: Timeline) -> Transcript:
    """Each word goes where its sound went. Those that became a sound in the residual are dropped."""
    owned = sorted(
        (share.source, share.start, owner)
        for owner, lane in (timeline.talkers | {RESIDUAL: timeline.residual}).items()
        for share in lane.shares
    )
    ends = {(talker.id, one.end) for talker in earlier.talkers for one in talker.segments}
    ends |= {(RESIDUAL, one.end) for one in earlier.unassigned}

    def owner_of(source: str, word: Word) -> str | None:
        """None for speech that is still unassigned."""
        # A word that was heard past its segment has been pressed to that segment's end, where the next share begins.
        at = word.middle - _INSTANT_S * ((source, word.middle) in ends)
        if source == RESIDUAL and any(one.start <= at < one.end for one in timeline.unassigned):
            return None
        return owned[bisect_right(owned, (source, at), key=lambda share: share[:2]) - 1][2]

    lines = [
        Line.of(owner, list(words))
        for line in transcript.lines
        for owner, words in groupby(line.words, partial(owner_of, line.talker or RESIDUAL))
        if owner != RESIDUAL
    ]
    return transcript.model_copy(update={"lines": sorted(lines, key=lambda line: line.start)})


def to_transcribe(result: Result, earlier: Result, timeline: Timeline) -> Result:
    """`result` with only the utterances that have gained sound from the residual whose words are not known.

    The new words replace all of an utterance's old ones. Given just the gained stretch, a recogniser would also hear
    the words that the track has there or next to it, and they would stand twice.
    """
    known = [Placed(one.start, one.end) for one in earlier.unassigned]
    for sound in earlier.sounds:  # It may be a discarded talker, who spoke at the same time.
        known = cut(known, sound.start, sound.end)[1]

    def with_gained(talker: Talker) -> Talker:
        lane = timeline.talkers[talker.id]
        gained = [one for share in lane.shares if share.source == RESIDUAL for one in cut(lane.segments, *share[:2])[0]]
        for one in known:
            gained = cut(gained, one.start, one.end)[1]
        utterances = joined(np.array([one[:2] for one in lane.segments]), UTTERANCE_GAP_S)
        touched = [(start, end) for start, end in utterances if cut(gained, start, end)[0]]
        segments = [one for one in talker.segments if any(start <= one.start < end for start, end in touched)]
        return talker.model_copy(update={"segments": segments})

    return result.model_copy(update={"talkers": list(map(with_gained, result.talkers)), "unassigned": []})
