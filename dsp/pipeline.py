"""The library's two jobs: separating a recording, and editing a finished result."""

import importlib
import math
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import soundfile

from dsp.catalog import METHODS
from dsp.edits import Edit, parse_edits
from dsp.edits.gaps import with_gaps
from dsp.edits.outcome import carried_options, edited_result
from dsp.edits.stored import dealt_stems, stored_result, stored_transcript
from dsp.edits.timeline import Timeline
from dsp.edits.words import edited_transcript, to_transcribe
from dsp.errors import InputError
from dsp.export.folder import replacing
from dsp.export.sound import Stems
from dsp.finish import Heard, References, finish, last_stages
from dsp.limits import Limits
from dsp.made_up import made_up_recordings
from dsp.models import ModelStatus, check_transcription, fetch_voice_model, voice_status
from dsp.options import EditOptions, Options
from dsp.people import Person, carried_names, known_voices
from dsp.progress import Listener, Progress, Stages
from dsp.read.fileset import FileSet
from dsp.read.load import Loaded, load, load_references
from dsp.read.precheck import check_references, precheck
from dsp.report import in_speaking_order, report
from dsp.result import Input, Notice, Result
from dsp.separation import BASE_RATE, Recording, Separation, Tracks, Turn
from dsp.signals import NewScratch, ScratchSignal

AnyPath = str | os.PathLike[str]

_METHOD_WITH_VOICES = "spatial"


def separate(
    paths: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    options: Options = Options(),  # noqa: B008
    *,
    references: AnyPath | Sequence[AnyPath] = (),
    guide: AnyPath | None = None,
    people: Sequence[Person] = (),
    names_from: Result | None = None,
    names: Mapping[Any, str] | None = None,
    limits: Limits = Limits(),  # noqa: B008
    progress: Listener | None = None,
    transcribe_until: float = math.inf,
    fetch_model: bool = True,
) -> Result:
    """Separate the recording in `paths` and write its result into the folder `out`.

    `paths` are its consecutive parts, or one mono file for each channel. `references` are clean voices to score
    against, `guide` is an RTTM file, and `people` are known voices to name talkers by. `names_from` is an earlier
    result of the same recording, whose names carry over. `names` gives the user's own name for any stored path.
    `progress` is told the stage and the finished share of the job, and cancels by raising. At `transcribe_until`, a
    time of `time.monotonic`, the recogniser is stopped, and the job ends with the words so far. With `fetch_model`, a
    missing voice model is downloaded first. Bad input raises `InputError`. After any error, `out` is as it was.
    """
    files, clean, rttm = _listed(paths), _listed(references), Path(guide) if guide else None
    checked = precheck(files, options, references=clean, guide=rttm, names=_by_path(names), limits=limits)
    if options.transcribe:
        check_transcription()
    if fetch_model and (options.method == _METHOD_WITH_VOICES or people):
        fetch_voice_model()
    later = last_stages(options, references=bool(clean), transcribing=options.transcribe)
    stage = Stages({"reading": 7, "separating": 100} | later, progress)

    with _workspace(Path(out), [*files, *clean, *([rttm] if rttm else [])], options) as (folder, scratch):
        reading = stage("reading")
        loaded = load(checked, options, scratch, limits, reading)
        turns, notices = checked.guide.within(loaded.input.duration) if checked.guide else ((), [])
        voices, damage = _load_references(checked.references, scratch, loaded.rate, loaded.input, limits, reading)

        with closing(Tracks(loaded.channels.length, folder=folder)) as tracks:
            # Asked first, since a service may get the model while the job runs.
            voice_model = voice_status() if options.method == _METHOD_WITH_VOICES else None
            found = _run_method(loaded, turns, people, tracks, options, stage("separating"))
            found = in_speaking_order(loaded.with_far_end(found, tracks), loaded.input)
            result = report(loaded, found, options, [*notices, *damage])
            if voice_model:
                _note_voice_model(result, voice_model)
            carried = carried_names(names_from, result) if names_from else {}
            for talker in result.talkers:
                talker.name = carried.get(talker.id, talker.name)
            stems = Stems(loaded.first_channel, [tracks[one.track] for one in found.talkers], loaded.rate, loaded.level)
            finish(folder, result, stems, options, stage, references=voices, deadline=transcribe_until, people=people)
    return result


