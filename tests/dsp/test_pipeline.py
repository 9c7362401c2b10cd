import json

import av
import numpy as np
import pytest
import soundfile
import soxr
from numba.extending import is_jitted

import dsp.papers.chen
import dsp.pipeline
from dsp.arrays import Omnis, angle_between, unit_vectors
from dsp.errors import InputError
from dsp.models import ModelStatus
from dsp.options import Options
from dsp.pipeline import separate, warm_up
from dsp.result import Result
from dsp.separate.kernels import gathering, gaussian, wpe
from dsp.separation import FoundTalker, Separation, Span, Turn
from tests.recordings import bext, codes, encoded, error_db, saved, with_chunks
from tests.scenes import conversation, sdr_gains_db

SCENE = conversation("b-format", (160, 40), seconds=6)
W = SCENE.mixture[0]


@pytest.fixture
def scripted_method(monkeypatch):
    """Stands in for `chen`, so that the files can be checked to the sample. Holds what it was called with."""
    calls = []

    def method(recording, tracks, options, progress):
        calls.append((recording, options))
        first = recording.signal.read(0, tracks.length)[0]
        split = 2 * recording.rate
        tracks.add(7, split, 1.5 * first[split:])
        tracks.add(3, 0, 0.5 * first[:split])
        progress(0.5)
        progress(0.4)
        late = FoundTalker(7, (Span(2, 99),), azimuth_deg=359.97)
        early = FoundTalker(3, (Span(-0.02, 1.23456),), azimuth_deg=np.float32(10), elevation_deg=5, name="Zoë Li")
        return Separation((late, early), (Span(1.5, 1.9),))

    monkeypatch.setattr(dsp.papers.chen, "separate", method)
    for module in ("precheck", "load"):
        monkeypatch.setattr(f"dsp.read.{module}.check_method", lambda *_, **__: None)
    return calls


def run(folder, content=None, progress=None, references=(), guide=None, **options):
    paths = saved(folder, content or encoded(SCENE.mixture / 2))
    options = Options.parse({"method": "chen"} | options)
    return separate(paths, folder / "out", options, progress=progress, references=references, guide=guide)


def sound(folder, name):
    return soundfile.read(folder / "out" / name)[0]


