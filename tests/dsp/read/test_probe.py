import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsp.errors import InputError
from dsp.read.probe import probe
from tests.recordings import (
    amb,
    bext,
    chunk,
    codes,
    decoded,
    encoded,
    encoded_by_ffmpeg,
    error_db,
    ixml,
    saved,
    with_chunks,
    with_data_size,
)

NOISE = np.random.default_rng(0).integers(-100, 100, (4, 8001)) / 128
TONES = 0.3 * np.sin(2 * np.pi * np.outer([60, 100, 140, 180], np.arange(16000) / 16000))
WAV = encoded(NOISE)
LOSSLESS = [
    *(("WAV", subtype, "FILE") for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *(
        (container, subtype, "FILE")
        for container in ("WAVEX", "RF64", "W64", "AIFF", "CAF")
        for subtype in ("PCM_24", "FLOAT")
    ),
    ("WAV", "PCM_24", "BIG"),
    ("AIFF", "PCM_S8", "FILE"),
    ("AIFF", "PCM_16", "LITTLE"),
    ("AIFF", "PCM_24", "LITTLE"),
    ("AIFF", "PCM_32", "BIG"),
    ("CAF", "PCM_16", "LITTLE"),
    ("CAF", "ALAC_16", "FILE"),
    ("FLAC", "PCM_24", "FILE"),
]


@pytest.mark.parametrize(("container", "subtype", "endian"), LOSSLESS)
def test_lossless_files_decode_exactly(tmp_path, container, subtype, endian):
    file, samples = decoded(tmp_path, encoded(NOISE[:3], container=container, subtype=subtype, endian=endian))
    assert (file.rate, file.channels, file.frames, file.notices) == (16000, 3, 8001, ())
    np.testing.assert_array_equal(samples, NOISE[:3])


@pytest.mark.parametrize("channels", range(3, 9))
@pytest.mark.parametrize("encoding", [("OGG", "VORBIS"), ("OGG", "OPUS"), ("CAF", "ALAC_16"), ("WAV", "ULAW")])
def test_files_from_libsndfile_keep_their_channel_order(tmp_path, encoding, channels):
    tones = 0.3 * np.sin(2 * np.pi * np.outer(40 + 10 * np.arange(channels), np.arange(16000) / 16000))
    file, samples = decoded(tmp_path, encoded(tones, 48000, *encoding))
    assert file.rate == 48000
    assert error_db(samples[:, ::3], tones) < -10


@pytest.mark.parametrize(
    ("container", "codec", "layout"),
    [
        ("ogg", "libopus", "3.0"),
        ("webm", "libopus", "3.0"),
        ("mp4", "aac", "4.0"),
        ("mp4", "alac", "3.0"),
        ("caf", "alac", "4.0"),
        ("mov", "pcm_s24le", "quad"),
        ("ipod", "aac", "4.0"),
        ("wv", "wavpack", "3.0"),
    ],
)
def test_files_from_ffmpeg_keep_their_channel_order(tmp_path, container, codec, layout):
    tones = TONES[: 3 if layout == "3.0" else 4]
    _, samples = decoded(tmp_path, encoded_by_ffmpeg(tones, container, codec, layout, rate=48000))
    assert error_db(samples[:, 1000:15000], tones[:, 1000:15000]) < -12


@pytest.mark.parametrize("container", ["ogg", "webm", "mp4"])
def test_opus_mapping_declares_ambix(tmp_path, container):
    content = encoded_by_ffmpeg(TONES, container, "libopus", "ambisonic 1", 48000, mapping_family=2)
    file, samples = decoded(tmp_path, content)
    assert file.tags.format == "ambix"
    assert error_db(samples[:, 1000:15000], TONES[:, 1000:15000]) < -12


def test_the_spatial_audio_box_of_an_mp4_declares_ambix(tmp_path):
    mp4 = bytearray(encoded_by_ffmpeg(TONES, "mp4", "aac", "4.0", 48000))
    box = struct.pack(">I4sBBIBB5I", 36, b"SA3D", 0, 0, 1, 0, 0, 4, 0, 1, 2, 3)
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"mp4a"):
        at = mp4.rindex(parent) - 4
        size = int.from_bytes(mp4[at : at + 4])
        mp4[at : at + 4] = (size + len(box)).to_bytes(4)
    mp4[at + size : at + size] = box
    file, samples = decoded(tmp_path, bytes(mp4))
    assert file.tags.format == "ambix"
    assert error_db(samples[:, 1000:15000], TONES[:, 1000:15000]) < -12


@pytest.mark.parametrize("name", ["take.raw", "take.mp3", "take"])
def test_content_decides_and_not_the_extension(tmp_path, name):
    assert probe(saved(tmp_path, {name: encoded(NOISE, container="FLAC")})[0], name).frames == 8001


def test_bw64_is_rf64(tmp_path):
    np.testing.assert_array_equal(decoded(tmp_path, b"BW64" + encoded(NOISE, container="RF64")[4:])[1], NOISE)


@pytest.mark.parametrize("shift", [0, 8], ids=["as arecord writes", "as the rules say"])
def test_24_bits_in_4_bytes(tmp_path, shift):
    words = ((NOISE.T * 2**23).astype("<i4") + 1) << shift
    form = struct.pack("<HHIIHH", 1, 4, 16000, 256000, 16, 24)
    wav = with_chunks(bytes(12), chunk(b"fmt ", form) + chunk(b"data", words.tobytes()))
    np.testing.assert_array_equal(decoded(tmp_path, wav)[1], NOISE + 2**-23)


