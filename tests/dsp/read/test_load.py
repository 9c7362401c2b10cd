import struct
from contextlib import closing

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from dsp.errors import InputError
from dsp.limits import Limits
from dsp.read.load import load_references
from dsp.read.precheck import check_references
from dsp.result import TimeStamp
from dsp.signals import ScratchSignal
from tests.recordings import (
    amb,
    bext,
    canonical,
    codes,
    converted,
    encoded,
    encoded_by_ffmpeg,
    error_db,
    ixml,
    saved,
    with_chunks,
)
from tests.scenes import overlapped

# Below 7 kHz, so that resampling there and back changes nothing, and with room for N3D's louder channels.
AMBIX = 0.5 * soxr.resample(soxr.resample(overlapped("b-format", (70, 200)).mixture.T, 16, 14), 14, 16).T
FUMA, CAPSULES = converted(AMBIX, "fuma"), converted(AMBIX, "a-format")
HORIZONTAL = AMBIX * [[1], [1], [0], [1]]
TRIANGLE = overlapped("triangle").mixture
HISS = np.random.default_rng(0).normal(0, 0.01, (12, AMBIX.shape[1]))


def tagged(samples, *chunks):
    return with_chunks(encoded(samples), b"".join(chunks))


def extended_caf(samples, matrix):
    body = bytes.fromhex("1ad318c300e55576be2d0dca2460bc89") + struct.pack(">II", *matrix.shape)
    body += matrix.astype(">f4").tobytes()
    return caf_with(samples, b"uuid", body)


def caf_with(samples, name, body):
    caf = encoded(samples, container="CAF")
    return caf[:52] + name + struct.pack(">q", len(body)) + body + caf[52:]


def mono_files(samples, names):
    return {f"take_{name}.wav": encoded(channel) for name, channel in zip(names, samples, strict=True)}


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    layout=st.sampled_from(["ambix", "fuma", "n3d", "a-format", "triangle"]),
    container=st.sampled_from(["WAV", "WAVEX", "RF64", "W64", "CAF", "AIFF", "FLAC"]),
    rate=st.sampled_from([8000, 11025, 16000, 22050, 44100, 48000, 96000, 192000]),
    length=st.integers(8010, 40_000),
)
def test_every_layout_container_rate_and_length_gives_the_same_channels(
    tmp_path_factory, layout, container, rate, length
):
    source = TRIANGLE if layout == "triangle" else AMBIX
    truth = soxr.resample(soxr.resample(source.T, 16, 7), 7, 16).T[:, :length]
    content = encoded(truth if layout == "triangle" else converted(truth, layout), rate, container)
    loaded, samples = canonical(tmp_path_factory.getbasetemp(), content, format=layout)
    assert (loaded.input.format, loaded.input.format_from, loaded.input.sample_rate) == (layout, "option", rate)
    assert abs(samples.shape[1] - length) <= 1
    assert error_db(samples[:, 100 : length - 100], truth[:, 100:-100]) < -50


