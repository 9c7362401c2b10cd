"""The section on editing and mixing a finished result."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from benchmarks.measure import UNMINGLE, Cost, run
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.local import Rows, whole_process
from dsp.edits.stored import stored_result
from dsp.result import Result

MOST_MOVES = 200


def _moves(result: Result) -> list[str]:
    first = result.talkers[0]
    return [f"--move={first.id},2,{one.start},{one.end}" for one in first.segments[::2][:MOST_MOVES]]


FLAGS: dict[str, Callable[[Result], list[str]]] = {
    "merge": lambda _: ["--merge=1,2"],
    "many moves": _moves,
    "mix, WAV": lambda _: ["--mix"],
    "mix, stereo MP3 with room tone": lambda _: ["--mix-format=mp3", "--mix-stereo", "--mix-room-tone=0.2"],
}


def edits(inputs: Inputs) -> Rows:
    """Edits and the mix

    Each is a whole `unmingle edit` process, which also writes all tracks again.
    """

    @cache
    def result(seconds: int, rate: int) -> Path:
        out = inputs.new_folder()
        run([UNMINGLE, "separate", inputs.recording(seconds), "--format=ambix", "--sample-rate", rate, "--out", out])
        return out

    def edit(name: str, rate: int, seconds: int) -> Cost:
        source = result(seconds, rate)
        words = [UNMINGLE, "edit", source, *FLAGS[name](stored_result(source))]
        return whole_process(lambda out: [*words, "--out", out])

    for rate in (16_000, 48_000):
        for name in FLAGS:
            yield f"{name}, {rate // 1000} kHz", partial(edit, name, rate)
