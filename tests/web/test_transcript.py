import pytest
from playwright.sync_api import expect

from tests.scenes import SAMPLES
from tests.support.programs import eventually
from tests.web.driving import button, heard, open_altered, open_result, position, seek, wait_for_revision

MARKUP = "<b class=planted>bold</b>"
LINES = [
    {"talker": "talker-1", "start": 0.3, "end": 3, "text": "Shall we meet at the Café?"},
    *({"talker": "talker-1", "start": 1, "end": 1.1, "text": "Well."} for _ in range(40)),
    {"talker": "talker-2", "start": 2.5, "end": 5, "text": f"How {MARKUP} of you."},
    {"talker": None, "start": 5.5, "end": 6, "text": "Tea, anyone?"},
]


@pytest.fixture
def lines(page, server, finished):
    """The lines on show."""
    file = {"name": "transcript.json", "size": 1, "url": "/made/transcript.json"}
    page.route("**/made/transcript.json", lambda route: route.fulfill(json={"lines": LINES}))
    open_altered(page, server, finished | {"files": [*finished["files"], file]}, transcript=file["name"])
    return page.get_by_role("region", name="Transcript").get_by_role("button")


def test_it_follows_the_playhead_through_an_overlap(page, lines):
    now = lines.and_(page.locator("[aria-current=true]"))
    seek(page, 2.75)
    expect(now).to_contain_text(["Café", MARKUP])

    seek(page, 0)
    seek(page, 5.75)
    expect(now).to_have_text("0:05Stray speechTea, anyone?")
    shown, box = page.locator(".lines").bounding_box(), now.bounding_box()
    assert shown["y"] <= box["y"] <= shown["y"] + shown["height"] - box["height"]


def test_a_click_plays_the_line_with_its_talker_heard(page, lines):
    button(page, "Solo Talker 1").click()
    lines.filter(has_text="of you").click()

    assert position(page) >= 2.5
    assert heard(page) == ["Talker 2"]
    eventually(lambda: position(page) > 2.6)


def test_a_search_finds_words_and_names(page, lines):
    page.get_by_label("Search the transcript").fill("CAFE")
    expect(lines).to_have_count(1)
    expect(lines.locator("mark")).to_have_text("Café")

    page.get_by_label("Search the transcript").fill("talker 2")
    expect(lines).to_have_text([f"0:02Talker 2How {MARKUP} of you."])
    assert page.locator(".planted").count() == 0


@pytest.mark.slow
def test_a_finished_job_is_transcribed_and_follows_a_rename(page, server):
    open_result(page, server, server.succeeded(server.submit(SAMPLES / "b-format.flac")))
    button(page, "Transcribe").click()
    button(page.get_by_role("dialog"), "Transcribe").click()
    wait_for_revision(page)

    line = page.get_by_role("region", name="Transcript").get_by_role("button", name="early train")
    expect(line).to_contain_text("Talker 1")
    page.get_by_label("Name of talker 1").fill("Cori")
    with page.expect_download() as download:
        page.get_by_role("link", name="Subtitles, as SRT").click()
    assert "Cori" in download.value.path().read_text()
    expect(line).to_contain_text("Cori")
