"""Timings of library calls. Each is made in a process of its own, so that the memory peak is the call's own."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from benchmarks.measure import Cost, run
from dsp.edits.stored import stored_result
from dsp.metrics import score_tracks
from dsp.options import EditOptions, Options
from dsp.people import person_from_file, voiceprint_of_talker
from dsp.pipeline import edit, separate, warm_up
from dsp.separation import BASE_RATE, Span
from dsp.signals import ScratchSignal, Signal


class _StageOver(Exception):
    pass


def timed(work: Callable[..., np.ndarray], **arguments: Any) -> Cost:
    """`work` is a function of this module, and gives a difference of `_clocks`."""
    cost, printed = run([sys.executable, "-m", __name__, work.__name__, json.dumps(arguments, default=str)])
    seconds, cpu_seconds = map(float, printed.split())
    return Cost(seconds, cost.peak_mb, cpu_seconds)


def job(recording: str, options: dict[str, Any], stage: str | None = None, voices: Sequence[str] = ()) -> np.ndarray:
    """A job in a warm process, or one of its stages."""
    entered: dict[str, np.ndarray] = {}

    def note(now: str, _: float) -> None:
        if stage in entered and now != stage:
            raise _StageOver
        entered.setdefault(now, _clocks())

    if stage != "reading":
        warm_up()
    people = [person_from_file(Path(voice)) for voice in voices]
    with tempfile.TemporaryDirectory() as folder:
        start = _clocks()
        with suppress(_StageOver):
            separate([Path(recording)], Path(folder), Options.parse(options), people=people, progress=note)
        return _clocks() - (entered[stage] if stage == "writing" else start)


def revision(source: str, edits: list[dict[str, Any]], options: dict[str, Any]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        return _second_call(lambda: edit(source, folder, edits, EditOptions.parse(options)))


def voiceprint(source: str) -> np.ndarray:
    result = stored_result(Path(source))
    return _second_call(lambda: voiceprint_of_talker(Path(source, result.talkers[0].track), result, "talker-1"))


def scoring(out: str, references: list[str], metrics: str) -> np.ndarray:
    """Scoring the result in the folder `out` again."""
    import dsp.metrics.referenced  # noqa: F401

    result = stored_result(Path(out))
    tracks = [_stored(Path(out, talker.track)) for talker in result.talkers]
    mixture, voices = _stored(Path(out, result.output.mixture)), {name: _stored(Path(name)) for name in references}
    segments = [[Span(one.start, one.end) for one in talker.segments] for talker in result.talkers]
    options = Options.parse({"metrics": metrics})
    start = _clocks()
    scores = score_tracks(
        tracks, mixture, voices, rate=BASE_RATE, segments=segments, options=options, progress=lambda _: None
    )
    if metrics == "pesq" and all(one.pesq is None for one in scores):
        print(scores[0].reasons["pesq"], file=sys.stderr)
        sys.exit(2)
    return _clocks() - start


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def _second_call(call: Callable[[], object]) -> np.ndarray:
    call()
    start = _clocks()
    call()
    return _clocks() - start


def _stored(path: Path) -> Signal:
    signal = ScratchSignal(1)
    for block in soundfile.blocks(path, 2**18, dtype="float32"):
        signal.append(block[None])
    return signal


if __name__ == "__main__":
    name, arguments = sys.argv[1:]
    print(*globals()[name](**json.loads(arguments)))
