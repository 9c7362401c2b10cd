"""The recordings that are timed, made when first wanted."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import soundfile
import soxr

from benchmarks.librispeech import Corpus, clip, meeting
from benchmarks.scenes import ARRAYS
from dsp.separation import BASE_RATE

LONGEST_CLIP_S = 30
WARMING_S = 3
CLIP_TALKERS, MEETING_TALKERS = 3, 5


class Encoding(NamedTuple):
    """In libsndfile's words or, for `FFMPEG_CONTAINERS`, in FFmpeg's."""

    container: str
    codec: str
    rate: int = 48_000


FFMPEG_CONTAINERS = ("mp4", "webm", "wv")
STUDIO = Encoding("WAV", "PCM_24")
ENCODINGS = {
    "WAV, 16 kHz 16-bit": Encoding("WAV", "PCM_16", BASE_RATE),
    "WAV, 44.1 kHz 16-bit": Encoding("WAV", "PCM_16", 44_100),
    "WAV, 48 kHz 24-bit": STUDIO,
    "WAV, 48 kHz float": Encoding("WAV", "FLOAT"),
    "RF64, 96 kHz 24-bit": Encoding("RF64", "PCM_24", 96_000),
    "W64, 48 kHz 24-bit": Encoding("W64", "PCM_24"),
    "CAF, 48 kHz 24-bit": Encoding("CAF", "PCM_24"),
    "AIFF, 48 kHz 24-bit": Encoding("AIFF", "PCM_24"),
    "FLAC, 48 kHz 24-bit": Encoding("FLAC", "PCM_24"),
    "WavPack, 48 kHz float": Encoding("wv", "wavpack"),
    "Ogg Vorbis, 48 kHz": Encoding("OGG", "VORBIS"),
    "Ogg Opus, 48 kHz": Encoding("OGG", "OPUS"),
    "MP4 AAC, 48 kHz": Encoding("mp4", "aac"),
    "WebM Opus, 48 kHz": Encoding("webm", "libopus"),
}


@dataclass(frozen=True)
class Inputs:
    """Short recordings are clips of talkers all at once. Long ones are the start of one meeting for each array."""

    corpus: Corpus
    folder: Path
    seed: int
    kept: ExitStack = field(default_factory=ExitStack)
    """Servers and folders that last until their section is over."""

    def recording(self, seconds: int, array: str = "b-format") -> Path:
        """A 16 kHz 16-bit WAV file, with each talker's reference beside it."""
        path = self.folder / f"{array}-{seconds}-{self.seed}" / "recording.wav"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._write(unfinished := path.with_name("unfinished.wav"), seconds, array)
            unfinished.rename(path)
        return path

    def new_folder(self) -> Path:
        return Path(self.kept.enter_context(tempfile.TemporaryDirectory()))

    def references(self, seconds: int) -> list[Path]:
        return sorted(self.recording(seconds).parent.glob("reference-*.flac"))

    @contextmanager
    def encoded(self, seconds: int, encoding: Encoding) -> Iterator[Path]:
        """The B-format recording in another encoding, removed after use because an hour takes gigabytes."""
        path = self.folder / f"encoded.{encoding.container.lower()}"
        write = _write_by_ffmpeg if encoding.container in FFMPEG_CONTAINERS else _write_sound
        try:
            write(path, _blocks(self.recording(seconds), encoding.rate), encoding)
            yield path
        finally:
            path.unlink(missing_ok=True)

    def _write(self, path: Path, seconds: int, array: str) -> None:
        rng = np.random.default_rng([self.seed, *array.encode()])
        if seconds <= LONGEST_CLIP_S:
            parts = iter([clip(self.corpus, ARRAYS[array], CLIP_TALKERS, rng, seconds=seconds)])
        else:
            parts = meeting(self.corpus, ARRAYS[array], MEETING_TALKERS, rng, seconds=seconds)
        with ExitStack() as stack:
            files: dict[Path, soundfile.SoundFile] = {}
            for part in parts:
                voices = {path.with_name(f"reference-{at}.flac"): one[None] for at, one in enumerate(part.voices, 1)}
                for name, samples in {path: part.mixture, **voices}.items():
                    if name not in files:
                        files[name] = stack.enter_context(soundfile.SoundFile(name, "w", BASE_RATE, len(samples)))
                    files[name].write(samples.T)


def _blocks(recording: Path, rate: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(BASE_RATE, rate, 4)
    for block in soundfile.blocks(recording, BASE_RATE, dtype="float32"):
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros((0, 4), np.float32), last=True)


def _write_sound(path: Path, blocks: Iterator[np.ndarray], encoding: Encoding) -> None:
    with soundfile.SoundFile(path, "w", encoding.rate, 4, encoding.codec, format=encoding.container) as file:
        for block in blocks:
            file.write(block)


def _write_by_ffmpeg(path: Path, blocks: Iterator[np.ndarray], encoding: Encoding) -> None:
    layout = "4.0" if encoding.codec == "aac" else "quad"
    sample_format = "flt" if encoding.codec == "libopus" else "fltp"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(encoding.codec, encoding.rate, layout=layout, format=sample_format)
        assert isinstance(stream, av.AudioStream)
        for block in filter(len, blocks):
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "flt", layout)
            frame.rate = encoding.rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