DECLARED = {
    ".amb": (amb(FUMA), "fuma", AMBIX),
    ".amb, horizontal": (amb(FUMA[:3]), "fuma", HORIZONTAL),
    ".amb, second order horizontal": (amb(np.r_[FUMA[:3], HISS[:2]]), "fuma", HORIZONTAL),
    ".amb, third order": (amb(np.r_[FUMA, HISS]), "fuma", AMBIX),
    "Zoom AmbiX": (tagged(AMBIX, bext("W Y Z X", "T=H3-VR; Rec Mode=AmbiX; Mic Position=Upright")), "ambix", AMBIX),
    "Zoom's mode alone": (tagged(CAPSULES, bext("", "Rec Mode=Ambisonics A\r\n")), "a-format", AMBIX),
    "track names in FuMa's order": (tagged(FUMA, bext("W X Y Z", key="sTRK")), "fuma", AMBIX),
    "FuMa's order at AmbiX's levels": (tagged(AMBIX[[0, 3, 1, 2]], ixml("W X Y Z")), "ambix", AMBIX),
    "capsules in another order": (tagged(CAPSULES[[2, 0, 3, 1]], ixml("BLD FLU BRU FRD")), "a-format", AMBIX),
    "iXML functions": (tagged(AMBIX, ixml("ACN0-FOA ACN1-FOA ACN2-FOA ACN3-FOA", "FUNCTION")), "ambix", AMBIX),
    "among other tracks": (tagged(np.r_[HISS[:2], AMBIX, HISS[2:3]], ixml("MixL MixR W Y Z X Boom")), "ambix", AMBIX),
    "extended AmbiX": (
        extended_caf(np.r_[FUMA[:3], HISS[:2]], np.array([[2**0.5, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 0]])),
        "ambix",
        HORIZONTAL,
    ),
    "CAF's channel layout": (caf_with(AMBIX, b"chan", struct.pack(">HHII", 190, 4, 0, 0)), "ambix", AMBIX),
    "mono files as a shell sorts them": (mono_files(AMBIX[[0, 3, 1, 2]], "WXYZ"), "ambix", AMBIX),
    "mono files at FuMa's levels": (mono_files(FUMA, "WXYZ"), "fuma", AMBIX),
}


@pytest.mark.parametrize("case", DECLARED)
def test_what_the_file_declares_is_followed(tmp_path, case):
    files, layout, truth = DECLARED[case]
    loaded, samples = canonical(tmp_path, files)
    assert (loaded.input.format, loaded.input.format_from, loaded.notices) == (layout, "metadata", ())
    assert error_db(samples, truth) < -80


@pytest.mark.parametrize(("raised_db", "layout"), [(1.8, "fuma"), (2.2, "ambix")])
def test_named_channels_between_two_levels_get_a_warning(tmp_path, raised_db, layout):
    samples = FUMA * [[10 ** (raised_db / 20)], [1], [1], [1]]
    loaded, _ = canonical(tmp_path, tagged(samples, ixml("W X Y Z")))
    assert (loaded.input.format, codes(loaded.notices)) == (layout, ["format_uncertain"])


STATED = {
    "second order": (encoded(np.r_[AMBIX, HISS[:5]]), {"format": "AmbiX"}, AMBIX),
    "with head-locked stereo": (encoded(np.r_[AMBIX, HISS[:2]]), {"format": "ambix"}, AMBIX),
    "picked channels": (encoded(np.r_[HISS[:3], FUMA[::-1]]), {"format": "fuma", "channels": "7,6,5,4"}, AMBIX),
    "picked, format by sound": (encoded(np.r_[HISS[:3], AMBIX]), {"channels": "4 5 6 7"}, AMBIX),
    "horizontal AmbiX": (encoded(AMBIX[[0, 1, 3]]), {"format": "ambix"}, HORIZONTAL),
    "mono files by name": (mono_files(AMBIX[[0, 3, 1, 2]], "WXYZ"), {"format": "ambix"}, AMBIX),
    "mono files in order": (mono_files(TRIANGLE, "123"), {}, TRIANGLE),
    "upside down": (encoded(AMBIX * [[1], [-1], [-1], [1]]), {"orientation": "upside-down"}, AMBIX),
    "end-fire": (encoded(AMBIX[[0, 1, 3, 2]] * [[1], [1], [1], [-1]]), {"orientation": "end-fire"}, AMBIX),
    "end-fire inverted": (
        encoded(AMBIX[[0, 1, 3, 2]] * [[1], [-1], [1], [1]]),
        {"orientation": "end-fire-inverted"},
        AMBIX,
    ),
    "a triangle upside down": (encoded(TRIANGLE[[0, 2, 1]]), {"orientation": "upside-down"}, TRIANGLE),
    "capsules that say they hung": (
        tagged(
            converted(AMBIX * [[1], [-1], [-1], [1]], "a-format"),
            bext("", "Rec Mode=Ambisonics A; Mic Position=Upside Down;"),
        ),
        {},
        AMBIX,
    ),
    "parts": ({"a.wav": encoded(AMBIX[:, :777]), "b.flac": encoded(AMBIX[:, 777:], container="FLAC")}, {}, AMBIX),
    "an offset": (encoded(AMBIX + np.array([[0.2], [-0.1], [0], [0.3]])), {}, AMBIX),
}


