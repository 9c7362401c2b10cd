import json

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import dsp.finish
import dsp.pipeline
from dsp.edits import check_edits, parse_edits
from dsp.errors import InputError
from dsp.options import EditOptions
from dsp.pipeline import edit
from dsp.result import Result
from dsp.transcribe import TranscriptionFailed
from dsp.transcript import Line, Transcript, Word
from tests.dsp.made_results import sounds_in, stored
from tests.recordings import codes


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("stored") / "source")


@pytest.fixture(scope="module")
def before(source):
    return sounds_in(source)


def move(source, to, start, end):
    return {"move": {"from": source, "to": to, "start": start, "end": end}}


def placed(segments):
    return [(one.start, one.end, one.azimuth_deg) for one in segments]


def during(samples, start, end):
    return samples[round(start * 16000) : round(end * 16000)]


def test_a_merge_keeps_the_first_id_and_any_name(source, before, tmp_path):
    result = edit(str(source), str(tmp_path), [{"merge": ["talker-1", "talker-2"]}])
    merged, other = result.talkers
    assert (merged.id, merged.name, merged.azimuth_deg, other.id) == ("talker-1", "Zoë", 90, "talker-3")
    assert placed(merged.segments) == [(0.5, 5, 90), (6, 8, 90)]
    assert (merged.scores.speaking_s, merged.scores.overlap_share) == (6.5, 0)
    assert (merged.scores.sdr_db, other.scores.sdr_db) == (None, 20)
    assert "edited" in merged.scores.reasons["sdr_db"]

    after = sounds_in(tmp_path)
    np.testing.assert_array_equal(after.pop("talker-1"), before["talker-1"] + before["talker-2"])
    np.testing.assert_equal(after, {name: before[name] for name in ("talker-3", "residual")})
    assert result == Result.model_validate_json((tmp_path / "result.json").read_bytes())
    assert set(json.loads((tmp_path / "peaks.json").read_text())["peaks"]) == {*after, "talker-1", "mixture"}


def test_a_merged_talker_is_where_most_of_the_speech_is(source, tmp_path):
    [merged, _] = edit(source, tmp_path, [{"merge": ["talker-3", "talker-1"]}]).talkers[::-1]
    assert (merged.id, merged.azimuth_deg) == ("talker-3", 90)
    assert placed(merged.segments) == [(0.5, 3, 90), (6, 8, 90), (8.5, 10, 350)]


def test_a_discarded_talker_becomes_a_sound_in_the_residual(source, before, tmp_path):
    result = edit(source, tmp_path, [{"discard": "talker-2"}])
    assert ([talker.id for talker in result.talkers], placed(result.sounds)) == (
        ["talker-1", "talker-3"],
        [(2.5, 5, 270)],
    )
    np.testing.assert_array_equal(sounds_in(tmp_path)["residual"], before["residual"] + before["talker-2"])
    assert "Zoë" not in (tmp_path / "talkers.rttm").read_text(encoding="utf-8")


def test_sounds_keep_their_own_times_and_directions_and_can_become_speech(tmp_path):
    source = stored(tmp_path / "source", sounds=[{"start": 1, "end": 11, "azimuth_deg": 180}])
    result = edit(source, tmp_path / "out", [{"discard": "talker-2"}, move("residual", "new", 2, 2.4)])
    assert placed(result.sounds) == [(1, 2, 180), (2.4, 11, 180), (2.5, 5, 270)]
    assert placed(result.talkers[-1].segments) == [(2, 2.4, 180)]


@pytest.mark.parametrize("picked", [(6, 8), (6.03, 7.98), (5.5, 8.6)])
def test_a_moved_segment_leaves_nothing_behind(source, before, tmp_path, picked):
    result = edit(source, tmp_path, [move("talker-1", "talker-2", *picked)])
    assert placed(result.talkers[0].segments) == [(0.5, 3, 90)]
    assert placed(result.talkers[1].segments) == [(2.5, 5, 270), (6, 8, 90)]
    after = sounds_in(tmp_path)
    assert not during(after["talker-1"], 4, 12).any()
    np.testing.assert_array_equal(during(after["talker-1"], 0, 4), during(before["talker-1"], 0, 4))
    np.testing.assert_array_equal(during(after["talker-2"], 5.5, 12), during(before["talker-1"], 5.5, 12))


