"""The output folder: a new result replaces an earlier one whole, and nothing else in it is touched."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from dsp.errors import InputError
from dsp.export import RESULT_FILE, text_files
from dsp.export.editors import PROJECT_FILE, PROJECT_OPENING
from dsp.names import quoted
from dsp.options import EditOptions
from dsp.result import Result

# In any letter case, because some file systems ignore it.
_RESULT_NAME = re.compile(
    r"(talker-\d+(-\d+)?|unassigned-\d+|residual)\.(wav|flac)|mixture\.wav|talkers\.(rttm|rpp|labels\.txt)"
    r"|(result|peaks|talkers\.seglst|clips\.seglst)\.json|(recordings|supervisions)\.jsonl",
    re.IGNORECASE,
)
# Users have files of these names too. They are in the way only of a run that writes them.
_TRANSCRIPT_NAME = re.compile(r"transcript\.(json|txt|srt|vtt|seglst\.json)", re.IGNORECASE)
_MIX_NAME = re.compile(r"mix\.(wav|flac|mp3)", re.IGNORECASE)


@contextmanager
def replacing(out: Path, inputs: Sequence[Path], options: EditOptions) -> Iterator[Path]:
    """An empty folder inside `out`. Its files become the result if all goes well; otherwise `out` stays as it was."""
    created = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        _earlier_result(out, inputs, options)
        staging = tempfile.TemporaryDirectory(prefix=".unmingle-", dir=out)
    except OSError as error:
        message = f"cannot write into the folder {quoted(str(out))}: {error.strerror}; choose another"
        raise InputError("bad_output_folder", message) from None
    try:
        with staging as name:
            yield Path(name)
            # result.json is the last to go and the last to come, so it never lists what another run left.
            for path in sorted(_earlier_result(out, inputs, options), key=lambda path: path.name == RESULT_FILE):
                path.unlink()
            for path in sorted(Path(name).iterdir(), key=lambda path: path.name == RESULT_FILE):
                path.replace(out / path.name)
    finally:
        with suppress(OSError):
            for folder in created:
                folder.rmdir()


def _earlier_result(out: Path, inputs: Sequence[Path], options: EditOptions) -> list[Path]:
    """The files of the result in `out`. Refuses if a file with such a name is not one, or is this job's input."""
    earlier = None
    with suppress(OSError, ValidationError):
        earlier = Result.model_validate_json((out / RESULT_FILE).read_bytes())
    listed = {*earlier.audio_files, earlier.output.peaks, *text_files(earlier)} if earlier else set()
    present = []
    for path in sorted(out.iterdir()):
        if _TRANSCRIPT_NAME.fullmatch(path.name):
            ours, needed = bool(earlier and earlier.transcript), options.transcribe
        elif _MIX_NAME.fullmatch(path.name):
            ours, needed = path.name in listed, options.mix and path.suffix.lower() == f".{options.mix_format}"
        else:
            needed = bool(_RESULT_NAME.fullmatch(path.name))
            ours = needed and path.name in listed
        if not (ours or needed):
            continue
        present.append(path)
        if not ours or not path.is_file():
            reason = "is not from an earlier result"
        elif path.name == PROJECT_FILE and not path.read_bytes().startswith(PROJECT_OPENING.encode()):
            reason = "holds work saved in Reaper"
        elif any(path.samefile(given) for given in inputs):
            reason = "is an input of this run"
        else:
            continue
        message = f"{quoted(str(path))} {reason}, but has the name of a result file; move it, or choose another folder"
        raise InputError("bad_output_folder", message)
    return present
