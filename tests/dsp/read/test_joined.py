"""Files that were joined with `cat` are read whole, or refused by that name."""

import io
import struct
from functools import partial

import av
import numpy as np
import pytest

from dsp.errors import InputError
from dsp.read.fileset import assemble
from dsp.read.joined import headers
from dsp.read.probe import probe
from tests.recordings import codes, decoded, encoded, encoded_by_ffmpeg, ixml, saved, with_chunks, with_data_size

FIRST, SECOND = np.split(np.random.default_rng(0).normal(0, 0.1, (4, 40_000)), [16_000], axis=1)


def by_ffmpeg(container, codec):
    return lambda samples, rate=16000: encoded_by_ffmpeg(samples, container, codec, f"{len(samples)}.0", rate)


ENCODERS = {
    **{name: partial(encoded, container=name) for name in ("RF64", "W64", "AIFF", "CAF", "FLAC", "AU")},
    "WAV": lambda samples, rate=16000: with_chunks(encoded(samples, rate), after=ixml("a b c d")),
    "unfinished WAV": lambda samples, rate=16000: with_data_size(encoded(samples, rate), 2**32 - 1),
    "µ-law WAV": partial(encoded, subtype="ULAW"),
    "ALAC in CAF": partial(encoded, container="CAF", subtype="ALAC_16"),
    "NIST": partial(encoded, container="NIST", subtype="PCM_16"),
    "Vorbis": partial(encoded, container="OGG", subtype="VORBIS"),
    "FLAC in Ogg": by_ffmpeg("ogg", "flac"),
    "FLAC in Matroska": by_ffmpeg("matroska", "flac"),
    "PCM in Matroska": by_ffmpeg("matroska", "pcm_s16le"),
    "AAC": by_ffmpeg("adts", "aac"),
    "MP4": by_ffmpeg("mp4", "aac"),
    "fragmented MP4": by_ffmpeg("ismv", "aac"),
    "MOV": by_ffmpeg("mov", "pcm_s16le"),
    "AVI": by_ffmpeg("avi", "pcm_s16le"),
    "MPEG-TS": by_ffmpeg("mpegts", "aac"),
    "WavPack": by_ffmpeg("wv", "wavpack"),
    "TTA": by_ffmpeg("tta", "tta"),
    "ASF": by_ffmpeg("asf", "pcm_s16le"),
}
# Opus always decodes at 48 kHz, so its rates cannot differ.
OPUS = {"Opus": partial(encoded, rate=48000, container="OGG", subtype="OPUS")}
# FFmpeg takes all that follows these headers for sound.
ENDLESS = ("AU", "NIST", "unfinished WAV")
# In these, zeros after the stated end are the silence of a recording whose header is stale.
GROWING = ("RF64", "W64", "AIFF", "CAF")

COVER = struct.pack("<II", 9000, 2) + b"Cover Art (Front)\0" + np.random.default_rng(1).bytes(9000)
APE_TAG = COVER.join(b"APETAGEX" + struct.pack("<4I8x", 2000, len(COVER) + 32, 1, flags << 29) for flags in (5, 4))
TRAILING = {"nothing": b"", "tags": APE_TAG + b"TAG".ljust(128), "padding": bytes(8192)}


def read(folder, content):
    """All samples, and the codes of the warnings that only decoding gives."""
    recording, notices = assemble([probe(saved(folder, content)[0], "take")]), []
    return np.concatenate(list(recording.blocks(range(recording.channels), notices))).T, codes(notices)


@pytest.mark.parametrize(
    ("kind", "trailing"),
    [
        (kind, name)
        for name, exempt in (("nothing", ()), ("tags", ENDLESS), ("padding", ENDLESS + GROWING))
        for kind in ENCODERS | OPUS
        if kind not in exempt
    ],
)
def test_joined_files_are_read_whole(tmp_path, kind, trailing):
    files = [(ENCODERS | OPUS)[kind](samples) for samples in (FIRST, FIRST, SECOND)]
    apart = np.hstack([decoded(tmp_path, file)[1] for file in files])
    samples, warnings = read(tmp_path, b"".join(file + TRAILING[trailing] for file in files))
    assert samples.shape == apart.shape
    # A picture between bare AAC frames looks like damage.
    assert not warnings or (kind, trailing) == ("AAC", "tags")
    # With no header to part them by, one decoder runs on, and its noise differs.
    np.testing.assert_allclose(samples[:, -8000:], apart[:, -8000:], atol=0.5 * (kind in ("AAC", "MPEG-TS")))


@pytest.mark.parametrize(("channels", "rate"), [(3, 16000), (4, 32000)])
@pytest.mark.parametrize("kind", ENCODERS)
def test_joined_files_that_differ_are_refused(tmp_path, kind, channels, rate):
    with pytest.raises(InputError, match=f"joined into one.* {channels} channels at {rate} Hz|changes part-way"):
        read(tmp_path, ENCODERS[kind](FIRST) + ENCODERS[kind](SECOND[:channels], rate))


@pytest.mark.parametrize("kinds", [("WAV", "FLAC"), ("FLAC", "WAV"), ("MOV", "FLAC in Ogg"), ("ASF", "MOV")])
def test_joined_files_may_be_of_different_kinds(tmp_path, kinds):
    samples, _ = read(tmp_path, ENCODERS[kinds[0]](FIRST) + ENCODERS[kinds[1]](SECOND))
    np.testing.assert_allclose(samples, np.c_[FIRST, SECOND], atol=1e-4)


def long_mp3():
    return encoded_by_ffmpeg(SECOND[:2], "mp3", "libmp3lame", "stereo")


