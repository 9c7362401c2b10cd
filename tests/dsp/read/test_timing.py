"""Whatever happened to a file, its sound stays at its own time."""

import io
import re
from fractions import Fraction

import av
import numpy as np
import pytest
import soxr

from dsp.errors import InputError
from dsp.options import Options
from dsp.read.precheck import precheck
from tests.recordings import canonical, codes, decoded, encoded, encoded_by_ffmpeg, error_db, saved
from tests.scenes import overlapped

AMBIX = overlapped("b-format", (70, 200), seconds=6.0).mixture
HALVES = np.split(AMBIX, 2, axis=1)


def at_48_khz(samples):
    return soxr.resample(samples.T, 16, 48).T


ENCODERS = {
    "FLAC": lambda samples: encoded(samples, container="FLAC"),
    "Vorbis": lambda samples: encoded(samples, 48000, "OGG", "VORBIS"),
    "Opus": lambda samples: encoded(samples, 48000, "OGG", "OPUS"),
    "WavPack": lambda samples: encoded_by_ffmpeg(samples, "wv", "wavpack", "quad"),
}


def read(folder, files):
    loaded, samples = canonical(folder, files, format="ambix")
    return [notice for notice in loaded.notices if notice.code != "format_contradicted"], samples


def lag(samples, start_s):
    """How many samples late the half second from `start_s` comes."""
    said = AMBIX[0, round(16000 * start_s) :][:8000]
    return int(np.correlate(samples[0, round(16000 * start_s) - 400 :][:8800], said).argmax()) - 400


def flipped(content, share):
    at = int(len(content) * share)
    return content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :]


def silent_times(notice):
    return [tuple(map(float, times)) for times in re.findall(r"([\d.]+) to ([\d.]+) s", notice.message)]


def test_joined_flacs_may_differ_in_their_encoding(tmp_path):
    joined = encoded(HALVES[0], 16000, "FLAC", "PCM_16") + encoded_by_ffmpeg(HALVES[1], "flac", "flac", "quad")
    assert error_db(read(tmp_path, joined + ENCODERS["FLAC"](AMBIX))[1], np.tile(AMBIX, 2)) < -60


def test_no_flipped_bit_moves_the_rest_of_a_flac(tmp_path):
    content = b"".join(map(ENCODERS["FLAC"], HALVES))
    for share in np.linspace(0.01, 0.99, 40):
        samples = decoded(tmp_path, flipped(content, share))[1]
        kept = samples.any(axis=0)
        assert kept.sum() > 0.8 * AMBIX.shape[1]
        np.testing.assert_allclose(samples[:, kept], AMBIX[:, : len(kept)][:, kept], atol=1e-6)


def test_a_flac_that_understates_its_length_is_read_whole_and_keeps_its_guide(tmp_path):
    flac = ENCODERS["FLAC"](AMBIX)
    files = {"a.flac": flac[:22] + (100).to_bytes(4) + flac[26:]}
    assert error_db(read(tmp_path, files)[1], AMBIX) < -80
    recording, guide = saved(tmp_path, files | {"a.rttm": b"SPEAKER a 1 4 2 <NA> <NA> Anna\n"})
    assert precheck([recording], Options(), guide=guide).guide


@pytest.mark.parametrize("share", [0.1, 0.5])
@pytest.mark.parametrize("kind", ["FLAC", "Vorbis", "Opus", "WavPack"])
def test_a_flipped_bit_becomes_silence_at_the_times_in_the_warning(tmp_path, kind, share):
    [notice], samples = read(tmp_path, flipped(ENCODERS[kind](AMBIX), share))
    [(start, end)] = silent_times(notice)
    assert (notice.code, samples.shape, lag(samples, 5)) == ("damaged_input", AMBIX.shape, 0)
    assert 0 < end - start < 2.1
    assert np.abs(samples[:, round(16000 * start) + 400 : round(16000 * end) - 400]).max() < 1e-3


@pytest.mark.parametrize("kind", ["FLAC", "Opus"])
def test_reading_goes_on_after_a_long_ruined_stretch(tmp_path, kind):
    content = ENCODERS[kind](AMBIX)
    notices, samples = read(tmp_path, content[: len(content) // 4] + bytes(200_000) + content[len(content) // 2 :])
    assert (codes(notices), lag(samples, 5)) == (["damaged_input"], 0)


@pytest.mark.parametrize(
    "first",
    [flipped(ENCODERS["FLAC"](HALVES[0]), 0.3), ENCODERS["FLAC"](HALVES[0])[:-50_000], encoded(HALVES[0])[:-50_000]],
    ids=["flipped", "a cut FLAC", "a cut WAV"],
)
def test_damage_to_one_part_does_not_move_the_next(tmp_path, first):
    notices, samples = read(tmp_path, {"1": first, "2": flipped(ENCODERS["FLAC"](HALVES[1]), 0.3)})
    assert (codes(notices), samples.shape, lag(samples, 5)) == (["damaged_input"] * 2, AMBIX.shape, 0)
    assert 3 < silent_times(notices[1])[0][0] < 4


def video(container, codec, *, picture_s, sound_s, lost=()):
    """The picture, if any, and the sound start at these times, and packets that start within `lost` are left out."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container) as output:
        sound = output.add_stream(codec, 48000, layout="4.0" if codec == "aac" else "quad")
        packets = []
        if picture_s is not None:
            picture = output.add_stream("libvpx" if container == "webm" else "mpeg4", 2, width=16, height=16)
            for tick in range(2 * picture_s, 2 * (sound_s + 6)):
                frame = av.VideoFrame.from_ndarray(np.zeros((24, 16), np.uint8), "yuv420p")
                frame.pts, frame.time_base = tick, Fraction(1, 2)
                packets += picture.encode(frame)
            packets += picture.encode(None)
        samples = np.ascontiguousarray(at_48_khz(AMBIX).T, np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, "flt", sound.codec_context.layout)
        frame.rate, frame.pts, frame.time_base = 48000, 48000 * sound_s, Fraction(1, 48000)
        for packet in (*sound.encode(frame), *sound.encode(None)):
            packets += [] if lost and lost[0] <= packet.pts / 48000 < lost[1] else [packet]
        output.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
    return buffer.getvalue()


@pytest.mark.parametrize(("container", "codec"), [("mp4", "aac"), ("mov", "aac"), ("webm", "libopus")])
@pytest.mark.parametrize("picture_s", [0, 100])
def test_times_follow_the_picture(tmp_path, container, codec, picture_s):
    lost = (picture_s + 4, picture_s + 4.5)
    [notice], samples = read(tmp_path, video(container, codec, picture_s=picture_s, sound_s=picture_s + 2, lost=lost))
    assert silent_times(notice) == [pytest.approx((4, 4.5), abs=0.03)]
    assert np.abs(samples[:, :31000]).max() < 1e-3
    # Matroska rounds its stamps to a millisecond.
    assert max(abs(lag(samples[:, 32000:], start_s)) for start_s in (1, 5)) <= 16


@pytest.mark.parametrize("container", ["ogg", "webm", "mp4"])
def test_sound_cut_from_a_broadcast_starts_at_once(tmp_path, container):
    notices, samples = read(tmp_path, video(container, "libopus", picture_s=None, sound_s=3600))
    assert notices == []
    assert abs(lag(samples, 5)) <= 160


def test_raw_samples_are_refused_by_that_name(tmp_path):
    with pytest.raises(InputError, match="raw PCM, give it a header"):
        read(tmp_path, {"a.mp3": (AMBIX.T * 2**15).astype("<i2").tobytes()})
