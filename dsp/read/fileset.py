"""The files of one recording as a single stream: consecutive parts, or one mono file for each channel."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from dsp.errors import InputError
from dsp.names import quoted
from dsp.read.file import BLOCK_SAMPLES, AudioFile, Blocks, Tags, silence
from dsp.read.tags import label_in_name, roles_of
from dsp.result import Notice

# Editors end the mono files of one recording a little unevenly; more than this is another one.
_UNEVEN_S = 0.5
_MOST_TIMES_NAMED = 5


@dataclass(frozen=True)
class FileSet:
    files: tuple[AudioFile, ...]
    one_per_channel: bool
    tags: Tags
    notices: tuple[Notice, ...]

    @property
    def name(self) -> str:
        """The recording in a message."""
        return quoted(self.files[0].name) + (f" with {len(self.files) - 1} more" if self.files[1:] else "")

    @property
    def rate(self) -> int:
        return self.files[0].rate

    @property
    def channels(self) -> int:
        return len(self.files) if self.one_per_channel else self.files[0].channels

    @property
    def seconds(self) -> float | None:
        """The length that the headers promise, if all of them do."""
        counts = [file.frames for file in self.files if file.frames is not None]
        return (max if self.one_per_channel else sum)(counts) / self.rate if len(counts) == len(self.files) else None

    @property
    def sure_seconds(self) -> float | None:
        """The same, if decoding cannot find more."""
        return self.seconds if all(file.exact and not file.cut for file in self.files) else None

    def blocks(self, picks: Sequence[int], notices: list[Notice]) -> Generator[np.ndarray, None, None]:
        """The picked channels from start to end. Damage that only decoding shows is added to `notices`."""
        if self.one_per_channel:
            yield from _side_by_side([_whole(self.files[pick], notices) for pick in picks])
            return
        everything = list(picks) == list(range(self.channels))
        frames, present = 0, sum(file.frames or 0 for file in self.files)
        for file in self.files:
            # A header may also promise far more than was ever recorded.
            for block in _whole(file, notices, frames, most_filled=0 if file is self.files[-1] else present):
                frames += len(block)
                yield block if everything else block.take(picks, axis=1)


def assemble(files: Sequence[AudioFile]) -> FileSet:
    first = files[0]
    for file in files[1:]:
        if (file.rate, file.channels) != (first.rate, first.channels):
            raise _mismatch(_shape_of(first), _shape_of(file))
    notices = tuple(notice for file in files for notice in file.notices)
    if first.channels == 1 and files[1:]:
        _check_equally_long(files)
        return FileSet(tuple(files), True, _tags_of_mono_files(files), notices)

    declaring = [file for file in files if file.tags.format] or [first]
    for one, other in pairwise(declaring):
        if one.tags.format != other.tags.format:
            raise _mismatch(*(f"{quoted(file.name)} says it is {file.tags.format}" for file in (one, other)))
    ordered = _by_recorder_clock(files)
    if ordered != list(files):
        order = ", ".join(quoted(file.name) for file in ordered)
        notices += (Notice(code="parts_reordered", message=f"the parts were joined as they were recorded: {order}"),)
    return FileSet(tuple(ordered), False, declaring[0].tags, notices)


def _shape_of(file: AudioFile) -> str:
    channels = "is mono" if file.channels == 1 else f"has {file.channels} channels"
    return f"{quoted(file.name)} {channels} at {file.rate} Hz"


def _mismatch(one: str, other: str) -> InputError:
    message = f"the files do not match as parts of one recording: {one}, but {other}; separate each recording by itself"
    return InputError("parts_mismatch", message)


def _check_equally_long(files: Sequence[AudioFile]) -> None:
    whole = [file for file in files if not file.cut and not file.notices]
    lengths = sorted((file.frames / file.rate, file.name) for file in whole if file.frames is not None)
    if lengths and lengths[-1][0] - lengths[0][0] > _UNEVEN_S:
        raise _mismatch(*(f"the mono file {quoted(name)} lasts {s:.1f} s" for s, name in (lengths[0], lengths[-1])))


def _tags_of_mono_files(files: Sequence[AudioFile]) -> Tags:
    labelled = roles_of((channel, " ".join(file.tags.roles)) for channel, file in enumerate(files))
    named = roles_of((channel, label_in_name(file.name)) for channel, file in enumerate(files))
    return replace(files[0].tags, roles=labelled or named, to_ambix=None)


def _by_recorder_clock(files: Sequence[AudioFile]) -> list[AudioFile]:
    """In the order of their time stamps if those join without a gap: a shell lists part 10 before part 2."""

    def start(file: AudioFile) -> int:
        return file.tags.time_stamp.samples if file.tags.time_stamp else 0

    ordered = sorted(files, key=start)
    for one, following in pairwise(ordered):
        if not one.frames or start(one) + one.frames != start(following):
            return list(files)
    return ordered


def _whole(file: AudioFile, notices: list[Notice], frames_before: int = 0, *, most_filled: int = 0) -> Blocks:
    """A missing end of up to `most_filled` frames becomes silence too, so that the next part keeps its time."""
    frames, losses = 0, list[range]()
    for block in filter(len, file.blocks(losses)):
        frames += len(block)
        yield block
    if losses and losses[-1].start >= frames:
        if 0 < len(losses[-1]) <= most_filled:
            yield from silence(len(losses[-1]), file.channels)
        else:
            losses.pop()
            after = "all before that was used" + (", and the next part follows at once" if most_filled else "")
            message = f"{quoted(file.name)} is cut short or damaged after {frames / file.rate:.1f} s; {after}"
            notices.append(Notice(code="truncated_input", message=message))
    if losses:
        times = [
            f"{(frames_before + loss.start) / file.rate:.2f} to {(frames_before + loss.stop) / file.rate:.2f} s"
            for loss in losses[:_MOST_TIMES_NAMED]
        ]
        more = f" and in {len(losses) - len(times)} more places" if len(losses) > len(times) else ""
        message = (
            f"sound is damaged or missing in {quoted(file.name)}; silence stands for it at {', '.join(times)}{more}"
        )
        notices.append(Notice(code="damaged_input", message=message))


def _side_by_side(streams: Sequence[Blocks]) -> Blocks:
    """Mono streams as the channels of one, with silence after those that end early."""
    step = BLOCK_SAMPLES // len(streams)
    evened = [_in_steps(stream, step) for stream in streams]
    while True:
        pieces = [next(stream, np.zeros(0, np.float32)) for stream in evened]
        if not (frames := max(map(len, pieces))):
            return
        yield np.column_stack([np.pad(piece, (0, frames - len(piece))) for piece in pieces])


def _in_steps(stream: Blocks, step: int) -> Iterator[np.ndarray]:
    held = np.zeros(0, np.float32)
    for block in stream:
        held = np.concatenate([held, block[:, 0]])
        while len(held) >= step:
            yield held[:step]
            held = held[step:]
    yield held
