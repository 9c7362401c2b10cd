"""What the commands that need no server share: flags, limits, the progress bar and the summary."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from dsp.errors import InputError
from dsp.limits import Limits
from dsp.memory import keep_freed_memory
from dsp.models import ModelError
from dsp.progress import Listener
from dsp.result import Result

# Loading numba makes so many lasting objects that collecting at the usual rate only wastes time.
_ALLOCATIONS_PER_COLLECTION = 200_000


def add_result_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="The result's folder. An earlier result there is replaced.",
    )
    parser.add_argument(
        "--reference",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="One talker's clean voice, to score against. Repeat it for each talker, in any order.",
    )


def run_locally(work: Callable[[Limits, Listener | None], Result], out: Path) -> int:
    limits = _limits_from_environment()
    with _as_one_short_process(), _progress_bar() as progress:
        try:
            result = work(limits, progress)
        except ModelError as error:
            raise InputError(error.code, error.message) from None
    for warning in result.warnings:
        print(f"unmingle: warning: {warning.message}", file=sys.stderr)
    summary = "\n".join(_summary(result, out))
    # A name that the terminal cannot show must not fail a run that has succeeded.
    print(summary.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    return 0


def _limits_from_environment() -> Limits:
    values = {name: value for name in Limits.model_fields if (value := os.environ.get(f"UNMINGLE_{name.upper()}"))}
    try:
        return Limits.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        message = f"UNMINGLE_{str(problem['loc'][0]).upper()} is {problem['input']!r}: {problem['msg'].lower()}"
        raise InputError("invalid_option", message) from None


@contextmanager
def _as_one_short_process() -> Iterator[None]:
    """Collect garbage and return memory rarely, and clean up after `kill` as after Ctrl-C."""
    thresholds, handler = gc.get_threshold(), signal.signal(signal.SIGTERM, signal.default_int_handler)
    keep_freed_memory()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*thresholds)
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def _progress_bar() -> Iterator[Listener | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    form = "{desc:<10} {percentage:3.0f}% {bar} {elapsed}<{remaining}"
    with tqdm(total=1, bar_format=form, leave=False, miniters=0, smoothing=0) as bar:

        def show(stage: str, share: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(share - bar.n)

        yield show


def _summary(result: Result, out: Path) -> Iterator[str]:
    count = len(result.talkers)
    yield f"{count or 'No'} talker{'s' * (count != 1)} in {result.input.duration:.1f} s, written to {out}"
    for talker in result.talkers:
        spoken_s = sum(segment.end - segment.start for segment in talker.segments)
        facts = [f"{spoken_s:6.1f} s of speech"]
        if talker.azimuth_deg is not None:
            facts.append(f"azimuth {talker.azimuth_deg:5.1f}")
        if talker.scores.sdr_db is not None:
            facts.append(f"SDR {talker.scores.sdr_db:.1f} dB against {talker.scores.reference}")
        by_voice = "" if talker.name_confidence is None else f", by voice, {talker.name_confidence:.0%} sure"
        yield f"  {talker.track:<14} {', '.join(facts)}" + (f" ({talker.name}{by_voice})" if talker.name else "")
    if result.mix and result.mix.lufs is not None:
        yield f"  {result.mix.file:<14} {result.mix.lufs:6.1f} LUFS, true peak {result.mix.true_peak_db:.1f} dB"
