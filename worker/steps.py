"""What the worker can ask of its child. Files on their way wait in `scratch`, in a folder named for their kind."""

import math
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsp.describe.voice import voice_model
from dsp.errors import InputError
from dsp.options import Options
from dsp.read.precheck import precheck
from dsp.result import Result
from jobs import holdings
from jobs.inputs import InputFile, by_stored_name, pipeline_arguments, stored_names
from jobs.people import with_voiceprints
from jobs.settings import Settings
from jobs.storage import open_storage
from worker.fetching import fetch_inputs

FETCHED, OUT = "fetched", "out"


@dataclass(frozen=True)
class Work:
    """What the child needs to know of a job."""

    input_folder: str
    inputs: list[InputFile]
    options: dict[str, Any]
    earlier: Result | None = None
    transcribe_until: float = math.inf
    """A time of `time.monotonic`, which a machine's processes share."""


class Steps:
    def __init__(self, settings: Settings, report: Callable[[str, float], None]) -> None:
        self._settings = settings
        self._storage = open_storage(settings)
        self._report = report

    def warm_up(self, job_id: None, scratch: Path) -> None:
        from dsp.pipeline import warm_up

        voice_model()
        if self._settings.warm_up:
            warm_up()

    def fetch(self, job_id: str, scratch: Path, work: Work, stored_bytes: int) -> tuple[list[InputFile], float | None]:
        """Gather the inputs, fetched and uploaded, in one folder. Also gives the recording's seconds."""
        folder = scratch / FETCHED
        folder.mkdir()
        inputs = fetch_inputs(
            work.inputs, folder, self._settings, stored_bytes, lambda done: self._report("fetching", done)
        )
        uploaded = [name for name, file in by_stored_name(work.inputs).items() if not file.address]
        source = self._storage.fetch(work.input_folder, uploaded, scratch / "uploaded")
        for name in uploaded:
            shutil.copyfile(source / name, folder / name)
        with suppress(InputError):  # `separate` will say the same, and by then the files are kept for a rerun.
            arguments = pipeline_arguments(inputs, folder)
            return inputs, precheck(
                options=Options.parse(work.options), limits=self._settings.limits, **arguments
            ).seconds
        return inputs, None

    def separate(self, job_id: str, scratch: Path, work: Work, people: Sequence[tuple[str, str, str]]) -> Result:
        """`people` are the id, name and voice model of each."""
        from dsp.pipeline import separate

        folder, names = scratch / FETCHED, stored_names(work.inputs)
        if not all((folder / name).exists() for name in names):  # Storing in S3 leaves what was fetched in place.
            folder = self._storage.fetch(work.input_folder, names, scratch / "input")
        return separate(
            out=scratch / OUT,
            options=Options.parse(work.options),
            people=with_voiceprints(self._storage, people, scratch),
            names_from=work.earlier,
            limits=self._settings.limits,
            progress=self._report,
            transcribe_until=work.transcribe_until,
            fetch_model=False,
            **pipeline_arguments(work.inputs, folder),
        )

    def edit(self, job_id: str, scratch: Path, work: Work, edits: list[dict[str, Any]]) -> Result:
        from dsp.pipeline import edit

        assert work.earlier
        tracks = holdings.earlier_files(work.earlier)
        references = [file for file in work.inputs if file.role == "reference"]
        folder = self._storage.fetch(work.input_folder, stored_names(references), scratch / "input")
        given = pipeline_arguments(references, folder)
        return edit(
            self._storage.fetch(holdings.earlier_folder(job_id), tracks, scratch / "earlier"),
            scratch / OUT,
            edits,
            Options.parse(work.options),
            earlier=work.earlier,
            references=given["references"],
            names=given["names"],
            limits=self._settings.limits,
            progress=self._report,
            transcribe_until=work.transcribe_until,
        )

    def store(self, job_id: str, scratch: Path, kind: str, folder: str) -> None:
        self._storage.put(folder, list((scratch / kind).iterdir()))