@pytest.mark.parametrize("case", STATED)
def test_options_and_several_files_give_the_canonical_channels(tmp_path, case):
    files, options, truth = STATED[case]
    loaded, samples = canonical(tmp_path, files, **options)
    assert loaded.notices == ()
    assert error_db(samples, truth) < -80
    assert np.abs(samples.mean(axis=1)).max() < 1e-3


@pytest.mark.parametrize("gain", [1e-12, 1e-3, 32768])
def test_any_level_reaches_the_method_near_full_scale(tmp_path, gain):
    loaded, samples = canonical(tmp_path, encoded(gain * AMBIX, subtype="FLOAT"))
    assert (loaded.input.format, loaded.notices) == ("ambix", ())
    assert 0.49 < np.abs(samples).max() / loaded.level <= 1
    assert error_db(samples / gain, AMBIX) < -80


@pytest.mark.parametrize(
    ("file_rate", "asked", "used"),
    [(48000, 8000, 16000), (48000, 22050, 32000), (96000, 44100, 48000), (16000, 48000, 16000)],
)
def test_the_working_rate_is_the_lowest_that_serves(tmp_path, file_rate, asked, used):
    loaded, samples = canonical(tmp_path, encoded(AMBIX[:, :16000], file_rate), format="ambix", sample_rate=asked)
    assert loaded.rate == samples.shape[1] == used


def test_resampled_parts_join_without_a_seam(tmp_path):
    at_48k = soxr.resample(AMBIX.T, 16, 48).T
    parts = {
        f"{name}.wav": encoded(part).replace(struct.pack("<I", 16000), struct.pack("<I", 48000), 1)
        for name, part in zip("ab", np.split(at_48k, [70_001], axis=1), strict=True)
    }
    assert error_db(canonical(tmp_path, parts)[1][:, 100:-100], AMBIX[:, 100:-100]) < -70


def test_parts_are_joined_by_the_recorders_clock(tmp_path):
    parts = {"10.wav": tagged(AMBIX[:, 9000:], bext(clock=9500)), "9.wav": tagged(AMBIX[:, :9000], bext(clock=500))}
    loaded, samples = canonical(tmp_path, parts)
    assert (codes(loaded.notices), loaded.input.files) == (["parts_reordered"], ["9.wav", "10.wav"])
    assert error_db(samples, AMBIX) < -80


