"""One recording saved the many ways that recorders and editors save it. Samples are (channels, samples)."""

import io
import struct
from contextlib import ExitStack, closing

import av
import numpy as np
import soundfile
import soxr

from dsp.limits import Limits
from dsp.options import Options
from dsp.read.load import load
from dsp.read.precheck import precheck
from dsp.read.probe import probe
from dsp.signals import ScratchSignal

CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)  # FLU FRD BLD BRU


def converted(ambix, layout):
    w, y, z, x = ambix
    return {
        "ambix": ambix,
        "fuma": np.stack([w / np.sqrt(2), x, y, z]),
        "n3d": np.stack([w, y * np.sqrt(3), z * np.sqrt(3), x * np.sqrt(3)]),
        "a-format": (w + CORNERS @ [x, y, z]) / 2,
    }[layout]


def encoded(samples, rate=16000, container="WAV", subtype="PCM_24", **settings):
    """The bytes of a file at `rate`, from samples at 16 kHz."""
    frames = np.ascontiguousarray(np.transpose(samples))
    buffer = io.BytesIO()
    soundfile.write(
        buffer,
        frames if rate == 16000 else soxr.resample(frames, 16000, rate),
        rate,
        subtype,
        format=container,
        **settings,
    )
    return buffer.getvalue()


def encoded_by_ffmpeg(samples, container, codec, layout, rate=16000, **codec_options):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container) as output:
        stream = output.add_stream(
            codec, rate, {key: str(value) for key, value in codec_options.items()}, layout=layout
        )
        frames = np.ascontiguousarray(samples.T, np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(frames, "flt", layout)
        frame.rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def with_chunks(wav, before=b"", after=b""):
    body = b"WAVE" + before + wav[12:] + after
    return b"RIFF" + struct.pack("<I", len(body)) + body


def with_data_size(wav, size):
    at = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", size) + wav[8:at] + struct.pack("<I", size) + wav[at + 4 :]


def bext(tracks="", history="", clock=0, key="zTRK"):
    text = "".join(f"{key}{number}={name}\r\n" for number, name in enumerate(tracks.split(), 1))
    fixed = text.encode().ljust(338, b"\0") + struct.pack("<Q", clock)
    return chunk(b"bext", fixed.ljust(602, b"\0") + history.encode())


def ixml(labels, element="NAME"):
    tracks = "".join(
        f"<TRACK><INTERLEAVE_INDEX>{number}</INTERLEAVE_INDEX><{element}>{label}</{element}></TRACK>"
        for number, label in reversed(list(enumerate(labels.split(), 1)))
    )
    return chunk(b"iXML", f"<BWFXML><NOTE>Q&A</NOTE><TRACK_LIST>{tracks}</TRACK_LIST></BWFXML>\0\0".encode())


def amb(fuma):
    plain, ambisonic = "00001000800000aa00389b71", "2107d3118644c8c1ca000000"
    return encoded(fuma, container="WAVEX").replace(bytes.fromhex(plain), bytes.fromhex(ambisonic), 1)


def saved(folder, files):
    """Paths of `files`: the bytes of one, or a mapping from names to bytes."""
    files = {"take.wav": files} if isinstance(files, bytes) else files
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


def decoded(folder, content):
    """The opened file and all its samples."""
    file = probe(saved(folder, content)[0], "take.wav")
    return file, np.concatenate([np.zeros((0, file.channels), np.float32), *file.blocks([])]).T


def canonical(folder, files, limits=Limits(), **options):  # noqa: B008
    """What loading gives, and the canonical channels at the recording's own level."""
    options = Options.parse(options)
    with ExitStack() as stack:
        checked = precheck(saved(folder, files), options, limits=limits)
        loaded = load(checked, options, lambda count: stack.enter_context(closing(ScratchSignal(count))), limits, float)
        return loaded, loaded.channels.read(0, loaded.channels.length) * loaded.level


def codes(notices):
    return [notice.code for notice in notices]


def error_db(samples, truth):
    """How far below the truth the difference lies, apart from any offset."""
    assert samples.shape == truth.shape
    return 10 * np.log10(np.var(samples - truth, axis=-1).sum() / np.var(truth, axis=-1).sum() + 1e-30)