def listing(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("array", ["b-format", "triangle"])
def test_the_default_path_separates_and_scores(tmp_path, array):
    scene = conversation(array, (160, 40), seconds=6)
    references = scene.write_references(tmp_path)
    result = separate(saved(tmp_path, encoded(scene.mixture, 44100)), tmp_path / "out", references=references[::-1])
    assert result == Result.model_validate_json((tmp_path / "out" / "result.json").read_text())
    assert result.warnings == []
    assert angle_between([talker.azimuth_deg for talker in result.talkers], scene.azimuths_deg).max() < 8
    assert [talker.scores.reference for talker in result.talkers] == [path.name for path in references]
    assert sdr_gains_db(scene, [sound(tmp_path, talker.track) for talker in result.talkers]).min() > 6


def test_talkers_are_numbered_as_they_speak_and_nothing_is_lost(tmp_path, scripted_method):
    result = run(tmp_path, encoded(SCENE.mixture / 2 + 0.05))
    first, second = result.talkers
    assert (first.id, first.name, first.azimuth_deg, second.id, second.azimuth_deg) == (
        "talker-1",
        "Zoë Li",
        10,
        "talker-2",
        0,
    )
    assert [(one.start, one.end) for one in (*first.segments, *second.segments)] == [(0, 1.235), (2, 6)]
    assert codes(result.warnings) == ["unassigned_speech"]

    tracks = [sound(tmp_path, name) for name in ("talker-1.wav", "talker-2.wav", "residual.wav")]
    assert error_db(tracks[0][:32000], W[:32000] / 4) < -80
    np.testing.assert_allclose(sum(tracks), W / 2 + 0.05, atol=1e-6)
    np.testing.assert_allclose(sound(tmp_path, "mixture.wav"), W / 2 + 0.05, atol=2e-5)


def test_peaks_trace_the_files(tmp_path, scripted_method):
    run(tmp_path)
    document = json.loads((tmp_path / "out" / "peaks.json").read_text())
    step = round(document["seconds_per_peak"] * 16000)
    assert set(document["peaks"]) == {"mixture", "residual", "talker-1", "talker-2"}
    for lane, peaks in document["peaks"].items():
        expected = np.abs(sound(tmp_path, f"{lane}.wav")).reshape(-1, step).max(axis=1)
        np.testing.assert_allclose(peaks, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("file_rate", "rate", "suffix"),
    [(48000, 48000, "wav"), (44100, 44100, "flac"), (16000, 8000, "wav"), (8000, 22050, "wav")],
)
def test_tracks_are_aligned_and_exactly_as_long_at_any_rate(tmp_path, scripted_method, file_rate, rate, suffix):
    narrow = soxr.resample(soxr.resample(np.tile(SCENE.mixture, 2).T / 2, 16, 7), 7, 16).T[:, :-37]
    result = run(tmp_path, encoded(narrow, file_rate), sample_rate=rate, output_format=suffix)
    frames = soundfile.info(tmp_path / "take.wav").frames
    track, track_rate = soundfile.read(tmp_path / "out" / f"talker-2.{suffix}")
    assert (track_rate, len(track), result.output.samples) == (rate, round(frames * rate / file_rate), len(track))
    middle = slice(3 * rate, 11 * rate)
    assert error_db(track[middle], 1.5 * soxr.resample(narrow[0], 16000, rate)[middle]) < -50


@pytest.mark.parametrize("rate", [11025, 44100, 96000])
def test_the_rate_can_be_the_recordings_own(tmp_path, scripted_method, rate):
    result = run(tmp_path, encoded(soxr.resample(SCENE.mixture.T / 4, 4, 2.5).T, rate), sample_rate=" Source")
    first_channel = soundfile.read(tmp_path / "take.wav")[0][:, 0]
    assert (result.output.sample_rate, result.output.samples) == (rate, len(first_channel))
    assert error_db(sum(sound(tmp_path, name) for name in result.audio_files[:3]), first_channel) < -25
    assert scripted_method[0][0].rate <= 48000


def test_every_wav_carries_the_recordings_time_stamp(tmp_path, scripted_method):
    ten_o_clock = 36_000
    stamped = with_chunks(encoded(SCENE.mixture / 2, 48000), before=bext(clock=ten_o_clock * 48000))
    result = run(tmp_path, stamped, clips=True, mix=True)
    starts = {clip.file: clip.start for clip in result.clips}
    for name in result.audio_files:
        with av.open(tmp_path / "out" / name) as file:
            assert int(file.metadata["time_reference"]) == round((ten_o_clock + starts.get(name, 0)) * 16000)
    assert "PROJOFFS 36000.000000 " in (tmp_path / "out" / "talkers.rpp").read_text(encoding="utf-8")


@pytest.mark.parametrize("peak", [0.9, 20_000])
def test_hot_tracks_share_one_reported_gain(tmp_path, scripted_method, peak):
    scale = peak / np.abs(W[32000:]).max()
    result = run(tmp_path, encoded(scale * SCENE.mixture, subtype="FLOAT"))
    files = [sound(tmp_path, name) for name in ("talker-1.wav", "talker-2.wav", "residual.wav")]
    assert "gain_applied" in codes(result.warnings)
    assert 0.9 < np.abs(files).max() < 0.99
    np.testing.assert_allclose(sum(files), scale * W * 10 ** (result.output.gain_db / 20), atol=1e-6)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_faint_recording_loses_no_precision(tmp_path, scripted_method, suffix):
    result = run(tmp_path, encoded(1e-7 * SCENE.mixture, subtype="FLOAT"), output_format=suffix)
    assert (result.output.gain_db == 0) == (suffix == "wav")
    track = sound(tmp_path, f"talker-2.{suffix}") / 10 ** (result.output.gain_db / 20)
    assert error_db(1e7 * track[32000:], 1.5 * W[32000:]) < -80


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_clips_are_cut_from_the_tracks_and_the_residual(tmp_path, scripted_method, suffix):
    result = run(tmp_path, clips=True, output_format=suffix)
    assert [(clip.talker, clip.start, clip.end) for clip in result.clips] == [
        ("talker-1", 0, 1.485),
        (None, 1.25, 2.15),
        ("talker-2", 1.75, 6),
    ]
    for clip in result.clips:
        whole = sound(tmp_path, f"{clip.talker or 'residual'}.{suffix}")
        np.testing.assert_array_equal(
            sound(tmp_path, clip.file), whole[round(clip.start * 16000) : round(clip.end * 16000)]
        )


def test_rotation_turns_given_and_found_directions(tmp_path, scripted_method):
    result = run(tmp_path, rotation_deg=-90, azimuths="280,270")
    assert scripted_method[0][1].azimuths == (10, 0)
    assert [talker.azimuth_deg for talker in result.talkers] == [280, 270]


def test_the_guide_reaches_the_method_and_its_names_the_exports(tmp_path, scripted_method):
    [guide] = saved(tmp_path, {"guide.rttm": "SPEAKER x 1 5 1.5 <NA> <NA> Zoë Li <NA> <NA>".encode()})
    run(tmp_path, guide=guide)
    assert scripted_method[0][0].guide == (Turn("Zoë Li", 5, 6),)
    assert " Zoë_Li " in (tmp_path / "out" / "talkers.rttm").read_text(encoding="utf-8")


def test_names_carry_over_from_an_earlier_result(tmp_path, scripted_method):
    earlier = run(tmp_path)
    earlier.talkers[1].name = "Bo"
    result = separate(str(tmp_path / "take.wav"), str(tmp_path / "again"), Options(method="chen"), names_from=earlier)
    assert [talker.name for talker in result.talkers] == ["Zoë Li", "Bo"]
    assert " Bo " in (tmp_path / "again" / "talkers.rttm").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("state", "told", "warnings"),
    [("ready", "used", []), ("off", "off", []), ("missing", "unavailable", ["no_voice_model"])],
)
@pytest.mark.parametrize("fetch", [False, True])
def test_the_result_says_whether_it_had_the_voice_model(tmp_path, monkeypatch, fetch, state, told, warnings):
    fetches = []
    monkeypatch.setattr(dsp.pipeline, "fetch_voice_model", lambda: fetches.append(state))
    monkeypatch.setattr(dsp.pipeline, "voice_status", lambda: ModelStatus(state, "why"))
    result = separate(saved(tmp_path, encoded(np.zeros((4, 16000)))), tmp_path / "out", fetch_model=fetch)
    assert (result.voice_model, codes(result.warnings), len(fetches)) == (told, ["no_speech", *warnings], fetch)