WARNED = {
    "clipped": (encoded(np.clip(10 * AMBIX, -1, 1), subtype="PCM_16"), {"format": "ambix"}, "clipped_input"),
    "clipped, then turned down": (encoded(np.clip(4 * AMBIX, -0.4, 0.4)), {"format": "ambix"}, "clipped_input"),
    "a FLAC cut short": (encoded(AMBIX, container="FLAC")[:-90_000], {}, "truncated_input"),
    "a mono file cut short": (
        mono_files(TRIANGLE, "123") | {"take_3.wav": encoded(TRIANGLE[2])[:-30_000]},
        {},
        "truncated_input",
    ),
    "a microphone that dies": (
        encoded(np.r_[TRIANGLE[:2], [np.pad(TRIANGLE[2, :50_000], (0, 14_000))]]),
        {},
        "dead_channel",
    ),
    "Ogg from an unnamed encoder": (
        encoded(TRIANGLE, container="OGG", subtype="OPUS"),
        {"format": "triangle"},
        "channel_order_assumed",
    ),
    "FuMa called AmbiX": (encoded(FUMA), {"format": "ambix"}, "format_contradicted"),
    "capsules called AmbiX": (encoded(CAPSULES), {"format": "ambix"}, "format_contradicted"),
    "AmbiX in an .amb": (amb(AMBIX), {}, "format_contradicted"),
    "against the tags": (amb(FUMA), {"format": "ambix"}, "format_contradicted"),
    "WXY called a triangle": (encoded(FUMA[:3]), {"format": "triangle"}, "format_contradicted"),
    "a triangle called WXY": (encoded(TRIANGLE), {"format": "fuma"}, "format_contradicted"),
    "a silent Y": (tagged(AMBIX * [[1], [0], [1], [1]], ixml("W Y Z X")), {}, "dead_channel"),
    "B-format that says it hung": (tagged(AMBIX, bext("W Y Z X", "Mic Position=Endfire")), {}, "orientation_assumed"),
    "silence": (encoded(0 * AMBIX), {}, "no_speech"),
    "noise": (encoded(HISS[:4]), {}, "no_speech"),
}


@pytest.mark.parametrize("case", WARNED)
def test_damage_and_doubt_get_a_warning(tmp_path, case):
    files, options, code = WARNED[case]
    assert code in codes(canonical(tmp_path, files, **options)[0].notices)


