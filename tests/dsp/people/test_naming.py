from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

from dsp.errors import InputError
from dsp.people import (
    Person,
    known_voices,
    name_talkers,
    person_from_file,
    voiceprint_of_sample,
    voiceprint_of_talker,
)
from dsp.people.naming import matches, scores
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


def test_one_voice_under_two_names_gets_neither(meeting, with_voice_model):
    assert names(named(meeting, [person("John"), person("Jack", "John")])) == [None] * 3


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


def test_a_talker_without_sound_stays_unnamed(with_voice_model, tmp_path):
    written(tmp_path, result := result_of([(0, 1)], seconds=2), [np.zeros(32000)])
    name_talkers(tmp_path, result, [person("John")])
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
