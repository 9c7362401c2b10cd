"""All that headers and a short look at the sound can tell about a job. Loads neither numba nor scipy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsp.catalog import check_method
from dsp.errors import InputError
from dsp.limits import Limits
from dsp.names import quoted
from dsp.options import Options
from dsp.read.channel_map import ChannelMap, map_channels
from dsp.read.file import AudioFile
from dsp.read.fileset import FileSet, assemble
from dsp.read.probe import probe, size_of
from dsp.read.rttm import Rttm, read_rttm

SHORTEST_S = 0.5
"""Less holds too few frames to find a direction."""
LOWEST_RATE, HIGHEST_RATE = 8_000, 384_000


@dataclass(frozen=True)
class Prechecked:
    recording: FileSet
    channel_map: ChannelMap
    references: tuple[FileSet, ...]
    guide: Rttm | None

    @property
    def seconds(self) -> float | None:
        """The recording's length, where its headers give it."""
        return self.recording.seconds


def precheck(
    paths: Sequence[Path],
    options: Options,
    *,
    references: Sequence[Path] = (),
    guide: Path | None = None,
    names: Mapping[Path, str] | None = None,
    limits: Limits = Limits(),  # noqa: B008
) -> Prechecked:
    """Raises `InputError` for whatever already shows that the job cannot run."""
    if not paths:
        raise InputError("no_file", "there is no recording; give at least one file")
    _check_count(paths, "parts", limits.max_parts)
    named = _named([*paths, *references, *([guide] if guide else [])], names)
    _check_sizes(named, guide, limits)

    recording = assemble([opened(path, named[path], limits) for path in paths])
    limits.check_seconds(recording.seconds, recording.name)
    mapped, clean = map_channels(recording, options), check_references(references, names, limits)
    own_names = [file.name for file in recording.files]
    turns = read_rttm(guide, named[guide], recording_names=own_names, options=options) if guide else None
    checked = Prechecked(recording, mapped, clean, turns)
    check_method(options, kind=mapped.kind, seconds=recording.seconds, guided=bool(guide))
    if recording.sure_seconds is not None:
        check_length(checked, recording.sure_seconds)
    return checked


def check_references(paths: Sequence[Path], names: Mapping[Path, str] | None, limits: Limits) -> tuple[FileSet, ...]:
    _check_count(paths, "references", limits.max_references)
    named = _named(paths, names)
    references = tuple(assemble([opened(path, named[path], limits)]) for path in paths)
    for reference in references:
        limits.check_seconds(reference.seconds, reference.name)
    return references


def check_length(checked: Prechecked, seconds: float) -> None:
    """Whether the recording is long enough, for separation and for its guide."""
    if seconds < SHORTEST_S:
        has = f"is too short: {seconds:.2f} s" if seconds else "is empty: it holds no samples"
        raise InputError("too_short", f"{checked.recording.name} {has}, and separation needs at least {SHORTEST_S} s")
    if checked.guide:
        checked.guide.within(seconds)


def _named(paths: Sequence[Path], names: Mapping[Path, str] | None) -> dict[Path, str]:
    # A name that is not valid Unicode could not be written into the result.
    return {path: (names or {}).get(path, path.name).encode(errors="replace").decode() for path in paths}


def _check_count(paths: Sequence[Path], what: str, most: int) -> None:
    if len(paths) > most:
        raise InputError("too_many_files", f"there are {len(paths)} {what}, and the limit is {most} (max_{what})")


def _check_sizes(named: Mapping[Path, str], guide: Path | None, limits: Limits) -> None:
    sizes = {path: size_of(path, name) for path, name in named.items()}
    if (total := sum(sizes.values())) > limits.max_bytes:
        message = (
            f"the files have {total} bytes, and the limit is {limits.max_bytes} (max_bytes); use FLAC or less audio"
        )
        raise InputError("too_large", message)
    if guide and sizes[guide] > limits.max_guide_bytes:
        message = (
            f"the rttm guide has {sizes[guide]} bytes, and the limit is {limits.max_guide_bytes} (max_guide_bytes)"
        )
        raise InputError("too_large", message)


def opened(path: Path, name: str, limits: Limits) -> AudioFile:
    """The file, if its channel count and rate can be taken."""
    file = probe(path, name)
    if file.channels > limits.max_channels:
        raise InputError(
            "too_many_channels",
            f"{quoted(name)} has {file.channels} channels, and the limit is {limits.max_channels} (max_channels); "
            "export only the microphone's",
        )
    if not LOWEST_RATE <= file.rate <= HIGHEST_RATE:
        raise InputError(
            "unsupported_rate",
            f"{quoted(name)} has a sample rate of {file.rate} Hz; use one from {LOWEST_RATE} to {HIGHEST_RATE} Hz",
        )
    return file
