import random

import pytest

from dsp.edits import parse_edits
from dsp.edits.outcome import edited_result
from dsp.edits.timeline import Timeline
from dsp.people import carried_names
from dsp.result import Result
from tests.stored import result_of

ANNA, BEN = [(0, 10), (20, 30)], [(8, 19), (31, 40)]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        pytest.param([BEN, [(0.2, 9.7), (21, 30)]], {"talker-1": "Ben", "talker-2": "Anna"}, id="other order"),
        pytest.param([[(0, 40)]], {}, id="merged"),
        pytest.param([ANNA[:1], BEN, ANNA[1:]], {"talker-2": "Ben"}, id="split evenly"),
        pytest.param([[(0, 10), (20, 28)], [(28, 30)]], {"talker-1": "Anna"}, id="a scrap split off"),
        pytest.param([[(50, 60)], []], {}, id="others"),
        pytest.param([], {}, id="nobody"),
    ],
)
def test_names_carry_over_by_who_speaks_when(later, expected):
    earlier = result_of(ANNA, BEN, names=["Anna", "Ben"])
    assert carried_names(earlier, result_of(*later)) == expected


def test_a_name_found_by_voice_is_not_carried_over():
    earlier = result_of(ANNA, names=["Anna"])
    earlier.talkers[0].name_confidence = 0.99
    assert carried_names(earlier, result_of(ANNA)) == carried_names(result_of(), earlier) == {}


# Anna says little, so most of anything that holds both is Ben.
LITTLE, MUCH, CLEO = [(0, 3)], [(2.5, 25), (32, 50)], [(25, 33)]
MERGE = {"merge": ["talker-1", "talker-2"]}


def edited(result, *calls):
    for edits in calls:
        made = edited_result(result, Timeline.after(result, parse_edits(edits)), "wav")
        result = Result.model_validate_json(made.model_dump_json())
    return result


def rename(name, talker="talker-1"):
    return {"rename": {talker: name}}


def move(source, to, start=0, end=60):
    return {"move": {"from": source, "to": to, "start": start, "end": end}}


def rerun(earlier, *segments):
    later = result_of(*segments)
    return [carried_names(earlier, later).get(talker.id) for talker in later.talkers]


@pytest.mark.parametrize(
    ("names", "calls", "expected"),
    [
        pytest.param(["Anna", "Ben"], [[MERGE]], ["Anna", "Ben", None], id="both named"),
        pytest.param(["Anna"], [[MERGE]], ["Anna", None, None], id="one named"),
        pytest.param([], [[MERGE, rename("Ben")]], [None, "Ben", None], id="named afterwards"),
        pytest.param(["Ana"], [[MERGE], [rename("Anna")]], ["Anna", None, None], id="a name corrected"),
        pytest.param(["Anna", "Ben"], [[MERGE], [rename("Ben")]], ["Anna", "Ben", None], id="the other's name"),
        pytest.param(["Anna", "Ben"], [[MERGE], [rename("Ann")], []], [None] * 3, id="a third name"),
        pytest.param(["Anna", "Ben"], [[MERGE], [rename(None)]], [None] * 3, id="the name taken away"),
        pytest.param(
            ["Anna", "Ben", "Cleo"],
            [[MERGE], [], [{"merge": ["talker-3", "talker-1"]}]],
            ["Anna", "Ben", "Cleo"],
            id="a chain",
        ),
        pytest.param(["Anna", "Ben"], [[move("talker-2", "talker-1")]], ["Anna", None, None], id="all moved"),
        pytest.param(
            ["Anna", "Ben"], [[move("talker-2", "talker-1", 10, 14)]], ["Anna", "Ben", None], id="a little moved"
        ),
        pytest.param(
            ["Ben", "Anna"],
            [[move("talker-1", "new"), move("talker-2", "talker-1"), move("talker-4", "talker-2")]],
            ["Anna", "Ben", None],
            id="swapped",
        ),
    ],
)
def test_a_rerun_that_undoes_edits_gives_each_name_to_the_speech_that_had_it(names, calls, expected):
    assert rerun(edited(result_of(LITTLE, MUCH, CLEO, names=names), *calls), LITTLE, MUCH, CLEO) == expected


@pytest.mark.parametrize(
    "calls", [[[MERGE, move("talker-1", "new", 0, 3)]], [[MERGE], [move("talker-1", "new", 0, 3)]]]
)
def test_a_merged_talker_who_loses_one_name_s_speech_bears_the_other(calls):
    earlier = edited(result_of(LITTLE, MUCH, names=["Anna", "Ben"]), *calls)
    assert earlier.talkers[0].name == "Ben"
    assert rerun(earlier, LITTLE, MUCH) == [None, "Ben"]


@pytest.mark.parametrize(("names", "expected"), [(["Anna"], "Anna"), ([None, "Ben"], "Ben"), (["Anna", "Ben"], None)])
def test_a_rerun_that_agrees_with_a_merge_keeps_the_name_unless_there_were_two(names, expected):
    earlier = edited(result_of(LITTLE, MUCH, CLEO, names=names), [MERGE])
    assert rerun(earlier, [(0, 25), (32, 50)], CLEO) == [expected, None]


@pytest.mark.parametrize(
    ("names", "later", "expected"),
    [
        pytest.param(["Anna", "Ben"], [[(0, 25), (32, 50)], CLEO], [None, None], id="merged with a named one"),
        pytest.param([None, "Ben"], [[(0, 25), (32, 50)], CLEO], ["Ben", None], id="merged with a scrap"),
        pytest.param(
            [None, None, "Cleo"], [LITTLE, [(2.5, 25), (37, 50)], [(25, 37)]], [None] * 3, id="a third gained"
        ),
        pytest.param([None, "Ben"], [LITTLE, MUCH[:1], CLEO, MUCH[1:]], [None] * 4, id="split unevenly"),
    ],
)
def test_a_talker_whom_a_rerun_merges_or_splits_passes_on_no_name(names, later, expected):
    assert rerun(result_of(LITTLE, MUCH, CLEO, names=names), *later) == expected


def test_people_who_mostly_talk_at_once_keep_their_names():
    spans = [(0, 8)], [(1.5, 9)], [(3, 10)]
    earlier = result_of(*spans, names=["Anna", None, "Cleo"])
    assert rerun(earlier, *spans) == rerun(edited(earlier, [MERGE]), *spans) == ["Anna", None, "Cleo"]


def test_a_renamed_talker_keeps_no_trace_of_the_names_before():
    merged = edited(result_of(LITTLE, MUCH, names=["Anna", "Ben"]), [MERGE, rename("Speaker A")])
    assert not any(name in merged.model_dump_json() for name in ("Anna", "Ben"))


@pytest.mark.parametrize("seed", range(40))
def test_after_any_merges_a_name_goes_only_to_its_own_person(seed):
    rng, people, start = random.Random(seed), {name: [] for name in "ABCDE"}, 0
    for name in [*people, *rng.choices(list(people), [9, 4, 2, 1, 1], k=12)]:
        people[name].append((start, start := start + rng.randint(1, 6)))
    result = result_of(*people.values(), names=list(people), seconds=start)
    for _ in range(rng.randint(1, 4)):
        result = edited(result, [{"merge": rng.sample([talker.id for talker in result.talkers], 2)}])
    groups = {}
    for name in people:
        groups.setdefault(rng.randrange(6), []).append(name)

    later = (sorted(span for name in group for span in people[name]) for group in groups.values())

    assert rerun(result, *later) == [group[0] if len(group) == 1 else None for group in groups.values()]
