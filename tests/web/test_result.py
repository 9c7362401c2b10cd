import math
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.programs import eventually
from tests.web.driving import (
    button,
    heard,
    lane,
    open_altered,
    open_result,
    position,
    seek,
    set_options,
    wait_for_revision,
)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def azimuth_of(page, marker):
    (middle_x, middle_y), (x, y) = centre(page.locator(".dial .floor")), centre(marker)
    return math.degrees(math.atan2(middle_x - x, middle_y - y))


def test_the_top_view_has_the_front_up_and_the_lanes_colours(page, server, finished):
    open_result(page, server, finished)

    colours = []
    for index, azimuth in enumerate((40, 160)):
        seat = page.locator(".seat .body").nth(index)
        assert azimuth_of(page, seat) == pytest.approx(azimuth, abs=8)
        colours.append(seat.evaluate("seat => getComputedStyle(seat).fill"))
        expect(page.locator(".talker .bars").nth(index)).to_have_css("stroke", colours[-1])
    assert colours[0] != colours[1]


def test_a_name_reaches_the_exports_and_can_be_taken_away(page, server, separate_talk):
    job = separate_talk()
    open_result(page, server, job)
    name = page.get_by_label("Name of talker 2")
    name.press_sequentially("Anna S 1")  # Holds the player's keys too.
    name.press("Enter")

    expect(page.get_by_role("rowheader", name="Anna S 1")).to_be_visible()
    assert heard(page) == ["Original"]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert b" Anna_S_1 " in archive.read("talkers.rttm")

    page.reload()
    expect(name).to_have_value("Anna S 1")
    name.fill("")
    name.press("Enter")
    expect(page.get_by_role("rowheader", name="Talker 2")).to_be_visible()
    assert server.job(job["id"])["result"]["talkers"][1]["name"] is None


@pytest.mark.parametrize("link", ["Download all", "talkers.rttm", "talker-1.wav"])
def test_a_download_has_the_name_that_was_only_just_typed(page, server, separate_talk, link):
    open_result(page, server, separate_talk())
    renames = []
    page.route("**/v1/jobs/*", lambda route: renames.append(route), times=1)
    page.get_by_label("Name of talker 1").fill("Anna\t")

    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
        eventually(lambda: page.wait_for_timeout(1) or renames)[0].continue_()
    assert b"Anna" in download.value.suggested_filename.encode() + download.value.path().read_bytes()


