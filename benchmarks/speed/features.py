"""The section on what can be done beyond separating an upload, by each way in that has it."""

import os
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.measure import UNMINGLE, Cost, Refused, run
from benchmarks.speed import library, served
from benchmarks.speed.inputs import LONGEST_CLIP_S, Inputs
from benchmarks.speed.local import AMBIX, Rows, whole_process
from tests.origin import Origin
from tests.support.deployments import MODELS
from unmingle import Client

# The edits, the options, and the flag that says the same.
REVISIONS: dict[str, tuple[list[dict[str, Any]], dict[str, Any], str]] = {
    "merge": ([{"merge": ["talker-1", "talker-2"]}], {}, "--merge=1,2"),
    "mix": ([], {"mix": True}, "--mix"),
    "transcript": ([], {"transcribe": True}, "--transcribe"),
}


class Finished:
    """A server with one job, the job's result in a folder, and a sample of somebody's voice."""

    def __init__(self, inputs: Inputs, seconds: int) -> None:
        models = {name.removeprefix("UNMINGLE_").lower(): os.environ.get(name, "") for name in MODELS}
        self.server = inputs.kept.enter_context(served.warmed("embedded", inputs, url_allow_private=True, **models))
        self.client = inputs.kept.enter_context(Client(self.server.url))
        self.seconds, self.recording = seconds, inputs.recording(seconds)
        self.sample, self.result = inputs.references(10)[0], self.server.folder / "result"
        self.job = self.client.wait(self.client.submit(self.recording, **AMBIX))
        self.client.download(self.job, self.result)

    def by_http(self, path: str, **request: Any) -> Cost:
        """From the request that makes a job to its result."""
        with served.watched(self.server) as cost:
            job_id = self.server.http.post(path, **request).raise_for_status().json()["id"]
            served.wait(self.server, job_id)
        self.client.delete(job_id)
        return cost

    def by_client(self, make: Callable[..., Any], *arguments: Any, **options: Any) -> Cost:
        """The same, and all files downloaded."""
        with tempfile.TemporaryDirectory() as folder, served.watched(self.server) as cost:
            self.client.download(job := self.client.wait(make(*arguments, **options)), Path(folder))
        self.client.delete(job)
        return cost

    def upload(self, way: str) -> Cost:
        if way == "client":
            return self.by_client(self.client.submit, self.recording, **AMBIX)
        with self.recording.open("rb") as file:
            return self.by_http("/v1/jobs", files={"file": file}, data=AMBIX)

    def url(self, way: str) -> Cost:
        with Origin(self.recording.parent) as origin:
            address = f"{origin.url}/{self.recording.name}"
            if way == "client":
                return self.by_client(self.client.submit, address, **AMBIX)
            return self.by_http("/v1/jobs", json={"url": address, **AMBIX})

    def revise(self, way: str, *, name: str) -> Cost:
        edits, options, flag = REVISIONS[name]
        if name == "transcript" and self.seconds > LONGEST_CLIP_S:
            raise Refused("it would time only Whisper")
        if way == "library":
            return library.timed(library.revision, source=self.result, edits=edits, options=options)
        if way == "command line":
            return whole_process(lambda out: [UNMINGLE, "edit", self.result, flag, "--out", out])
        if way == "client":
            return self.by_client(self.client.edit, self.job, edits, **options)
        return self.by_http(f"/v1/jobs/{self.job.id}/edits", json={"edits": edits, "options": options})

    def keep_voice(self, way: str) -> Cost:
        self._require_voices()
        if way == "library":
            return library.timed(library.voiceprint, source=self.result)
        with served.watched(self.server) as cost:
            person = self.client.add_person_from(self.job, "talker-1", "Anna")
        self.client.delete_person(person)
        return cost

    def known_voice(self, way: str) -> Cost:
        self._require_voices()
        if way == "library":
            return library.timed(library.job, recording=self.recording, options=AMBIX, voices=[self.sample])
        if way == "command line":
            words = [UNMINGLE, "separate", self.recording, "--format=ambix", "--voice", self.sample]
            return whole_process(lambda out: [*words, "--out", out])
        person = self.client.add_person("Anna", self.sample)
        cost = self.upload(way)
        self.client.delete_person(person)
        return cost

    def backup(self, _: str, *, restored: bool) -> Cost:
        with tempfile.TemporaryDirectory() as folder:
            cost, _ = run([UNMINGLE, "backup", f"{folder}/backup", "--data-dir", self.server.files.parent])
            if restored:
                cost, _ = run([UNMINGLE, "restore", f"{folder}/backup", "--data-dir", f"{folder}/data"])
        return cost

    def _require_voices(self) -> None:
        if not (people := self.server.http.get("/v1/features").json()["people"])["available"]:
            raise Refused(people["reason"])


_EVERY_WAY = "library", "command line", "HTTP", "client"
FEATURES: dict[str, tuple[Callable[[Finished, str], Cost], tuple[str, ...]]] = {
    "upload": (Finished.upload, ("HTTP", "client")),
    "URL": (Finished.url, ("HTTP", "client")),
    "known voice": (Finished.known_voice, _EVERY_WAY),
    "keep a voice": (Finished.keep_voice, ("library", "client")),
    **{name: (partial(Finished.revise, name=name), _EVERY_WAY) for name in REVISIONS},
    "backup": (partial(Finished.backup, restored=False), ("command line",)),
    "restore": (partial(Finished.backup, restored=True), ("command line",)),
}


def features(inputs: Inputs) -> Rows:
    """Each feature by every way in

    Upload, URL and known voice are whole jobs; the others start from a finished one. The server is embedded. HTTP ends
    with the result, and the client also downloads all files. The library is warm.
    """
    finished = cache(partial(Finished, inputs))
    for name, (measure, ways) in FEATURES.items():
        for way in ways:
            yield f"{name}, {way}", lambda seconds, measure=measure, way=way: measure(finished(seconds), way)
