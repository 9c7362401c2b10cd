"""The content of `result.json`. What is unknown is `None`."""

import math
from typing import Literal

from pydantic import BaseModel, Field


class Segment(BaseModel):
    start: float
    end: float


class PlacedSegment(Segment):
    azimuth_deg: float | None = Field(None, description="Where it came from at that time.")


class Notice(BaseModel):
    code: str
    message: str


class TimeStamp(BaseModel):
    """When the recording began, as Broadcast WAV tells it."""

    samples: int = Field(description="Since midnight, at the input's sample rate.")
    date: str = Field("", description="Such as 2024-05-03.")
    time: str = Field("", description="Such as 14:02:11.")


class Input(BaseModel):
    format: str | None = Field(description="Null if nothing declared it and the recording holds no speech.")
    format_from: Literal["option", "metadata", "sound"] | None
    channels: int
    sample_rate: int
    duration: float
    files: list[str] = Field([], description="The recording's files, by the names they came with.")
    channels_used: list[int] = Field([], description="Counted from 1.")
    side_cm: float | None = Field(None, description="The triangle's side, as used.")
    side_from: Literal["option", "default", "sound"] | None = None
    orientation: str | None = Field(None, description="How the microphone stood, as used.")
    time_stamp: TimeStamp | None = None

    @property
    def end_s(self) -> float:
        """The time of the recording's last whole millisecond, past which nothing in a result lies."""
        return math.floor(round(self.duration * 1000, 3)) / 1000


class Output(BaseModel):
    sample_rate: int = 16_000
    samples: int = Field(0, description="The length of every track and of the residual.")
    gain_db: float = Field(0, description="One gain on all audio files. It is 0 unless they would have clipped.")
    residual: str = "residual.wav"
    mixture: str = Field("mixture.wav", description="The first channel, for listening.")
    peaks: str = "peaks.json"


class Scores(BaseModel):
    # docs/scores.md defines each.
    speaking_s: float | None = Field(None, description="How long the talker speaks.")
    overlap_share: float | None = Field(None, description="The share of that time when another speaks too, 0 to 1.")
    estimated_sir_db: float | None = Field(None, description="How clean the track seems, judged without references.")
    reference: str | None = Field(None, description="The reference that this track matches best.")
    reference_shift_s: float | None = Field(None, description="How much later the reference was moved, to line up.")
    sdr_db: float | None = Field(None, description="BSS Eval signal-to-distortion ratio.")
    sir_db: float | None = Field(None, description="BSS Eval signal-to-interference ratio.")
    sar_db: float | None = Field(None, description="BSS Eval signal-to-artefacts ratio.")
    si_sdr_db: float | None = Field(None, description="Scale-invariant signal-to-distortion ratio.")
    sdr_gain_db: float | None = Field(None, description="The track's SDR minus that of the unseparated recording.")
    stoi: float | None = Field(None, description="Intelligibility, up to 1.")
    pesq: float | None = Field(None, description="Wide-band perceived quality, 1 to 4.64.")
    llr: float | None = Field(None, description="Distortion of the spectral envelope, 0 to 2. Lower is better.")
    reasons: dict[str, str] = Field({}, description="For each score that was wanted but is null, why.")


class Part(BaseModel):
    """Speech that was one talker's before edits joined it with other speech."""

    name: str | None = Field(None, description="The name that was given to this speech.")
    name_confidence: float | None = None
    segments: list[Segment]


class Talker(BaseModel):
    id: str
    name: str | None = None
    name_confidence: float | None = Field(None, description="0 to 1, if the name is that of a known voice.")
    track: str
    azimuth_deg: float | None
    elevation_deg: float | None
    segments: list[PlacedSegment]
    parts: list[Part] = Field([], description="Empty unless edits have joined the speech of several talkers.")
    scores: Scores


class Clip(BaseModel):
    file: str
    talker: str | None = Field(description="The talker's id, or null for speech that fits no talker.")
    start: float
    end: float


class Mix(BaseModel):
    file: str
    lufs: float | None = Field(description="The file's integrated loudness. Null if it is silent.")
    true_peak_db: float | None
    target_lufs: float
    peak_limit_db: float
    room_tone: float
    stereo: bool
    gains_db: dict[str, float] = Field(description="The gain on each talker's track, by id.")


class Result(BaseModel):
    version: Literal[1] = 1
    recording_id: str = Field("recording", description="The recording's name in the RTTM and the manifests.")
    method: str
    voice_model: Literal["used", "off", "unavailable"] | None = Field(
        None, description="Whether voices helped to tell talkers apart. Null for a method that never uses them."
    )
    input: Input
    output: Output = Output()
    talkers: list[Talker]
    unassigned: list[Segment] = Field([], description="Speech that fits no talker. It stays in the residual.")
    sounds: list[PlacedSegment] = Field([], description="What is not speech. It stays in the residual.")
    clips: list[Clip] = Field([], description="Empty unless the option clips is set.")
    transcript: str | None = Field(None, description="The file with the words, if the option transcribe is set.")
    mix: Mix | None = None
    warnings: list[Notice] = []

    def at_output_rate(self, samples: int) -> int:
        """A count of the input's samples as the nearest count of the tracks'."""
        return (2 * samples * self.output.sample_rate + self.input.sample_rate) // (2 * self.input.sample_rate)

    @property
    def audio_files(self) -> list[str]:
        tracks, clips = [talker.track for talker in self.talkers], [clip.file for clip in self.clips]
        return [*tracks, self.output.residual, self.output.mixture, *clips, *([self.mix.file] if self.mix else [])]
