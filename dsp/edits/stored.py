"""Opening a finished result, and dealing its sound out to the tracks that the edits leave."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from dsp.edits.kinds import RESIDUAL
from dsp.edits.timeline import Lane
from dsp.errors import InputError
from dsp.export import RESULT_FILE
from dsp.export.sound import Stems
from dsp.fades import opened
from dsp.names import quoted
from dsp.progress import Progress
from dsp.read.file import AudioFile
from dsp.read.probe import probe
from dsp.result import Output, Result
from dsp.separation import Tracks
from dsp.transcript import TRANSCRIPT_FILE, Transcript

# Long enough not to click, and too short to hear a word in two tracks.
_CROSSFADE_S = 0.01

_Stored = TypeVar("_Stored", bound=BaseModel)


def stored_result(folder: Path) -> Result:
    result = _stored(Result, folder / RESULT_FILE)
    ids = [talker.id for talker in result.talkers]
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"talker-[1-9]\d{0,8}", talker) for talker in ids):
        raise _unusable(folder / RESULT_FILE, "its talkers' ids have been changed")
    return result


def stored_transcript(folder: Path, result: Result) -> Transcript | None:
    return _stored(Transcript, folder / TRANSCRIPT_FILE) if result.transcript else None


def dealt_stems(folder: Path, earlier: Result, lanes: Mapping[str, Lane], tracks: Tracks, progress: Progress) -> Stems:
    """A track for each of `lanes`. The mixture is the sum of the old files, since its own has only 16 bits."""
    output, mixture = earlier.output, tracks[len(lanes)]
    names = {RESIDUAL: output.residual} | {talker.id: talker.track for talker in earlier.talkers}
    files = {source: _track(folder / name, output) for source, name in names.items()}
    for done, (source, file) in enumerate(files.items()):
        shares = ([share[:2] for share in lane.shares if share.source == source] for lane in lanes.values())
        takers = {number: np.array(stretches) for number, stretches in enumerate(shares) if stretches}
        stop, losses = 0, list[range]()
        for block in file.blocks(losses):
            start, stop = stop, stop + len(block)
            progress((done + stop / output.samples) / len(files))
            if not block.any():
                continue
            mixture.add(start, block.T)
            for number, stretches in takers.items():
                if (gain := opened(stretches, start, stop, rate=output.sample_rate, fade_s=_CROSSFADE_S)).any():
                    tracks.add(number, start, gain * block[:, 0])
        if losses or stop != output.samples:
            raise _unusable(folder / names[source], "it is damaged")
    dealt = [tracks[number] for number in range(len(lanes))]
    return Stems(mixture, dealt, output.sample_rate, level=10 ** (-output.gain_db / 20))


def _track(path: Path, output: Output) -> AudioFile:
    try:
        file = probe(path, path.name)
    except InputError:
        raise _unusable(path, "it is damaged" if path.exists() else "it is missing") from None
    if (file.channels, file.rate, file.frames) != (1, output.sample_rate, output.samples):
        raise _unusable(path, f"it is no longer one channel of {output.samples} samples at {output.sample_rate} Hz")
    return file


def _stored(model: type[_Stored], path: Path) -> _Stored:
    try:
        return model.model_validate_json(path.read_bytes())
    except OSError as error:
        raise _unusable(path, error.strerror or "it cannot be read") from None
    except ValidationError:
        raise _unusable(path, "it is damaged, or from a later release") from None


def _unusable(path: Path, cause: str) -> InputError:
    message = f"cannot use {quoted(str(path))}: {cause}; give the folder of a whole result, with its tracks as written"
    return InputError("bad_result_folder", message)