@pytest.mark.parametrize("trailing", [b"", ixml("W Y Z X")])
@pytest.mark.parametrize("size", [0, 12_000, 12_001, 2**32 - 1, 0x7FFFF000])
def test_unfinished_wav_is_read_whole(tmp_path, size, trailing):
    file, samples = decoded(tmp_path, with_data_size(WAV, size) + trailing)
    assert codes(file.notices) == ["unfinished_header"]
    assert bool(file.tags.roles) == bool(trailing)
    np.testing.assert_array_equal(samples, NOISE)


@pytest.mark.parametrize(
    ("container", "marker", "offset", "size"),
    [
        ("RF64", b"ds64", 16, bytes(8)),
        ("W64", b"data", 16, struct.pack("<Q", 24)),
        ("AIFF", b"SSND", 4, bytes(4)),
        ("AIFF", b"SSND", 4, struct.pack(">I", 8)),
        ("CAF", b"data", 4, struct.pack(">q", -1)),
        ("FLAC", b"fLaC", 22, bytes(4)),
    ],
)
def test_other_unfinished_containers_are_read_whole(tmp_path, container, marker, offset, size):
    content = encoded(NOISE, container=container)
    at = content.index(marker) + offset
    np.testing.assert_array_equal(decoded(tmp_path, content[:at] + size + content[at + len(size) :])[1], NOISE)


@pytest.mark.parametrize(
    "trailing",
    [chunk(b"what", bytes(5001)), chunk(b"LIST", bytes(5000))[:900], b"ID3\4" + bytes(4000), bytes(16)],
    ids=["an unknown chunk", "a cut chunk", "a tag", "padding"],
)
def test_what_follows_the_sound_is_not_sound(tmp_path, trailing):
    file, samples = decoded(tmp_path, WAV + trailing)
    assert not file.notices
    np.testing.assert_array_equal(samples, NOISE)


def test_an_odd_chunk_without_its_padding_is_passed(tmp_path):
    np.testing.assert_array_equal(decoded(tmp_path, with_chunks(WAV, chunk(b"note", b"odd")[:-1]))[1], NOISE)


def test_a_wav_cut_inside_a_frame_keeps_its_whole_frames(tmp_path):
    file, samples = decoded(tmp_path, WAV[:-1205])
    assert file.cut
    np.testing.assert_array_equal(samples, NOISE[:, :-101])


@pytest.mark.parametrize("stated", ["wrapped", "all ones"])
def test_a_wav_past_4_gib_has_its_true_length(tmp_path, stated):
    frames = 2**32 // 12 + 48_000
    [path] = saved(tmp_path, with_data_size(WAV, 12 * frames % 2**32 if stated == "wrapped" else 2**32 - 1))
    with path.open("r+b") as sparse:
        sparse.truncate(WAV.index(b"data") + 8 + 12 * frames)
    assert probe(path, "long.wav").frames == frames


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "empty_file"),
        (b"minutes of the meeting\n" * 50, "not_audio"),
        ((NOISE.T * 2**15).astype("<i2").tobytes(), "not_audio"),
        (b"#EXTM3U\n#EXTINF:1,\nother.wav\n", "not_audio"),
        (WAV[:30], "damaged_file"),
        (WAV.replace(b"fmt ", b"fnt "), "damaged_file"),
        (WAV[:22] + bytes(2) + WAV[24:], "damaged_file"),
        (b"fLaC" + bytes(60), "damaged_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, code):
    with pytest.raises(InputError, match=r"'take\.wav' is") as refusal:
        decoded(tmp_path, content)
    assert refusal.value.code == code


SHORT = NOISE[:, :40]
MATRIX = (
    b"uuid" + struct.pack(">q", 88) + b"IEM.AT/AMBIX/XML" + struct.pack(">II", 4, 4) + np.eye(4, dtype=">f4").tobytes()
)
HEADERS = [
    *(encoded(SHORT, container=container) for container in ("WAV", "RF64", "W64", "AIFF", "FLAC")),
    encoded(SHORT, container="CAF")[:52] + MATRIX + b"data" + struct.pack(">q", 484) + bytes(484),
    amb(SHORT),
    with_chunks(encoded(SHORT), ixml("ACN0 ACN1 ACN2 ACN3") + bext("W Y Z X", "Rec Mode=AmbiX")),
]
EDITS = st.tuples(
    st.integers(0, 120) | st.integers(0, 600), st.binary(max_size=4) | st.sampled_from([bytes(8), b"\xff" * 8])
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(content=st.sampled_from(HEADERS), edits=st.lists(EDITS, min_size=1, max_size=4), keep=st.integers(1, 3000))
def test_damaged_headers_are_read_or_refused(tmp_path_factory, content, edits, keep):
    for at, replacement in edits:
        content = content[:at] + replacement + content[at + len(replacement) :]
    try:
        file, samples = decoded(tmp_path_factory.getbasetemp(), content[:keep])
    except InputError as error:
        assert "take.wav" in error.message
    else:
        assert len(samples) == file.channels
        assert samples.size <= len(content) or not file.exact