def test_references_of_one_name_stay_apart_and_a_spare_one_is_reported(tmp_path, scripted_method):
    voices = [W[:32000], np.pad(W[32000:], (32000, 0)), np.random.default_rng(0).normal(0, 0.1, 9000)]
    references = saved(
        tmp_path, {f"{number}": encoded([voice, 0 * voice], 48000) for number, voice in enumerate(voices)}
    )
    result = separate(
        saved(tmp_path, encoded(SCENE.mixture / 2)),
        tmp_path / "out",
        Options.parse({"method": "chen", "metrics": "sdr"}),
        references=references,
        names=dict.fromkeys(references, "clean.wav"),
    )
    assert [talker.scores.reference for talker in result.talkers] == ["clean.wav", "clean.wav-2"]
    assert ["clean.wav-3" in one.message for one in result.warnings if one.code == "unmatched_reference"] == [True]


@pytest.mark.parametrize("layout", ["auto", "ambix"])
@pytest.mark.parametrize("level", [0, 0.01])
def test_silence_or_noise_alone_has_no_talkers(tmp_path, layout, level):
    noise = level * np.random.default_rng(0).normal(size=(4, 48000)) * [[1], [0.58], [0.58], [0.58]]
    result = run(tmp_path, encoded(noise), format=layout, method="spatial")
    assert (result.talkers, result.input.format) == ([], None if layout == "auto" else layout)
    np.testing.assert_allclose(sound(tmp_path, "residual.wav"), noise[0], atol=1e-6)


def test_progress_passes_every_stage_and_never_runs_backwards(tmp_path, scripted_method):
    seen = []
    run(tmp_path, progress=lambda stage, share: seen.append((stage, share)))
    stages, shares = zip(*seen, strict=True)
    assert list(dict.fromkeys(stages)) == ["reading", "separating", "scoring", "writing"]
    assert (shares[0], shares[-1], list(shares)) == (0, 1, sorted(shares))


