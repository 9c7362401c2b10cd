"""The one path of a recording: probe, decode, canonical channels, method, scores, files."""

import importlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import soundfile

from dsp.catalog import METHODS
from dsp.export import text_files
from dsp.export.folder import replacing
from dsp.export.sound import Sounds, write_sounds
from dsp.limits import Limits
from dsp.made_up import made_up_recordings
from dsp.metrics import score_tracks
from dsp.options import Options
from dsp.progress import Progress, Stages
from dsp.read.load import Loaded, load, load_references
from dsp.read.precheck import precheck
from dsp.report import applied_gain, in_speaking_order, report
from dsp.result import Result
from dsp.separation import BASE_RATE, Recording, Separation, Tracks, Turn
from dsp.signals import ScratchSignal

# Where each stage ends, as a share of the whole job. Scoring takes long only with references.
_STAGE_ENDS = {"reading": 0.06, "separating": 0.94, "scoring": 0.95, "writing": 1.0}
_STAGE_ENDS_WITH_REFERENCES = {"reading": 0.06, "separating": 0.7, "scoring": 0.96, "writing": 1.0}


def separate(
    paths: Sequence[Path],
    out: Path,
    options: Options = Options(),  # noqa: B008
    *,
    references: Sequence[Path] = (),
    guide: Path | None = None,
    names: Mapping[Path, str] | None = None,
    limits: Limits = Limits(),  # noqa: B008
    progress: Callable[[str, float], None] | None = None,
) -> Result:
    """Separate the recording in `paths` and write its result into the folder `out`.

    `paths` are its consecutive parts, or one mono file for each channel. `references` are clean voices to score
    against, and `guide` is an RTTM file. `names` gives the user's own name for any stored path. `progress` is told the
    stage and the finished share of the job, and cancels by raising. Bad input raises `InputError`. After any error,
    `out` is as it was.
    """
    checked = precheck(paths, options, references=references, guide=guide, names=names, limits=limits)
    ends = _STAGE_ENDS_WITH_REFERENCES if references else _STAGE_ENDS
    stage = Stages(ends, progress)
    with replacing(out, [*paths, *references, *([guide] if guide else [])]) as folder, ExitStack() as stack:

        def scratch(channels: int) -> ScratchSignal:
            return stack.enter_context(closing(ScratchSignal(channels, folder=folder)))

        reading = stage("reading")
        loaded = load(checked, options, scratch, limits, reading)
        turns, notices = checked.guide.within(loaded.input.duration) if checked.guide else ((), [])
        voices, damage = load_references(
            checked.references,
            scratch,
            rate=loaded.rate,
            seconds=loaded.input.duration,
            limits=limits,
            progress=lambda _: reading(1),
        )
        notices += damage

        tracks = stack.enter_context(closing(Tracks(loaded.channels.length, folder=folder)))
        found = _run_method(loaded, turns, tracks, options, stage("separating"))
        found = in_speaking_order(loaded.with_far_end(found, tracks), loaded.input.duration)
        sounds = Sounds(loaded.first_channel, [tracks[one.track] for one in found.talkers], loaded.rate, loaded.level)

        segments = [talker.segments for talker in found.talkers]
        scores = score_tracks(
            sounds.tracks,
            sounds.mixture,
            voices,
            rate=sounds.rate,
            reference_rate=min((one.rate for one in checked.references), default=BASE_RATE),
            segments=segments,
            options=options,
            progress=stage("scoring"),
        )
        result = report(loaded, found, scores, sounds, options, references=list(voices), notices=notices)

        writing = stage("writing")
        result.output = write_sounds(folder, result, sounds, writing)
        result.warnings += applied_gain(result.output)
        for name, text in text_files(result).items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")
        writing(1)
    return result


def warm_up() -> None:
    """Compile and load all that a default job needs, by separating made-up sound from each kind of microphone."""
    with tempfile.TemporaryDirectory() as folder:
        for options, samples in made_up_recordings():
            path = Path(folder, f"{options.format}.wav")
            soundfile.write(path, samples.T, BASE_RATE)
            separate([path], Path(folder, options.format), options)


def _run_method(
    loaded: Loaded, guide: tuple[Turn, ...], tracks: Tracks, options: Options, progress: Progress
) -> Separation:
    if loaded.layout.array is None:
        return Separation(())
    if options.azimuths:
        # Methods work in the microphone's own frame.
        turned = tuple((azimuth - options.rotation_deg) % 360 for azimuth in options.azimuths)
        options = options.model_copy(update={"azimuths": turned})
    method = importlib.import_module(METHODS[options.method].module)
    return method.separate(
        Recording(loaded.channels, loaded.layout.array, loaded.rate, guide), tracks, options, progress
    )
