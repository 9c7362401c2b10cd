"""Fetching a job's inputs by their addresses, under the limits of an upload."""

import time
from collections.abc import Sequence
from pathlib import Path

from dsp.errors import CodedError
from dsp.names import quoted
from dsp.progress import Progress, part
from jobs.errors import Refusal, over_quota
from jobs.inputs import InputFile, by_stored_name, check_sizes
from jobs.settings import Settings
from worker.download import download

_REPORT_SECONDS = 0.2


def fetch_inputs(
    inputs: Sequence[InputFile], folder: Path, settings: Settings, stored_bytes: int, progress: Progress
) -> list[InputFile]:
    """Those with an address land in `folder`. `stored_bytes` is what their owner holds without them."""
    files = [file.model_copy() for file in inputs]
    wanted = {name: file for name, file in by_stored_name(files).items() if file.address}
    limits, reported_at = settings.limits, 0.0

    def fetch(file: InputFile, path: Path, progress: Progress) -> None:
        def watch(size: int, done: float | None) -> None:
            nonlocal reported_at
            file.size = size
            check_sizes(files, limits)
            if (held := stored_bytes + sum(one.size for one in wanted.values())) > settings.max_stored_bytes:
                raise over_quota(held, settings.max_stored_bytes)
            if done is not None and time.monotonic() - reported_at > _REPORT_SECONDS:
                reported_at = time.monotonic()
                progress(done)

        assert file.address
        with path.open("wb") as target:
            file.sha256 = download(file.address, target, watch, allow_private=settings.url_allow_private)
        file.address = None

    for number, (name, file) in enumerate(wanted.items()):
        try:
            fetch(file, folder / name, part(progress, number / len(wanted), (number + 1) / len(wanted)))
        except CodedError as error:
            raise Refusal(error.code, f"{quoted(file.name)} was not fetched: {error}") from None
    return files