def test_a_flac_cut_short_keeps_all_before_the_cut(tmp_path):
    content = encoded(AMBIX, container="FLAC")
    _, samples = canonical(tmp_path, content[: len(content) * 3 // 4])
    assert samples.shape[1] > 0.65 * AMBIX.shape[1]
    assert error_db(samples, AMBIX[:, : samples.shape[1]]) < -80


def with_sample(samples, value):
    changed = samples.copy()
    changed[1, 24_000] = value
    return encoded(changed, subtype="FLOAT")


REFUSED = {
    "mono": (encoded(AMBIX[0]), {}, "too_few_channels", "mono"),
    "stereo": (encoded(AMBIX[:2]), {"format": "ambix"}, "too_few_channels", "stereo"),
    "no samples": (encoded(AMBIX[:, :0]), {}, "too_short", "empty"),
    "50 ms": (encoded(AMBIX[:, :800]), {}, "too_short", "0.05 s"),
    "NaN": (with_sample(AMBIX, np.nan), {}, "non_finite_samples", "channel 2 at 1.50 s"),
    "infinity": (with_sample(AMBIX, -np.inf), {}, "non_finite_samples", "finite"),
    "mono three times": (encoded(TRIANGLE[[0, 0, 0]]), {}, "identical_channels", "1 and 2"),
    "a quieter copy": (
        encoded(TRIANGLE[[0, 1, 1]] * [[1], [1], [0.5]]),
        {"format": "triangle"},
        "identical_channels",
        "2 and 3",
    ),
    "stereo twice": (encoded(AMBIX[[0, 1, 0, 1]]), {"format": "ambix"}, "identical_channels", "1 and 3"),
    "a silent microphone": (encoded(TRIANGLE * [[1], [1.3], [0]]), {}, "dead_channel", "channel 3"),
    "a hissing microphone": (
        encoded(np.r_[TRIANGLE[:1], HISS[:1], TRIANGLE[2:]]),
        {"format": "triangle"},
        "dead_channel",
        "channel 2",
    ),
    "only W": (encoded(AMBIX * [[1], [0], [0], [0]]), {"format": "ambix"}, "dead_channel", "2, 3, 4"),
    "too few for capsules": (encoded(TRIANGLE), {"format": "a-format"}, "channel_mismatch", "takes 4"),
    "too many for a triangle": (encoded(AMBIX), {"format": "triangle"}, "channel_mismatch", "has 4"),
    "no whole order": (encoded(HISS[:8]), {"format": "ambix"}, "channel_mismatch", "with channels"),
    "eight unknown channels": (encoded(HISS[:8]), {}, "ambiguous_format", "mic_positions"),
    "a channel that is not there": (encoded(AMBIX), {"channels": "2,3,5"}, "channel_mismatch", "channel 5"),
    "positions for three": (
        encoded(AMBIX),
        {"mic_positions": "0,0,0; .1,0,0; 0,.1,0"},
        "channel_mismatch",
        "mic_positions",
    ),
    "parts at two rates": ({"a.wav": encoded(AMBIX), "b.wav": encoded(AMBIX, 8000)}, {}, "parts_mismatch", "8000 Hz"),
    "a mono part": ({"a.wav": encoded(AMBIX), "b.wav": encoded(AMBIX[:1])}, {}, "parts_mismatch", "'b.wav' is mono"),
    "parts in two formats": (
        {"a.wav": amb(FUMA), "b.wav": tagged(AMBIX, bext("", "Rec Mode=AmbiX"))},
        {},
        "parts_mismatch",
        "fuma",
    ),
    "mono files of two takes": (
        mono_files([*TRIANGLE[:2], TRIANGLE[2, :20_000]], "123"),
        {},
        "parts_mismatch",
        "take_3.wav",
    ),
    "a telephone's rate": (encoded(AMBIX, 4000), {}, "unsupported_rate", "4000 Hz"),
    "an end-fire triangle": (encoded(TRIANGLE), {"orientation": "end-fire"}, "invalid_option", "mic_positions"),
    "a method for the other kind": (encoded(TRIANGLE), {"method": "chen"}, "method_mismatch", "triangle"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause(tmp_path, case):
    files, options, code, words = REFUSED[case]
    with pytest.raises(InputError) as refusal:
        canonical(tmp_path, files, **options)
    assert refusal.value.code == code
    assert words in refusal.value.message


def test_the_length_limit_holds_for_a_file_that_states_none(tmp_path, monkeypatch):
    flac = encoded(np.zeros((4, 16000 * 40)), container="FLAC")
    unstated = flac[:22] + bytes(4) + flac[26:]
    assert canonical(tmp_path, unstated)[0].input.duration == 40
    monkeypatch.setattr("dsp.signals.ScratchSignal.append", None)
    with pytest.raises(InputError, match="limit of 39 s"):
        canonical(tmp_path, unstated, Limits(max_seconds=39))


def test_the_length_limit_holds_for_a_file_that_understates_it(tmp_path):
    webm = encoded_by_ffmpeg(np.zeros((4, 48000 * 6)), "webm", "libopus", "quad", 48000)
    at = webm.index(bytes.fromhex("448988")) + 3
    with pytest.raises(InputError, match="limit of 3 s"):
        canonical(tmp_path, webm[:at] + struct.pack(">d", 1000) + webm[at + 8 :], Limits(max_seconds=3))


def test_references_take_scratch_by_the_recordings_length_and_not_their_own(tmp_path):
    long = encoded(np.pad(AMBIX[0, :8000], (0, 600 * 16000)), container="FLAC")
    references = check_references(saved(tmp_path, {"anna.flac": long}), None, Limits())
    with closing(ScratchSignal(1)) as scratch:
        load_references(references, lambda _: scratch, rate=16000, seconds=0.5, limits=Limits(), progress=float)
        assert scratch.length == 61 * 16000


def test_the_time_stamp_is_that_of_the_first_part(tmp_path):
    stamp = bext(clock=500)
    stamp = stamp[:328] + b"2024:05:0314.02.11" + stamp[346:]
    parts = {"2.wav": tagged(AMBIX[:, 9000:], bext(clock=9500)), "1.wav": tagged(AMBIX[:, :9000], stamp)}
    assert canonical(tmp_path, parts)[0].input.time_stamp == TimeStamp(samples=500, date="2024-05-03", time="14:02:11")
