"""The sections that need no server.

Each yields its rows: a name, and how to time it on a length in seconds. Its docstring heads its table.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

from benchmarks import peers
from benchmarks.measure import UNMINGLE, Cost, Refused, run
from benchmarks.scenes import ARRAYS, FORMATS
from benchmarks.speed import library
from benchmarks.speed.inputs import ENCODINGS, Encoding, Inputs
from dsp.catalog import METHODS
from dsp.options.scoring import Metric

Rows = Iterator[tuple[str, Callable[[int], Cost]]]

AMBIX: dict[str, Any] = {"format": "ambix"}
# The peers hold everything in memory, at about a gigabyte a minute.
LONGEST_FOR_PEERS_S = 600
EXPORTS: dict[str, dict[str, Any]] = {
    "WAV": {},
    "FLAC": {"output_format": "flac"},
    "WAV with clips": {"clips": True},
    "WAV, 48 kHz": {"sample_rate": 48000},
}


def whole_process(command: Callable[[Path], Sequence[object]]) -> Cost:
    """`command` gives the words that write into a folder."""
    with tempfile.TemporaryDirectory() as folder:
        return run(command(Path(folder)))[0]


def command_line(inputs: Inputs, seconds: int, *, array: str = "b-format", flags: Sequence[object] = ()) -> Cost:
    words = [UNMINGLE, "separate", inputs.recording(seconds, array), "--format", FORMATS[array], *flags]
    return whole_process(lambda out: [*words, "--out", out])


def methods(inputs: Inputs) -> Rows:
    """Methods and peers

    Each is a whole process.
    """

    def peer(name: str, array: str, seconds: int) -> Cost:
        if seconds > LONGEST_FOR_PEERS_S:
            raise Refused("too long for its memory")
        return whole_process(partial(peers.command, name, inputs.recording(seconds, array)))

    for array in ARRAYS:
        for name in (name for name, method in METHODS.items() if array in method.arrays):
            # wang refuses more talkers than it has inputs.
            flags = ["--method", name, *(["--talkers", 2] if name == "wang" else [])]
            yield f"{name}, {array}", partial(command_line, inputs, array=array, flags=flags)
        for name in peers.PEERS:
            yield f"{name}, {array}", partial(peer, name, array)


def metrics(inputs: Inputs) -> Rows:
    """Scoring alone

    Each metric includes lining up and pairing the references, which gives SDR, SIR and SAR.
    """

    @cache
    def result(seconds: int) -> Path:
        out = inputs.new_folder()
        run([UNMINGLE, "separate", inputs.recording(seconds), "--format", "ambix", "--out", out])
        return out

    def score(metric: str | None, seconds: int) -> Cost:
        voices = inputs.references(seconds) if metric else []
        return library.timed(library.scoring, out=result(seconds), references=voices, metrics=metric or "sdr")

    yield "no references", partial(score, None)
    yield "sdr, sir, sar", partial(score, "sdr,sir,sar")
    for metric in get_args(Metric):
        if metric not in ("sdr", "sir", "sar"):
            yield metric, partial(score, metric)


def exports(inputs: Inputs) -> Rows:
    """Writing alone

    Tracks, residual, peaks and all text exports. Memory is that of the whole job.
    """

    def write(options: dict, seconds: int) -> Cost:
        arguments = {"recording": inputs.recording(seconds), "options": AMBIX | options, "stage": "writing"}
        return library.timed(library.job, **arguments)

    for name, options in EXPORTS.items():
        yield f"writing {name}", partial(write, options)


def formats(inputs: Inputs) -> Rows:
    """Reading alone

    Checks, decoding and resampling of four channels.
    """

    def read(encoding: Encoding, options: dict, seconds: int) -> Cost:
        with inputs.encoded(seconds, encoding) as path:
            arguments = {"recording": path, "options": options, "stage": "reading"}
            return library.timed(library.job, **arguments)

    for name, encoding in ENCODINGS.items():
        yield name, partial(read, encoding, AMBIX)
    for layout in ("auto", "fuma", "n3d", "a-format"):
        yield f"WAV, 16 kHz, as {layout}", partial(read, ENCODINGS["WAV, 16 kHz 16-bit"], {"format": layout})


def scaling(inputs: Inputs) -> Rows:
    """The command line on ten times the length"""

    def scored(seconds: int) -> Cost:
        flags = [word for path in inputs.references(seconds) for word in ("--reference", path)]
        return command_line(inputs, seconds, flags=flags)

    yield "without references", partial(command_line, inputs)
    yield "with references", scored


def startup(_: Inputs) -> Rows:
    """Start-up"""
    yield "unmingle --help", lambda _: whole_process(lambda _: [UNMINGLE, "--help"])