def edit(
    source: AnyPath,
    out: AnyPath,
    edits: Sequence[Edit | Mapping[str, Any]] = (),
    options: EditOptions = EditOptions(),  # noqa: B008
    *,
    earlier: Result | None = None,
    references: AnyPath | Sequence[AnyPath] = (),
    names: Mapping[Any, str] | None = None,
    limits: Limits = Limits(),  # noqa: B008
    progress: Listener | None = None,
    transcribe_until: float = math.inf,
) -> Result:
    """Make `edits` to the result in the folder `source`, and write the outcome into `out`, without separating again.

    Options that were not given stay as they were. `earlier` stands in for the folder's `result.json`. The other
    arguments are those of `separate`.
    """
    source, out, clean = Path(source), Path(out), _listed(references)
    earlier = earlier or stored_result(source)
    timeline = Timeline.after(earlier, parse_edits(edits))
    if out.exists() and out.samefile(source):
        message = "an edit leaves the earlier result as it is, to go back to; choose another folder for the new one"
        raise InputError("bad_output_folder", message)
    checked = check_references(clean, _by_path(names), limits)
    transcript = stored_transcript(source, earlier)
    options = carried_options(earlier, transcript, options)
    result, heard = edited_result(earlier, timeline, options.output_format), None
    if transcript and options.language in (None, transcript.language):
        rest = with_gaps(to_transcribe(result, earlier, timeline), transcript.missing, timeline)
        heard = Heard(edited_transcript(transcript, earlier, timeline), rest)
    if options.transcribe and not heard:
        check_transcription()
    transcribing = options.transcribe and not (heard and heard.is_whole)
    stage = Stages({"reading": 6} | last_stages(options, references=bool(clean), transcribing=transcribing), progress)

    with _workspace(out, clean, options) as (folder, scratch):
        reading = stage("reading")
        with closing(Tracks(earlier.output.samples, folder=folder)) as tracks:
            stems = dealt_stems(source, earlier, timeline.talkers, tracks, reading)
            voices, _ = _load_references(checked, scratch, stems.rate, result.input, limits, reading)
            finish(folder, result, stems, options, stage, references=voices, deadline=transcribe_until, heard=heard)
    return result


def warm_up() -> None:
    """Compile and load all that a default job needs, by separating made-up sound from each kind of microphone."""
    with tempfile.TemporaryDirectory() as folder:
        for options, samples in made_up_recordings():
            path = Path(folder, f"{options.format}.wav")
            soundfile.write(path, samples.T, BASE_RATE)
            separate(path, Path(folder, options.format), options, fetch_model=False)


def _listed(paths: AnyPath | Sequence[AnyPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _by_path(names: Mapping[Any, str] | None) -> dict[Path, str]:
    return {Path(path): name for path, name in (names or {}).items()}


@contextmanager
def _workspace(out: Path, inputs: Sequence[Path], options: EditOptions) -> Iterator[tuple[Path, NewScratch]]:
    """The folder whose files become the result, and a maker of scratch signals that last as long as the work."""
    with replacing(out, inputs, options) as folder, ExitStack() as stack:
        yield folder, lambda channels: stack.enter_context(closing(ScratchSignal(channels, folder=folder)))


def _load_references(
    files: Sequence[FileSet], scratch: NewScratch, rate: int, recording: Input, limits: Limits, reading: Progress
) -> tuple[References, list[Notice]]:
    voices, notices = load_references(
        files, scratch, rate=rate, seconds=recording.duration, limits=limits, progress=lambda _: reading(1)
    )
    return References(voices, min((one.rate for one in files), default=BASE_RATE)), notices


def _run_method(
    loaded: Loaded,
    guide: tuple[Turn, ...],
    people: Sequence[Person],
    tracks: Tracks,
    options: Options,
    progress: Progress,
) -> Separation:
    if loaded.layout.array is None:
        return Separation(())
    if options.azimuths:
        # Methods work in the microphone's own frame.
        turned = tuple((azimuth - options.rotation_deg) % 360 for azimuth in options.azimuths)
        options = options.model_copy(update={"azimuths": turned})
    recording = Recording(loaded.channels, loaded.layout.array, loaded.rate, guide, known_voices(people))
    return importlib.import_module(METHODS[options.method].module).separate(recording, tracks, options, progress)


def _note_voice_model(result: Result, status: ModelStatus) -> None:
    result.voice_model = "used" if status.state == "ready" else "off" if status.state == "off" else "unavailable"
    if status.state == "missing":
        result.warnings.append(Notice(code="no_voice_model", message=status.detail))
