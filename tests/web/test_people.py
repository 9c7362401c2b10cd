import pytest
from playwright.sync_api import expect

from tests.scenes import SAMPLES
from tests.web.driving import button, choose, lane, open_result


def test_without_a_voice_model_the_page_says_so(page, server, finished):
    open_result(page, server, finished)
    expect(page.get_by_role("button", name="Keep the voice")).to_have_count(0)

    page.get_by_role("link", name="People").click()
    expect(page.get_by_role("note")).to_contain_text("Voices cannot be recognised here")
    expect(button(page, "Add a person")).to_have_count(0)


@pytest.mark.slow
def test_voices_are_kept_renamed_recognised_and_deleted(page, start_server, voice_model_file):
    server, dialog = start_server(voice_model=voice_model_file), page.get_by_role("dialog")
    open_result(page, server, server.succeeded(server.submit(SAMPLES / "b-format.flac")))
    button(page, "Keep the voice of Talker 1").click()
    dialog.get_by_label("Name").fill("Cori")
    button(dialog, "Keep voice").click()
    expect(page.get_by_label("Name of talker 1")).to_have_value("Cori")

    page.get_by_role("link", name="The voice of Cori is kept").click()
    button(page, "Add a person").click()
    dialog.get_by_label("Sample").set_input_files(SAMPLES / "b-format-talker-2.flac")
    button(dialog, "Keep voice").click()
    button(page, "Rename b-format-talker-2").click()
    dialog.get_by_label("Name").fill("John")
    button(dialog, "Rename").click()
    button(page, "Delete Cori").click()
    button(dialog, "Delete").click()
    expect(page.get_by_role("list", name="People").locator("strong")).to_have_text(["John"])

    page.get_by_role("link", name="Recordings", exact=True).click()
    choose(page, SAMPLES / "b-format.flac")
    expect(page.get_by_role("rowheader")).to_contain_text(["Talker 1", "John", "Talker 3"])
    expect(lane(page, "John").get_by_role("link", name="Named by their voice")).to_contain_text("%")


@pytest.mark.slow
def test_keeping_a_voice_twice_is_told_from_a_result_and_from_a_sample(page, start_server, voice_model_file):
    server, dialog = start_server(voice_model=voice_model_file), page.get_by_role("dialog")
    job, sample = server.succeeded(server.submit(SAMPLES / "b-format.flac")), SAMPLES / "b-format-talker-1.flac"
    server.http.post("/v1/people", files={"file": ("Cori.flac", sample.read_bytes())}).raise_for_status()
    open_result(page, server, job)
    button(page, "Keep the voice of Talker 1").click()
    dialog.get_by_label("Name").fill("Corinna")
    button(dialog, "Keep voice").click()
    expect(dialog.get_by_role("note")).to_contain_text("'Cori', 'Corinna' sound the same")

    button(dialog, "Show people").click()
    button(page, "Add a person").click()
    dialog.get_by_label("Sample").set_input_files(sample)
    button(dialog, "Keep voice").click()
    expect(page.get_by_role("note")).to_contain_text("'b-format-talker-1' sound the same")
