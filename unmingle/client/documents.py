"""The server's answers as types. docs/http-api.md and docs/results.md explain each field."""

from dataclasses import field
from datetime import datetime
from typing import Any

from unmingle.client.serialization import Document


class Notice(Document):
    code: str
    message: str


class Segment(Document):
    start: float
    end: float


class PlacedSegment(Segment):
    azimuth_deg: float | None = None


class Clip(Segment):
    file: str
    talker: str | None


class Scores(Document):
    speaking_s: float | None = None
    overlap_share: float | None = None
    estimated_sir_db: float | None = None
    reference: str | None = None
    sdr_db: float | None = None
    sir_db: float | None = None
    sar_db: float | None = None
    si_sdr_db: float | None = None
    sdr_gain_db: float | None = None
    stoi: float | None = None
    pesq: float | None = None
    llr: float | None = None


class Talker(Document):
    id: str
    name: str | None
    name_confidence: float | None = None
    track: str
    azimuth_deg: float | None
    elevation_deg: float | None
    segments: list[PlacedSegment]
    scores: Scores


class Input(Document):
    format: str | None
    format_from: str | None
    channels: int
    sample_rate: int
    duration: float


class Output(Document):
    sample_rate: int
    samples: int
    residual: str
    mixture: str


class Mix(Document):
    file: str
    lufs: float | None
    true_peak_db: float | None


class Result(Document):
    version: int
    recording_id: str
    method: str
    input: Input
    output: Output
    talkers: list[Talker]
    unassigned: list[Segment]
    sounds: list[PlacedSegment] = field(default_factory=list)
    clips: list[Clip]
    transcript: str | None = None
    warnings: list[Notice]
    mix: Mix | None = None

    @property
    def audio_files(self) -> list[str]:
        tracks, clips = [talker.track for talker in self.talkers], [clip.file for clip in self.clips]
        return [*tracks, self.output.residual, self.output.mixture, *clips, *([self.mix.file] if self.mix else [])]


class Word(Segment):
    text: str


class Line(Word):
    talker: str | None
    words: list[Word]


class Gap(Segment):
    talker: str | None


class Transcript(Document):
    model: str
    language: str | None
    lines: list[Line]
    missing: list[Gap] = field(default_factory=list)


class File(Document):
    name: str
    size: int


class InputFile(File):
    role: str
    sha256: str | None = None


class Delivery(Document):
    url: str
    status: str
    attempts: int
    last_error: str | None


class JobSummary(Document):
    id: str
    status: str
    progress: float
    stage: str | None
    options: dict[str, Any]
    inputs: list[InputFile]
    upload_id: str
    parent_id: str | None = None
    duration: float | None
    talker_count: int | None
    batch: str | None
    metadata: dict[str, Any]
    idempotency_key: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    error: Notice | None
    webhook: Delivery | None

    @property
    def ended(self) -> bool:
        return self.status in ("succeeded", "failed", "canceled")


class Job(JobSummary):
    result: Result | None
    files: list[File]


class JobPage(Document):
    jobs: list[JobSummary]
    next_cursor: str | None


class Batch(Document):
    batch: str
    total: int
    counts: dict[str, int]


class Person(Document):
    id: str
    name: str
    usable: bool
    created_at: datetime
    warnings: list[Notice] = field(default_factory=list)


class People(Document):
    people: list[Person]


class Device(Document):
    name: str
    title: str
    file_channels: int
    checked: bool


class Devices(Document):
    devices: list[Device]


class OptionValues(Document):
    """Which options there are is for the server to say."""
