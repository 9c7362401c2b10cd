"""The tracker, on made-up observations."""

from dataclasses import replace

import numpy as np
import pytest

from dsp.describe.observations import Observation
from dsp.separate.blocks import FRAMES_PER_S, Block
from dsp.track.affinity import Affinity
from dsp.track.cluster import Cluster
from dsp.track.context import speech_in_context
from dsp.track.founding import _distinct
from dsp.track.listening import first_hearing, second_hearing
from dsp.track.tracker import Priors, track

BLOCK_S = 10


class Meeting:
    """Turns cut into observations of 2 s, with a voice for each that is about as alike as real ones are."""

    def __init__(self, *turns):
        self.rng, self.blocks, self.who, self.voices = np.random.default_rng(0), {}, {}, {}
        self.timbres = self.rng.standard_normal((30, 192)) / 192**0.5
        for turn in turns:
            self.add(*turn)

    def add(self, who, start, end, azimuth, walk_deg=0.0, **features):
        for first in np.arange(start, end, 2.0):
            last = min(first + 2, end)
            lean = self.rng.normal(0, 1.5)
            entry, exit_ = (azimuth + lean + walk_deg * (time - start) / (end - start) for time in (first, last))
            number, frames = int(first // BLOCK_S), range(round(first * FRAMES_PER_S), round(last * FRAMES_PER_S))
            block = self.blocks.setdefault(number, Block(number * BLOCK_S * FRAMES_PER_S, 0, np.ones(0)))
            angles = ((entry + exit_) / 2 % 360, entry % 360, exit_ % 360)
            steady = np.full(len(frames), 20.0)
            one = Observation(block, who, frames, first, last, *angles, None, steady, steady, dominance=300, speech=8)
            one = replace(one, **features)
            voice = self.timbres[who] + self.rng.standard_normal(192) / 192**0.5
            self.who[one], self.voices[one] = who, voice / np.linalg.norm(voice)
        return self

    @property
    def speech(self):
        return speech_in_context(sorted(self.who, key=lambda one: (one.block.first, one.source, one.start_s)))

    def track(self, *, voices=False, **priors):
        return track(self.speech, self.voices if voices else {}, Priors(**priors))

    def tracks(self, **settings):
        """Who is heard in each track."""
        return sorted(sorted({self.who[one] for one in talker.heard}) for talker in self.track(**settings).talkers)


def rounds(azimuths, *, start=0, count=3):
    """Each talker speaks for 4 s in turn."""
    order = [*enumerate(azimuths)] * count
    return [(who, start + 5 * at, start + 5 * at + 4, azimuth) for at, (who, azimuth) in enumerate(order)]


def each_alone(count):
    return [[who] for who in range(count)]


@pytest.mark.parametrize("voices", [False, True])
@pytest.mark.parametrize("azimuths", [(200,), (355, 20), (10, np.nan, 200), tuple(range(0, 360, 30))])
def test_seated_people_get_a_track_each(azimuths, voices):
    assert Meeting(*rounds(azimuths)).tracks(voices=voices) == each_alone(len(azimuths))


def test_nothing_is_nobody():
    assert Meeting().tracks() == []
    assert Meeting().tracks(fewest=2, most=2) == [[], []]


def test_someone_who_leans_far_for_an_hour_is_one_talker():
    leans = np.random.default_rng(1).uniform(-9, 9, 350)
    turns = [(at % 2, 10 * at, 10 * at + 6, 90 + 32 * (at % 2) + lean) for at, lean in enumerate(leans)]
    assert Meeting(*turns).tracks() == each_alone(2)


def test_a_walker_who_passes_behind_someone_is_one_talker():
    walks = [(2, 5, 13, 20, 130), (2, 25, 31, 170, -90), (2, 45, 45.5, 30), (2, 52, 58, 60, 80)]
    seated = [(0, 0, 4, 100), (1, 14, 19, 250), (0, 20, 24, 100), (1, 32, 38, 250), (0, 39, 46, 100)]
    assert Meeting(*walks, *seated).tracks() == each_alone(3)


def test_neighbours_who_trade_short_turns_are_no_walker():
    meeting = Meeting(*((at % 2, 2 * at, 2 * at + 1.8, 100 + 35 * (at % 2)) for at in range(60)))
    assert meeting.add(0, 130, 132, 94, 12).tracks() == each_alone(2)


def test_introductions_around_a_table_are_no_walker_and_no_turned_microphone():
    assert Meeting(*((who, 2 * who, 2 * who + 1.8, 45 * who) for who in range(8))).tracks() == each_alone(8)


@pytest.mark.parametrize("voices", [False, True])
def test_a_turned_microphone_doubles_nobody(voices):
    meeting = Meeting(*rounds((20, 95, 230)), *rounds((70, 145, 280), start=45))
    assert meeting.tracks(voices=voices) == each_alone(3)


def test_a_microphone_turned_twice_doubles_nobody():
    seats = np.array([20, 95, 230])
    turns = [*rounds(seats, count=6), *rounds(seats + 50, start=90), *rounds(seats + 110, start=135, count=6)]
    assert Meeting(*turns).tracks() == each_alone(3)


@pytest.mark.parametrize("odds", [0.5, 2.8, 3.6, 8])
def test_a_stranger_s_one_word_in_a_long_quiet_meeting_is_kept_as_speech(odds):
    meeting = Meeting(*rounds((40, 160), count=60)).add(2, 304.2, 304.8, 280, speech=odds)
    assert meeting.tracks() == each_alone(3) or [one.start_s for one in meeting.track().unassigned] == [304.2]
    assert meeting.tracks(fewest=3, most=3) == each_alone(3)


def test_someone_who_says_one_sentence_in_an_hour_with_a_few_knocks_is_a_talker():
    meeting = Meeting(*rounds((40, 160), count=350))
    for at in range(8):
        meeting.add(3, 100 * at + 4.2, 100 * at + 4.6, 220, speech=-8)
    meeting.add(2, 2004, 2006, 280, speech=6).add(2, 2006.2, 2007, 280, speech=1.2, dominance=15)
    assert meeting.tracks() == each_alone(3)


def test_stray_replies_that_were_joined_to_a_newcomer_do_not_take_them_along():
    meeting = Meeting(*rounds((35, 340), count=30))
    seated = list(meeting.who)
    for at in range(6):
        meeting.add(at % 2, 14.2 + 40 * at, 14.8 + 40 * at, (35, 340)[at % 2])
    meeting.add(2, 204, 205.8, 100)
    singles = {one: Cluster.of(one, None, turned_deg=0, passing=False) for one in meeting.who}
    groups = [*([one for one in seated if meeting.who[one] == who] for who in (0, 1)), list(singles)[len(seated) :]]
    clusters = [Cluster.union([singles[one] for one in group]) for group in groups]

    kept = _distinct(clusters, singles, Affinity(list(singles), {}, []), lambda _: True)
    assert sorted(sorted({meeting.who[one] for one in cluster.members}) for cluster in kept) == each_alone(3)


@pytest.mark.parametrize(("odds", "talkers"), [(1.2, 1), (6, 2)])
def test_in_a_short_clip_a_faint_moment_is_a_talker_only_if_it_sounds_like_speech(odds, talkers):
    meeting = Meeting((0, 0, 4.5, 180)).add(1, 3.9, 4.4, 0, dominance=40, speech=odds)
    assert len(meeting.tracks()) == talkers


def test_an_even_table_whose_main_speakers_change_is_no_turned_microphone():
    first, second = rounds((0, 60), start=30, count=9), rounds((120, 180), start=120, count=9)
    everyone = [*rounds(range(0, 360, 60), count=1), *rounds(range(0, 360, 60), start=210, count=1)]
    assert Meeting(*everyone, *first, *((who + 2, *rest) for who, *rest in second)).tracks() == each_alone(6)


@pytest.mark.parametrize("later", [(300, 95, 230), (95, 20, 230)], ids=["new seat", "swap"])
def test_a_voice_keeps_its_track_in_another_seat(later):
    assert Meeting(*rounds((20, 95, 230)), *rounds(later, start=45)).tracks(voices=True) == each_alone(3)


def test_like_voices_from_one_loudspeaker_are_parted_where_the_sound_is_clean():
    meeting = Meeting(*rounds((20, 20, 140, 260)))
    for one, voice in meeting.voices.items():
        clean = voice + 0.25 * meeting.timbres[meeting.who[one]] + 0.77 * meeting.timbres[9] * (meeting.who[one] < 2)
        meeting.voices[one] = clean / np.linalg.norm(clean)
    assert meeting.tracks(voices=True) == each_alone(4)


def test_a_stated_count_joins_the_two_seats_of_one_person():
    meeting = Meeting(*rounds((20, 95, 230)), *rounds((300, 95, 230), start=45))
    assert len(meeting.tracks()) == 4
    assert meeting.tracks(fewest=3, most=3) == each_alone(3)


def test_voices_from_one_loudspeaker_get_a_track_each():
    assert Meeting(*rounds((40, 40, 40, 200))).tracks(voices=True) == each_alone(4)


def test_like_voices_in_two_seats_stay_apart():
    meeting = Meeting()
    meeting.timbres[1] = meeting.timbres[0]
    for turn in rounds((40, 160)):
        meeting.add(*turn)
    assert meeting.tracks(voices=True) == each_alone(2)


def test_a_known_voice_joins_what_sounds_too_different_to_be_joined_alone():
    meeting = Meeting()
    meeting.timbres[1] = 0.72 * meeting.timbres[0] + 0.69 * meeting.timbres[1]
    meeting.add(0, 0, 20, 40).add(1, 30, 50, 200).add(2, 50, 90, 300)
    known = meeting.timbres[:2].sum(axis=0)
    assert meeting.tracks(voices=True) == each_alone(3)
    assert meeting.tracks(voices=True, known_voices=[known / np.linalg.norm(known)]) == [[0, 1], [2]]


def test_someone_alone_who_changes_seats_is_known_by_their_voice():
    assert Meeting((0, 0, 20, 40), (0, 30, 50, 200)).tracks(voices=True) == [[0]]


@pytest.mark.parametrize("priors", [{}, {"fewest": 2, "most": 2}])
def test_a_tune_is_a_sound_with_its_most_voice_like_bar_and_a_laugh_is_speech(priors):
    meeting = Meeting(*rounds((40, 160))).add(0, 14, 15, 40, speech=-1.5)
    meeting.add(2, 3, 9, 280, speech=-4).add(2, 9, 11, 280, speech=2).add(2, 11, 15, 280, speech=-4)
    tracking = meeting.track(**priors)
    assert meeting.tracks(**priors) == each_alone(2)
    assert set(tracking.sounds) == {one for one, who in meeting.who.items() if who == 2}


def test_a_knock_from_a_seat_stays_out_of_the_track():
    tracking = Meeting(*rounds((40, 160))).add(0, 16, 16.3, 40, speech=-6).track()
    assert [one.start_s for one in tracking.sounds] == [16]


def test_a_reflection_joins_its_voice():
    meeting = Meeting(*rounds((40, 160)))
    for _, start, end, _ in rounds((40, 160))[::2]:
        meeting.add(2, start, end, 290, dominance=60, echo_of=0, likeness=0.33)
    assert [len(who) for who in meeting.tracks()] == [2, 1]
    assert meeting.tracks()[0] == [0, 2]


def test_faint_speech_from_elsewhere_is_reported_or_goes_to_the_likeliest_of_a_stated_count():
    meeting = Meeting(*rounds((40, 160))).add(2, 31, 32, 80, dominance=5)
    assert [one.start_s for one in meeting.track().unassigned] == [31]
    assert meeting.tracks(fewest=2, most=2) == [[0, 2], [1]]


def test_a_long_recording_is_only_sampled_for_voices_but_for_shared_seats():
    meeting = Meeting(*rounds((40, 40, 130, 220, 300), count=40))
    first = first_hearing(meeting.speech)
    voices = {one: meeting.voices[one] for one in first}
    second = second_hearing(track(meeting.speech, voices, Priors()), voices)
    assert len(first) < len(meeting.who) / 5
    assert set(second) == {one for one, who in meeting.who.items() if who < 2} - set(first)
