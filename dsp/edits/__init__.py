"""A user's corrections to a result. `dsp.pipeline.edit` carries them out."""

from collections.abc import Sequence

from dsp.edits.kinds import Discard, Edit, Edits, Merge, Move, Rename, parse_edits
from dsp.edits.timeline import Timeline
from dsp.result import Result

__all__ = ["Discard", "Edit", "Edits", "Merge", "Move", "Rename", "check_edits", "parse_edits"]


def check_edits(result: Result, edits: Sequence[Edit]) -> None:
    """Raises `InputError` for the first edit that cannot be made. Needs no audio."""
    Timeline.after(result, edits)
