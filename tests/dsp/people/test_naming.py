import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

from dsp.errors import InputError
from dsp.people import (
    Person,
    Voiceprint,
    known_voices,
    name_talkers,
    person_from_file,
    same_voice_warnings,
    voiceprint_of_sample,
    voiceprint_of_talker,
)
from dsp.people.naming import matches, scores
from dsp.people.voiceprints import voice_of
from dsp.pipeline import separate
from dsp.result import Result
from tests.scenes import SAMPLES, TRUTH
from tests.stored import result_of, written
from unmingle.cli import main

# The samples' three voices, by the order in which they speak in the B-format one.
NAMES = dict(zip((talker["voice"] for talker in TRUTH["b-format"]["talkers"]), ["Cori", "John", "Linda"], strict=True))
IN_TRIANGLE = [NAMES[talker["voice"]] for talker in TRUTH["triangle"]["talkers"]]


def sample_of(name):
    """Dry, and with other words than in the triangle's recording."""
    return SAMPLES / f"b-format-talker-{list(NAMES.values()).index(name) + 1}.flac"


def person(name, sample=None):
    return Person(name, voiceprint_of_sample(sample_of(sample or name)))


@pytest.fixture(scope="module")
def meeting(tmp_path_factory):
    separate([SAMPLES / "triangle.flac"], folder := tmp_path_factory.mktemp("meeting"))
    return folder


def stored(folder):
    return Result.model_validate_json((folder / "result.json").read_bytes())


def named(folder, people):
    name_talkers(folder, result := stored(folder), people)
    return result


def names(result):
    return [talker.name for talker in result.talkers]


def test_known_people_are_named_and_a_stranger_is_not(meeting, with_voice_model):
    result = named(meeting, [person("Cori"), person("John"), person("John")])

    assert names(result) == [None if name == "Linda" else name for name in IN_TRIANGLE]
    assert all(talker.name_confidence > 0.9 if talker.name else not talker.name_confidence for talker in result.talkers)
    assert not result.warnings


def same_voice(result):
    return [re.findall(r"'(\w+)'", one.message) for one in result.warnings if one.code == "same_voice"]


@pytest.mark.parametrize("aliases", [["Jack"], ["Jack", "Jay", "Jim", "Joe"]])
def test_one_voice_under_several_names_gets_none_and_the_result_says_why(meeting, with_voice_model, aliases):
    result = named(meeting, [person("Cori"), person("John"), *(person(alias, "John") for alias in aliases)])

    assert set(names(result)) == {"Cori", None}
    assert same_voice(result) == [[*aliases, "John"]]


def test_two_unlike_voiceprints_that_both_fit_a_talker_are_told_too(meeting, with_voice_model):
    talker = stored(meeting).talkers[0]
    voice = voice_of(talker, meeting / talker.track)
    aside = np.roll(voice, 1) - voice * (np.roll(voice, 1) @ voice)
    vectors = (0.8 * voice + side * aside / np.linalg.norm(aside) for side in (0.6, -0.6))
    people = [
        Person(name, Voiceprint(with_voice_model.name, vector.astype("<f4").tobytes()))
        for name, vector in zip("AB", vectors, strict=True)
    ]

    assert same_voice_warnings("B", people) == []
    assert same_voice(named(meeting, people)) == [["A", "B"]]


def test_a_name_that_was_given_stays_and_is_not_given_twice(meeting, with_voice_model):
    result = stored(meeting)
    result.talkers[0].name = IN_TRIANGLE[1]

    name_talkers(meeting, result, [person(name) for name in IN_TRIANGLE])

    assert names(result) == [IN_TRIANGLE[1], None, IN_TRIANGLE[2]]
    assert result.talkers[0].name_confidence is None


def test_a_talker_is_known_again_in_another_recording(meeting, with_voice_model, tmp_path):
    first = stored(meeting)
    people = [
        Person(name, voiceprint_of_talker(meeting / talker.track, first, talker.id))
        for name, talker in zip(IN_TRIANGLE, first.talkers, strict=True)
    ]
    assert names(separate([SAMPLES / "b-format.flac"], tmp_path, people=people)) == list(NAMES.values())