def test_a_name_that_was_not_saved_stays_typed_beside_the_cause(page, server, separate_talk):
    page.set_viewport_size({"width": 360, "height": 640})
    open_result(page, server, separate_talk())
    page.route("**/v1/jobs/*", lambda route: route.abort(), times=1)
    name = page.get_by_label("Name of talker 1")
    name.fill("Anna")
    name.press("Enter")

    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(name).to_have_value("Anna")
    button(page, "Save the name").click()
    expect(page.get_by_role("rowheader", name="Anna")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_top_view_follows_a_talker_who_moves_and_shows_a_sound(page, server, finished):
    turns = [{"start": 1, "end": 2, "azimuth_deg": 40}, {"start": 4, "end": 5, "azimuth_deg": 300}]
    talkers = [finished["result"]["talkers"][0] | {"segments": turns}]
    open_altered(page, server, finished, talkers=talkers, sounds=[{"start": 3, "end": 4, "azimuth_deg": 120}])

    for seconds, azimuth in [(0, 40), (5.5, -60), (3.5, 40)]:
        seek(page, seconds)
        assert azimuth_of(page, page.locator(".seat .body")) == pytest.approx(azimuth, abs=1)
    assert azimuth_of(page, page.locator(".room .sound")) == pytest.approx(120, abs=1)
    seek(page, 1)
    expect(page.locator(".room .sound")).to_be_hidden()


def test_stray_speech_and_sounds_are_marked_and_called_what_the_page_calls_them(page, server, finished):
    message = "1.0 s of speech fits no talker; it is in the residual, at the times listed as unassigned"
    warnings = [{"code": "unassigned_speech", "message": message}]
    sounds = [{"start": 4.5, "end": 6, "azimuth_deg": None}]
    open_altered(page, server, finished, unassigned=[{"start": 1, "end": 2}], sounds=sounds, warnings=warnings)

    wave = lane(page, "Leftover").locator(".wave").bounding_box()
    for kind, middle in [("turns", 1.5), ("sounds", 5.25)]:
        mark = lane(page, "Leftover").locator(f".{kind}")
        expect(mark).to_be_visible()
        assert (centre(mark)[0] - wave["x"]) / wave["width"] * 6 == pytest.approx(middle, abs=0.02)
    expect(page.locator(".legend span")).to_have_text(["Stray speech", "Other sounds"])
    expect(page.get_by_role("note")).to_contain_text("it is in Leftover, at the times marked as stray speech")


def test_without_talkers_there_is_nothing_to_switch_to(page, server, finished):
    open_altered(page, server, finished, talkers=[])
    page.keyboard.press("s")
    assert heard(page) == ["Original"]


def test_an_ordinary_name_and_time_are_shown_whole(page, server, finished):
    talker = finished["result"]["talkers"][0]
    talker = talker | {"name": "Alexandra Montgomery", "scores": talker["scores"] | {"speaking_s": 599}}
    open_altered(page, server, finished, talkers=[talker | {"azimuth_deg": 280, "name_confidence": 0.98}])

    texts = page.locator(".lane-text > *, .scores tbody th span")
    assert texts.evaluate_all("all => all.filter(one => one.scrollWidth > one.clientWidth).length") == 0


def test_arrow_keys_scroll_the_scores(page, server, finished):
    talker = finished["result"]["talkers"][0]
    scores = talker["scores"] | dict.fromkeys(("sdr_db", "sir_db", "sar_db", "stoi", "pesq"), 1.0)
    page.set_viewport_size({"width": 320, "height": 640})
    open_altered(page, server, finished, talkers=[talker | {"scores": scores}])
    table = page.get_by_role("region", name="Scores")
    table.press("ArrowRight")

    eventually(lambda: table.evaluate("table => table.scrollLeft"))
    assert position(page) == 0


def test_a_zoomed_timeline_pans(page, server, finished):
    open_result(page, server, finished)
    button(page, "Zoom in").click()
    wave = page.locator(".talker .wave").first
    wave.hover()
    page.mouse.wheel(wave.bounding_box()["width"] / 3, 0)
    eventually(lambda: float(page.get_by_label("Times in view").input_value()))
    wave.click()
    assert position(page) == pytest.approx(2.5, abs=0.02)

    page.get_by_label("Times in view").press("End")
    wave.click()
    assert position(page) == pytest.approx(4.5, abs=0.02)


@pytest.mark.slow
def test_a_mix_is_made_from_the_finished_tracks(page, server, finished):
    open_result(page, server, finished)
    button(page, "Make a mix").click()
    set_options(page, mix_format="flac", mix_lufs="-20")
    button(page.get_by_role("dialog"), "Make a mix").click()
    wait_for_revision(page)

    with page.expect_download() as download:
        page.get_by_role("link", name="Mix · −20 LUFS").click()
    assert download.value.suggested_filename == "talk - mix.flac"
    with page.expect_download() as download:
        page.get_by_role("link", name="Reaper project").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        (project,) = (archive.read(name).decode() for name in archive.namelist() if name.endswith(".rpp"))
        assert set() < set(re.findall(r'FILE "(.+)"', project)) <= set(archive.namelist())


def test_solo_and_mute(page, server, finished):
    open_result(page, server, finished)
    assert heard(page) == ["Original"]
    for click, expected in [
        ("Solo Talker 1", ["Talker 1"]),
        ("Solo Leftover", ["Leftover"]),
        ("Solo Leftover", ["Original"]),
        ("Mute Talker 1", ["Talker 2"]),
        ("Solo Talker 1", ["Talker 1"]),
        ("Separated", ["Talker 1", "Talker 2"]),
        ("Original", ["Original"]),
    ]:
        button(page, click).click()
        assert heard(page) == expected, click


def test_the_keyboard_is_enough(page, server, finished):
    turn = finished["result"]["talkers"][1]["segments"][0]
    open_result(page, server, finished)
    for key in "2n":
        page.keyboard.press(key)
    assert (heard(page), position(page)) == (["Talker 2"], pytest.approx(turn["start"]))

    solo = button(page, "Solo Talker 1")
    eventually(lambda: page.keyboard.press("Tab") or solo.evaluate("button => button === document.activeElement"))
    page.keyboard.press("Space")
    assert heard(page) == ["Talker 1"]
    expect(button(page, "Play")).to_be_visible()


def test_space_still_plays_after_a_click_on_solo(page, server, finished):
    open_result(page, server, finished)
    button(page, "Solo Talker 1").click()
    page.keyboard.press("Space")

    expect(button(page, "Pause")).to_be_visible()
    assert heard(page) == ["Talker 1"]


def test_a_click_on_a_lane_seeks_also_when_zoomed(page, server, finished):
    open_result(page, server, finished)
    wave = page.locator(".talker .wave").first
    width = wave.bounding_box()["width"]
    wave.click(position={"x": width / 2, "y": 10})
    assert position(page) == pytest.approx(3, abs=0.02)

    button(page, "Zoom in").click()
    wave.click(position={"x": width / 4, "y": 10})
    assert position(page) == pytest.approx(2.25, abs=0.02)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_in_light_and_dark(page, server, separate_talk, scheme):
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme=scheme)
    job = separate_talk("long" * 40 + ".wav")

    open_result(page, server, job)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("link", name="Recordings", exact=True).click()
    page.get_by_text("More options").click()
    expect(page.get_by_label("Method", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="longlong").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")
