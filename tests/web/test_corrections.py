import pytest
from playwright.sync_api import expect

from tests.support.programs import eventually
from tests.web.driving import button, heard, lane, open_result, position, seek, shown_job_id, wait_for_revision

SECONDS = 6


@pytest.fixture
def correcting(page, server, finished):
    open_result(page, server, finished)
    button(page, "Correct").click()


def point_at(page, name, seconds):
    wave = lane(page, name).locator(".wave")
    wave.hover(position={"x": wave.bounding_box()["width"] * seconds / SECONDS, "y": 10})


def pick(page, name, start, end=None):
    """A click, or with an `end` a drag."""
    point_at(page, name, start)
    page.mouse.down()
    point_at(page, name, start if end is None else end)
    page.mouse.up()


def applied(page, server, job, label):
    button(page, label).click()
    corrected = server.succeeded(shown_job_id(page, other_than=job["id"]))
    wait_for_revision(page)
    return corrected


def speaks(job, talker_id, seconds):
    (talker,) = (talker for talker in job["result"]["talkers"] if talker["id"] == talker_id)
    return any(turn["start"] <= seconds < turn["end"] for turn in talker["segments"])


def test_a_pick_is_heard_alone_and_only_to_its_end(page, correcting):
    pick(page, "Talker 1", 1.5, 1)
    button(page, "Hear").click()

    assert heard(page) == ["Talker 1"]
    eventually(lambda: position(page) == pytest.approx(1.5, abs=0.02) and button(page, "Play").is_visible())


def test_several_moves_make_one_new_version_and_the_old_one_is_the_undo(page, server, finished, correcting):
    pick(page, "Talker 1", 0.5, 1.5)
    button(page, "A new talker").click()
    pick(page, "Leftover", 0.1, 0.3)
    button(page, "Move to Talker 3").click()
    pick(page, "Talker 1", 1.6, 2.2)
    button(page, "Move to Talker 2").click()
    corrected = applied(page, server, finished, "Apply 3 corrections")

    assert [speaks(corrected, f"talker-{number}", 1) for number in (1, 2, 3)] == [False, False, True]
    assert speaks(corrected, "talker-3", 0.2) and speaks(corrected, "talker-2", 2)
    expect(page.locator(".lane.talker")).to_have_count(3)
    page.get_by_role("link", name="The version before").click()
    expect(page.locator(".lane.talker")).to_have_count(2)


@pytest.mark.parametrize(
    ("action", "edit"),
    [("Merge into Talker 2", {"merge": ["talker-2", "talker-1"]}), ("Not a person", {"discard": "talker-1"})],
)
def test_a_talker_goes_and_the_other_keeps_their_number(page, server, finished, correcting, action, edit):
    button(page, "Pick all of Talker 1").click()
    button(page, action).click()
    expect(button(page, "Pick all of Talker 1")).to_be_disabled()

    assert applied(page, server, finished, "Apply 1 correction")["edits"] == [edit]
    page.keyboard.press("2")
    assert heard(page) == ["Talker 2"]
    expect(page.locator(".lane.talker")).to_have_count(1)


def test_a_click_or_a_key_picks_a_whole_turn(page, finished, correcting):
    def picked():
        return [float(page.get_by_label(f"{edge}, in seconds").input_value()) for edge in ("From", "To")]

    first, second = (talker["segments"][0] for talker in finished["result"]["talkers"])
    pick(page, "Talker 1", (first["start"] + first["end"]) / 2)
    assert picked() == pytest.approx([first["start"], first["end"]], abs=0.011)

    seek(page, (second["start"] + second["end"]) / 2)
    for key in "2c":
        page.keyboard.press(key)
    assert picked() == pytest.approx([second["start"], second["end"]], abs=0.011)


def test_what_was_moved_cannot_be_moved_again_until_it_is_taken_back(page, correcting):
    pick(page, "Talker 1", 0.5, 1.5)
    button(page, "Leftover").click()
    pick(page, "Talker 1", 0.7, 1.3)
    expect(page.get_by_text("no speech there")).to_be_visible()

    page.get_by_role("button", name="Take back").click()
    expect(button(page, "Move to Talker 2")).to_be_visible()
    expect(page.get_by_role("button", name="Apply")).to_be_hidden()


def test_corrections_outlast_a_lost_connection_and_a_look_elsewhere(page, server, finished, correcting):
    button(page, "Pick all of Talker 2").click()
    button(page, "Not a person").click()
    page.route("**/edits", lambda route: route.abort(), times=1)
    button(page, "Apply 1 correction").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")

    page.get_by_role("link", name="Recordings", exact=True).click()
    expect(page.get_by_text("Drop recordings here")).to_be_visible()
    page.go_back()
    assert applied(page, server, finished, "Apply 1 correction")["edits"] == [{"discard": "talker-2"}]
    page.go_back()
    expect(page.locator(".lane.talker")).to_have_count(2)
    expect(page.get_by_role("button", name="Apply")).to_be_hidden()


def test_times_can_be_typed(page, correcting):
    button(page, "Pick all of Talker 1").click()
    page.get_by_label("To, in seconds").fill("")
    page.get_by_label("To, in seconds").press_sequentially("0.95")
    button(page, "Move to Talker 2").click()

    expect(page.get_by_role("list", name="Corrections to apply")).to_have_text(
        "Talker 1, 0:00.0 to 0:00.9, goes to Talker 2"
    )