def test_voiceprints_of_another_model_are_never_compared(meeting, with_voice_model):
    outdated = Person("John", replace(person("John").voiceprint, model="sha256:other"))

    result = named(meeting, [outdated, person("Cori")])

    assert set(names(result)) == {"Cori", None}
    assert [(one.code, "'John'" in one.message) for one in result.warnings] == [("other_voice_model", True)]
    assert known_voices([outdated]) == ()


def test_without_the_model_it_says_so(meeting, with_voice_model, monkeypatch):
    john = person("John")
    monkeypatch.setenv("UNMINGLE_VOICE_MODEL", "off")

    assert [warning.code for warning in named(meeting, [john]).warnings] == ["people_not_named"]
    with pytest.raises(InputError, match="UNMINGLE_VOICE_MODEL"):
        person("John")


def test_a_sample_may_be_any_ordinary_file(with_voice_model, tmp_path):
    speech = soxr.resample(soundfile.read(sample_of("John"))[0], 16000, 44100)
    soundfile.write(tmp_path / "John Doe.mp3", np.stack([0 * speech, 0.2 * speech], axis=1), 44100)

    found = person_from_file(tmp_path / "John Doe.mp3")

    assert found.name == "John Doe"
    assert found.voiceprint.embedding @ person("John").voiceprint.embedding > 0.9
    assert "vector" not in repr(found)


@pytest.mark.parametrize("speech_s", [0, 1])
def test_a_sample_needs_some_speech(with_voice_model, tmp_path, speech_s):
    samples = soundfile.read(sample_of("Cori"))[0]
    samples[(8000 + 16000) * speech_s :] = 0
    soundfile.write(tmp_path / "short.wav", samples, 16000)
    with pytest.raises(InputError, match=r"'short\.wav' has [01]\.\d s of speech"):
        person_from_file(tmp_path / "short.wav")


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_talker_without_speech_stays_unnamed_even_if_noise_was_once_kept(with_voice_model, tmp_path, level):
    noise, other = np.random.default_rng(0).standard_normal((2, 80000))
    kept = Voiceprint(with_voice_model.name, with_voice_model.embed(other).astype("<f4").tobytes())
    written(tmp_path, result := result_of([(0, 5)], seconds=5), [level * noise])
    name_talkers(tmp_path, result, [person("John"), Person("Noise", kept)])
    assert names(result) == [None]


def test_the_command_line_names_by_the_samples_stem(with_voice_model, tmp_path):
    (tmp_path / "Jöhn.flac").symlink_to(sample_of("John"))
    flags = ["--out", str(tmp_path / "out"), "--voice", str(tmp_path / "Jöhn.flac")]

    assert main(["separate", str(SAMPLES / "triangle.flac"), *flags]) == 0
    assert names(stored(tmp_path / "out")) == ["Jöhn" if name == "John" else None for name in IN_TRIANGLE]


def test_a_likeness_counts_for_less_among_a_few_who_are_all_alike():
    def score(runners_up):
        similarities = np.full((2, 20), 0.1)
        similarities[0, :4] = 0.65, runners_up, runners_up, runners_up
        return scores(similarities)[0, 0]

    assert (score(0.1), score(0.5)) == pytest.approx((0.5, 0.3))


def test_a_voice_kept_from_a_track_needs_a_closer_likeness_than_a_sample(meeting, with_voice_model):
    def recognised(voiceprint, cosine):
        (own,) = known_voices([Person("John", voiceprint)])
        aside = np.roll(own, 1) - own * (np.roll(own, 1) @ own)
        voice = cosine * own + np.sqrt(1 - cosine**2) * aside / np.linalg.norm(aside)
        return matches(voice[None], {"John": voiceprint.embedding}) != [None]

    kept = voiceprint_of_talker(meeting / "talker-1.wav", stored(meeting), "talker-1")

    assert [recognised(person("John").voiceprint, cosine) for cosine in (0.5, 0.6)] == [False, True]
    assert [recognised(kept, cosine) for cosine in (0.6, 0.7)] == [False, True]
