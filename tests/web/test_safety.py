import json

import pytest
from playwright.sync_api import expect

from tests.support.programs import eventually
from tests.web.driving import button, choose, open_result, position, sign_in

MARKUP = "<img src=x onerror=alert(1)><b class=planted>&amp;'"


def test_a_key_opens_the_page_and_is_kept_nowhere(page, keyed_server, talk):
    job = keyed_server.succeeded(keyed_server.submit(talk, method="shujau", format="ambix"))
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{keyed_server.url}/#/jobs/{job['id']}")

    for wrong in ("wrong", "ключ"):
        sign_in(page, wrong)
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    sign_in(page, f" {keyed_server.key} ")
    expect(button(page, "Play")).to_be_visible()
    page.reload()
    button(page, "Play").click()
    eventually(lambda: position(page) > 0.2)
    with page.expect_download() as download:
        page.get_by_role("link", name="talker-1.wav").click()
    assert download.value.path().read_bytes() == keyed_server.downloads(job)["talker-1.wav"]

    kept = [urls, page.url, page.context.storage_state(), page.evaluate("JSON.stringify(sessionStorage)")]
    assert keyed_server.key not in json.dumps(kept)
    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    eventually(lambda: not page.context.cookies())


def test_an_upload_waits_out_a_session_that_ended(page, keyed_server, talk):
    page.goto(keyed_server.url)
    sign_in(page, keyed_server.key)
    expect(page.get_by_text("Drop recordings here")).to_be_visible()
    page.route("**/v1/account", lambda route: (page.context.clear_cookies(), route.continue_()), times=1)
    choose(page, talk)

    expect(page.get_by_role("note")).to_contain_text("its session has ended")
    sign_in(page, keyed_server.key)
    button(page, "Try again").click()
    expect(page.get_by_role("heading", name="talk.wav")).to_be_visible()


def leave_an_upload_behind(page, server, key, talk):
    page.route("**/v1/jobs", lambda route: route.abort(), times=1)
    page.goto(server.url)
    sign_in(page, key)
    choose(page, talk)
    expect(button(page, "Try again")).to_be_visible()
    choose(page, talk, talk)


def expect_an_empty_page_for(page, server, name, key):
    expect(page.get_by_role("banner")).to_contain_text(f"Signed in as {name}")
    expect(page.get_by_text("Drop recordings here")).to_be_visible()
    expect(page.get_by_text("talk.wav")).to_have_count(0)
    assert server.http.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).json()["jobs"] == []


@pytest.mark.slow
def test_the_next_key_gets_nothing_of_a_revoked_one(page, keyed_server, talk):
    leave_an_upload_behind(page, keyed_server, keyed_server.new_key("leaving"), talk)
    keyed_server.run("keys", "revoke", "leaving")
    button(page, "Try again").click()
    expect(page.get_by_role("note")).to_contain_text("The key “leaving” was revoked")

    sign_in(page, key := keyed_server.new_key("arriving"))
    expect_an_empty_page_for(page, keyed_server, "arriving", key)


@pytest.mark.slow
def test_a_key_from_another_tab_gets_nothing_of_this_one(page, keyed_server, talk):
    leave_an_upload_behind(page, keyed_server, keyed_server.key, talk)
    key = keyed_server.new_key("next-door")
    page.request.post(f"{keyed_server.url}/v1/session", headers={"Authorization": f"Bearer {key}"})
    button(page, "Try again").click()
    expect_an_empty_page_for(page, keyed_server, "next-door", key)


def test_markup_in_names_and_metadata_stays_text(page, server, separate_talk):
    job = separate_talk(f"{MARKUP}.wav", batch=MARKUP, metadata=json.dumps({"note": MARKUP}))
    planted = page.locator(".planted, main img")

    open_result(page, server, job)
    page.get_by_label("Name of talker 1").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP}.wav")
    expect(page.get_by_text(f'{{"note":"{MARKUP}"}}')).to_be_visible()
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    assert planted.count() == 0

    page.goto(server.url)
    choose(page, {"name": f"{MARKUP}.txt", "mimeType": "text/plain", "buffer": b"no sound in here"})
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect(page.locator(f"[href$='{job['id']}']")).to_contain_text(f"{MARKUP}.wav")
    assert planted.count() == 0