def test_a_new_result_replaces_the_old_one_whole_and_nothing_else(tmp_path, scripted_method):
    run(tmp_path, clips=True)
    (tmp_path / "out" / "notes.txt").write_text("mine")
    run(tmp_path, encoded(np.zeros((4, 16000))), output_format="flac")
    assert set(listing(tmp_path / "out")) == {
        *("notes.txt", "result.json", "residual.flac", "mixture.wav", "peaks.json"),
        *("talkers.rttm", "talkers.seglst.json", "recordings.jsonl", "supervisions.jsonl"),
        *("talkers.labels.txt", "talkers.rpp"),
    }


@pytest.mark.parametrize("stage", ["reading", "separating", "writing"])
@pytest.mark.parametrize("earlier", [False, True])
def test_cancelling_leaves_everything_as_it_was(tmp_path, scripted_method, stage, earlier):
    seen = []

    def cancel(reached, share):
        seen.append(reached)
        if seen.count(stage) == 2:
            raise KeyboardInterrupt

    before = earlier and run(tmp_path) and listing(tmp_path / "out")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, progress=cancel, sample_rate=8000)
    assert ((tmp_path / "out").exists() and listing(tmp_path / "out")) == before


@pytest.mark.parametrize("name", ["result.json", "talker-9.wav", "Mixture.WAV", "recordings.jsonl"])
def test_a_users_file_with_a_results_name_is_never_replaced(tmp_path, scripted_method, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name}' is not from an earlier result"):
        run(tmp_path)
    assert (listing(tmp_path / "out"), scripted_method) == ({name: b"{}"}, [])


def test_a_users_mix_and_transcript_are_in_the_way_only_of_a_run_that_writes_them(
    tmp_path, scripted_method, monkeypatch
):
    monkeypatch.setattr(dsp.pipeline, "check_transcription", lambda: None)
    run(tmp_path, mix_format="flac")
    for name in ("mix.wav", "transcript.txt"):
        (tmp_path / "out" / name).write_text("mine")
    run(tmp_path)
    assert [
        (name, text) for name, text in sorted(listing(tmp_path / "out").items()) if "mix." in name or text == b"mine"
    ] == [
        ("mix.wav", b"mine"),
        ("transcript.txt", b"mine"),
    ]
    for option in ("mix", "transcribe"):
        with pytest.raises(InputError, match="is not from an earlier result"):
            run(tmp_path, **{option: True})


def test_a_project_that_was_saved_in_reaper_is_never_replaced(tmp_path, scripted_method):
    run(tmp_path)
    (tmp_path / "out" / "talkers.rpp").write_text('<REAPER_PROJECT 0.1 "7.22/win64" 1727000000\n>\n')
    with pytest.raises(InputError, match="work saved in Reaper"):
        run(tmp_path)


def test_an_earlier_result_that_is_now_an_input_is_never_replaced(tmp_path, scripted_method):
    run(tmp_path)
    with pytest.raises(InputError, match="is an input of this run"):
        run(tmp_path, guide=tmp_path / "out" / "talkers.rttm")


@pytest.mark.slow
@pytest.mark.parametrize("microphones", [3, 4])
def test_after_warming_up_no_usual_array_needs_another_kernel(tmp_path, microphones):
    def kernels():
        modules = (gathering, gaussian, wpe)
        return [len(one.signatures) for module in modules for one in vars(module).values() if is_kernel(one)]

    def is_kernel(value):
        return is_jitted(value) and value.targetoptions.get("nogil")

    warm_up()
    ready = kernels()
    ring = Omnis(0.04 * unit_vectors(np.arange(microphones) * 360 / microphones))
    soundfile.write(tmp_path / "ring.wav", 0.1 * conversation(ring).mixture.T, 16000, "FLOAT")
    result = separate([tmp_path / "ring.wav"], tmp_path / "out", Options(mic_positions=ring.positions_m.tolist()))
    assert len(result.talkers) == 3
    assert min(ready) > 0 and kernels() == ready