def test_a_cut_inside_speech_fades_across_to_a_new_talker(source, before, tmp_path):
    result = edit(source, tmp_path, [move("talker-1", "new", 1, 2), {"rename": {"talker-4": " Ann "}}])
    new = result.talkers[-1]
    assert (new.id, new.name, new.azimuth_deg, new.elevation_deg) == ("talker-4", "Ann", 90, 10)
    assert placed(result.talkers[0].segments) == [(0.5, 1, 90), (2, 3, 90), (6, 8, 90)]
    gain = np.interp(np.arange(12 * 16000) / 16000, [0.995, 1.005, 1.995, 2.005], [0, 1, 1, 0])
    np.testing.assert_allclose(sounds_in(tmp_path)["talker-4"], gain * before["talker-1"], atol=2e-7)


def test_speech_moved_out_of_the_residual_is_no_longer_unassigned(source, before, tmp_path):
    result = edit(source, tmp_path, [move("residual", "talker-3", 10.4, 99)], EditOptions(clips=True))
    assert placed(result.talkers[2].segments) == [(8.5, 10, 350), (10.4, 12, None)]
    assert (result.unassigned, result.warnings) == ([], [])
    assert [(clip.file, clip.start, clip.end) for clip in result.clips[-1:]] == [("talker-3-0001.wav", 8.25, 12)]
    np.testing.assert_array_equal(sounds_in(tmp_path)["talker-3"][-24000:], before["residual"][-24000:])


def test_two_talkers_can_be_swapped_and_an_emptied_one_goes(source, before, tmp_path):
    swap = [move("talker-2", "new", 0, 12), move("talker-3", "talker-2", 0, 12), move("talker-4", "talker-3", 0, 12)]
    assert [talker.id for talker in edit(source, tmp_path, swap).talkers] == ["talker-1", "talker-2", "talker-3"]
    np.testing.assert_equal(
        sounds_in(tmp_path), before | {"talker-2": before["talker-3"], "talker-3": before["talker-2"]}
    )


LANES = st.sampled_from(["talker-1", "talker-2", "talker-3", "talker-4", "residual", "new"])
MOVES = st.builds(
    lambda a, b, start, length: move(a, b, start, start + length), LANES, LANES, *[st.floats(0.001, 9)] * 2
)
OTHERS = st.fixed_dictionaries({"merge": st.lists(LANES, min_size=2)}) | st.fixed_dictionaries({"discard": LANES})


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.lists(MOVES, min_size=12, max_size=20), st.lists(OTHERS, max_size=3), st.randoms(use_true_random=False))
def test_any_edits_leave_sorted_segments_and_files_that_add_up(source, before, tmp_path_factory, moves, others, random):
    earlier, edits = Result.model_validate_json((source / "result.json").read_bytes()), []
    for one in parse_edits(random.sample(moves + others, len(moves + others))):
        try:
            check_edits(earlier, [*edits, one])
            edits.append(one)
        except InputError:
            continue
    out = tmp_path_factory.mktemp("edited")
    result = edit(source, out, edits)
    after = [soundfile.read(out / name)[0] for name in result.audio_files if name != "mixture.wav"]
    np.testing.assert_allclose(sum(after), sum(before.values()), atol=1e-6)
    for talker in result.talkers:
        edges = [edge for one in talker.segments for edge in (one.start, one.end)]
        assert edges and edges == sorted(set(edges))


def test_tracks_that_would_clip_when_merged_add_to_the_gain(tmp_path):
    output = {"sample_rate": 16000, "samples": 192000, "gain_db": -3}
    source = stored(tmp_path / "hot", output=output)
    for talker in ("talker-1", "talker-2"):
        soundfile.write(source / f"{talker}.wav", 0.9 * np.sin(np.arange(192000) / 9), 16000, "PCM_24")
    result = edit(source, tmp_path / "out", [{"merge": ["talker-1", "talker-2"]}])
    assert -9 < result.output.gain_db < -8
    assert codes(result.warnings).count("gain_applied") == 1
    total = sum(sounds_in(source).values()) * 10 ** ((result.output.gain_db + 3) / 20)
    np.testing.assert_allclose(sum(sounds_in(tmp_path / "out").values()), total, atol=1e-6)