HEADERLESS = {
    "MP3": long_mp3,
    "MP3 without a tag": lambda: (mp3 := long_mp3())[mp3.index(b"\xff") :],
    "AAC": partial(ENCODERS["AAC"], SECOND),
    "MPEG-TS": partial(ENCODERS["MPEG-TS"], SECOND),
}


@pytest.mark.parametrize(
    ("kind", "other"),
    [
        (kind, other)
        for kind in ("WAV", "AIFF", "µ-law WAV", "FLAC", "Vorbis", "MP4", "FLAC in Matroska", "WavPack", "MP3", "AAC")
        for other in HEADERLESS
        if not other.startswith(kind)
    ],
)
@pytest.mark.parametrize("last", ["", "FLAC"])
def test_a_file_without_a_header_is_refused_after_another_kind(tmp_path, kind, other, last):
    first = long_mp3() if kind == "MP3" else ENCODERS[kind](FIRST)
    with pytest.raises(InputError, match="unlike files are joined"):
        read(tmp_path, first + HEADERLESS[other]() + (ENCODERS[last](FIRST) if last else b""))


def test_a_longer_mp3_stream_in_the_same_file_is_not_taken_for_a_joined_one(tmp_path):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mov") as output:
        streams = output.add_stream("pcm_s16le", 16000, layout="4.0"), output.add_stream("libmp3lame", 16000)
        for stream, samples, layout in zip(streams, (FIRST, np.tile(SECOND[:2], 4)), ("4.0", "stereo"), strict=True):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", layout)
            frame.rate, frame.pts = 16000, 0
            output.mux([*stream.encode(frame), *stream.encode(None)])
    np.testing.assert_allclose(read(tmp_path, buffer.getvalue())[0], FIRST, atol=1e-4)


def test_offsets_that_look_like_mp3_frames_after_a_stale_header_are_sound(tmp_path):
    offsets = np.tile(np.int32([[-54547], [-19921], [-33430], [-27335], [-2381], [-1768]]), 48_000)
    samples, _ = read(tmp_path, with_data_size(encoded(offsets, subtype="PCM_32"), 7200))
    assert samples.shape == offsets.shape


def test_joined_wma_files_lose_nothing_to_the_decoder_s_delay(tmp_path):
    wma = encoded_by_ffmpeg(FIRST[:1], "asf", "wmav2", "mono", b=32000)
    samples, warnings = read(tmp_path, 2 * wma)
    assert (samples.shape[1] // FIRST.shape[1], warnings) == (2, [])


def test_an_asf_file_that_lacks_its_end_is_warned_of(tmp_path):
    asf = ENCODERS["ASF"](SECOND)
    assert read(tmp_path, asf[: len(asf) // 2])[1] == read(tmp_path, encoded(SECOND)[:-50_001])[1] != []


def test_a_file_that_lacks_its_end_does_not_move_the_next(tmp_path):
    samples, warnings = read(tmp_path, encoded(FIRST)[:-50_001] + encoded(SECOND))
    assert warnings == ["damaged_input"]
    np.testing.assert_allclose(samples[:, FIRST.shape[1] :], SECOND, atol=1e-4)


def stamped(container, codec, start, **options):
    """`SECOND`, with time stamps from the sample `start`."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container, options=options) as output:
        stream = output.add_stream(codec, 16000, layout="4.0")
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(SECOND.T, np.float32).reshape(1, -1), "flt", "4.0")
        frame.rate, frame.pts = 16000, start
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


def test_time_stamps_that_carry_on_leave_no_gap(tmp_path):
    samples, warnings = read(tmp_path, b"".join(stamped("matroska", "flac", start) for start in (0, SECOND.shape[1])))
    assert warnings == []
    np.testing.assert_allclose(samples, np.c_[SECOND, SECOND], atol=1e-4)


def test_a_transport_stream_that_goes_on_in_another_stream_is_refused(tmp_path):
    with pytest.raises(InputError, match="unlike files are joined"):
        read(tmp_path, stamped("mpegts", "aac", 0) + stamped("mpegts", "aac", 0, mpegts_start_pid="512"))


def test_a_transport_stream_that_goes_on_in_another_codec_is_refused(tmp_path):
    with pytest.raises(InputError, match="unlike files are joined"):
        read(tmp_path, stamped("mpegts", "aac", 0) + encoded_by_ffmpeg(SECOND[:2], "mpegts", "mp2", "stereo"))


@pytest.mark.parametrize("longer", ["mpeg4", "aac", "mp2"])
def test_another_stream_may_outlast_the_sound_of_a_transport_stream(tmp_path, longer):
    def packets(stream, samples, layout):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", layout)
        frame.rate, frame.pts = 16000, 0
        return [*stream.encode(frame), *stream.encode(None)]

    buffer = io.BytesIO()
    # By default FFmpeg would hold the sound's last packet back until the file's end.
    with av.open(buffer, "w", format="mpegts", options={"pes_payload_size": "0"}) as output:
        sound = packets(output.add_stream("aac", 16000, layout="4.0"), SECOND, "4.0")
        if longer == "mpeg4":
            film, picture = output.add_stream(longer, 5), av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))
            other = [packet for frame in [picture] * 30 + [None] for packet in film.encode(frame)]
        else:
            other = packets(output.add_stream(longer, 16000), np.tile(SECOND[:2], 4), "stereo")
        output.mux(sorted(sound + other, key=lambda packet: packet.dts * packet.time_base))
    samples, warnings = read(tmp_path, buffer.getvalue())
    assert (samples.shape[1] // SECOND.shape[1], warnings) == (1, [])


def test_a_header_is_found_once_wherever_the_search_is_cut(tmp_path):
    mp4 = ENCODERS["MP4"](FIRST)
    for start in range(2**18 - 12, 2**18 + 3):
        assert list(headers(saved(tmp_path, bytes(start) + mp4)[0])) == [(start, b"ftyp")]