def test_options_stay_until_they_are_given_again(tmp_path):
    source = stored(tmp_path / "source", rate=44100, suffix="flac")
    edit(source, tmp_path / "a", options=EditOptions(clips=True, mix_lufs=-20, mix_format="flac"))
    kept = edit(tmp_path / "a", tmp_path / "b", [{"discard": "talker-3"}], EditOptions(mix_stereo=True))
    assert (kept.mix.file, kept.mix.target_lufs, kept.mix.stereo) == ("mix.flac", -20, True)
    assert (kept.clips[0].file, kept.output.sample_rate) == ("talker-1-0001.flac", 44100)
    plain = edit(tmp_path / "b", tmp_path / "a", options=EditOptions(clips=False, mix=False, output_format="wav"))
    assert plain.audio_files == ["talker-1.wav", "talker-2.wav", "residual.wav", "mixture.wav"]
    assert not list((tmp_path / "a").glob("*.flac"))
    np.testing.assert_array_equal(sounds_in(tmp_path / "a")["talker-1"], sounds_in(source)["talker-1"])


def test_references_score_the_edited_tracks(source, before, tmp_path):
    soundfile.write(tmp_path / "both.wav", before["talker-1"] + before["talker-3"], 16000, "FLOAT")
    merge = [{"merge": ["talker-1", "talker-3"]}]
    result = edit(source, tmp_path / "out", merge, EditOptions(metrics="sdr"), references=tmp_path / "both.wav")
    assert [talker.scores.reference for talker in result.talkers] == ["both.wav", None]
    assert result.talkers[0].scores.sdr_db > 40


@pytest.mark.parametrize(
    ("edits", "code", "words"),
    [
        ([{"discard": "talker-2"}, {"discard": "talker-2"}], "unknown_talker", "edit 2: there is no talker 'talker-2'"),
        ([{"merge": ["talker-1", "talker-1"]}], "invalid_edit", "twice"),
        ([{"merge": ["talker-1", "residual"]}], "unknown_talker", "'residual'"),
        ([{"merge": ["talker-1"]}], "invalid_edit", "at least 2"),
        ([{"split": "talker-1"}], "invalid_edit", "merge, discard, move"),
        ([{"discard": "talker-1", "merge": []}], "invalid_edit", "exactly one"),
        ([move("talker-1", "talker-2", 4, 5)], "invalid_edit", "talker-1 does not speak from 4 to 5 s"),
        ([move("talker-1", "talker-1", 1, 2)], "invalid_edit", "choose another"),
        ([move("residual", "new", 13, 14)], "invalid_edit", "a recording of 12 s"),
        ([move("residual", "new", 2, 1)], "invalid_edit", "must come after"),
        ([move("residual", "new", 1, float("nan"))], "invalid_edit", "finite"),
        ([move("residual", "new", 1, 2)] * 2, "invalid_edit", "edit 2: an earlier edit"),
        ([move("residual", "new", at / 10, at / 10 + 0.1) for at in range(70)], "invalid_edit", "at most 64 talkers"),
        ([{"rename": {"talker-1": "a\nb"}}], "invalid_edit", "one line"),
        ([{"rename": {}}] * 1001, "invalid_edit", "at most 1000"),
    ],
)
def test_a_bad_edit_is_explained_and_writes_nothing(source, tmp_path, edits, code, words):
    with pytest.raises(InputError, match=words) as refusal:
        edit(source, tmp_path / "out", edits)
    assert (refusal.value.code, (tmp_path / "out").exists()) == (code, False)


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("result.json", lambda path: path.unlink(), "No such file"),
        ("result.json", lambda path: path.write_text("{}"), "damaged"),
        ("result.json", lambda path: path.write_text(path.read_text().replace('"talker-1"', '"../x"')), "ids"),
        ("talker-2.wav", lambda path: path.unlink(), "missing"),
        ("talker-2.wav", lambda path: path.write_bytes(path.read_bytes()[:9000]), "192000 samples"),
        ("talker-2.wav", lambda path: soundfile.write(path, np.zeros((192000, 2)), 16000), "one channel"),
        ("residual.wav", lambda path: path.write_text("not sound"), "damaged"),
    ],
)
def test_a_spoilt_result_is_refused_by_the_files_name(tmp_path, name, spoil, words):
    spoil(stored(tmp_path / "source") / name)
    with pytest.raises(InputError, match=f"{name}.*{words}"):
        edit(tmp_path / "source", tmp_path / "out")


def test_a_hole_in_a_flac_track_is_never_passed_on_as_silence(tmp_path):
    path = stored(tmp_path / "source", suffix="flac") / "talker-1.flac"
    content = path.read_bytes()
    path.write_bytes(content[:20_000] + bytes(9000) + content[29_000:])
    with pytest.raises(InputError, match=r"talker-1\.flac.*damaged"):
        edit(tmp_path / "source", tmp_path / "out")


def test_the_earlier_result_is_never_written_over(source):
    with pytest.raises(InputError, match="choose another folder"):
        edit(source, source / ".." / source.name, [{"discard": "talker-1"}])


@pytest.fixture
def recogniser(monkeypatch):
    """Hears one word a second, named after its second. Holds the speech and the language that it was given."""
    calls = []

    def transcribe(folder, result, *, language, **_):
        speech = [(talker.id, one) for talker in result.talkers for one in talker.segments]
        speech += [(None, one) for one in result.unassigned]
        calls.append(([(talker, one.start, one.end) for talker, one in speech], language))
        lines = [
            Line.of(talker, [Word(start=at, end=at + 0.4, text=f" w{at:g}") for at in np.arange(one.start, one.end)])
            for talker, one in speech
        ]
        return Transcript(model="fake", language=language or "en", lines=sorted(lines, key=lambda line: line.start))

    monkeypatch.setattr(dsp.finish, "transcribe", transcribe)
    monkeypatch.setattr(dsp.pipeline, "check_transcription", lambda: None)
    return calls


def said(folder):
    return [(line["talker"], line["text"]) for line in json.loads((folder / "transcript.json").read_text())["lines"]]


def test_words_follow_their_sound_and_only_new_speech_is_transcribed(source, tmp_path, recogniser):
    edit(source, tmp_path / "a", options=EditOptions(transcribe=True))
    edits = [move("talker-1", "talker-2", 1.4, 2.2), {"discard": "talker-3"}, move("residual", "new", 10.5, 12)]
    edit(tmp_path / "a", tmp_path / "b", edits)
    assert recogniser[1:] == [([("talker-4", 10.5, 12)], "en")]
    assert said(tmp_path / "b") == [
        *[("talker-1", "w0.5"), ("talker-2", "w1.5"), ("talker-1", "w2.5"), ("talker-2", "w2.5 w3.5 w4.5")],
        *[("talker-1", "w6 w7"), ("talker-4", "w10.5 w11.5")],
    ]
    assert "Zoë: w1.5" in (tmp_path / "b" / "transcript.txt").read_text(encoding="utf-8")
    assert '"text": "w6 w7"' in (tmp_path / "b" / "supervisions.jsonl").read_text()


def test_another_language_transcribes_afresh_and_the_transcript_can_be_dropped(source, tmp_path, recogniser):
    edit(source, tmp_path / "a", options=EditOptions(transcribe=True))
    edit(tmp_path / "a", tmp_path / "b", options=EditOptions(language="German"))
    assert recogniser[1] == (recogniser[0][0], "de")
    assert edit(tmp_path / "a", tmp_path / "b", options=EditOptions(transcribe=False)).transcript is None
    assert not list((tmp_path / "b").glob("transcript.*"))


def test_a_failing_recogniser_costs_only_the_words(source, tmp_path, recogniser, monkeypatch):
    def fail(*_, **__):
        raise TranscriptionFailed("no model", Transcript(model="fake", language=None, lines=[]))

    monkeypatch.setattr(dsp.finish, "transcribe", fail)
    result = edit(source, tmp_path / "a", options=EditOptions(transcribe=True))
    assert (result.transcript, len(result.talkers)) == (None, 3)
    assert result.warnings[-1].message == "fake could not transcribe: no model"
    assert "transcription_failed" not in codes(edit(tmp_path / "a", tmp_path / "b").warnings)
