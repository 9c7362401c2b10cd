import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.scenes import voice
from tests.support.programs import eventually
from tests.web.driving import button, guide, heard, inputs_of, open_result, set_options, shown_job_id, wav


def test_a_link_survives_a_reload_and_the_job_can_be_canceled(page, idle_server, talk):
    job_id = idle_server.submit(("to cancel.wav", talk.read_bytes()))
    page.goto(idle_server.url)
    page.get_by_role("link", name="to cancel.wav").click()
    assert shown_job_id(page) == job_id
    page.reload()

    expect(page.get_by_role("heading", name="Waiting for a worker")).to_be_visible()
    button(page, "Cancel job").click()
    expect(page.get_by_role("heading", name="Canceled")).to_be_visible()
    assert idle_server.job(job_id)["status"] == "canceled"


def test_the_list_cancels_and_then_deletes_after_asking(page, idle_server, talk):
    job_id = idle_server.submit(("to delete.wav", talk.read_bytes()))
    page.goto(idle_server.url)
    button(page, "Cancel to delete.wav").click()
    button(page, "Delete to delete.wav").click()
    page.keyboard.press("Enter")  # The harmless answer has the focus.
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert idle_server.job(job_id)["status"] == "canceled"

    button(page, "Delete to delete.wav").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("link", name="to delete.wav")).to_have_count(0)
    page.goto(f"{idle_server.url}/#/jobs/{job_id}")
    expect(page.get_by_role("alert")).to_contain_text("Nothing is here")


def test_the_list_is_searched_and_keeps_its_place(page, idle_server, tiny_recording):
    first = idle_server.submit(("the oldest.wav", tiny_recording.read_bytes()), batch="Many")
    for _ in range(25):
        idle_server.submit(tiny_recording, batch="Many")
    idle_server.http.post(f"/v1/jobs/{first}/cancel")
    rows, oldest = page.locator(".jobs > li"), page.get_by_role("link", name="the oldest.wav")
    page.goto(idle_server.url)

    page.get_by_label("Search recordings").fill("many")
    expect(rows).to_have_count(25)
    button(page, "Show older").click()
    expect(rows).to_have_count(26)
    oldest.click()
    expect(page.get_by_role("heading", name="Canceled")).to_be_visible()
    page.go_back()
    expect(oldest).to_be_in_viewport()
    expect(rows).to_have_count(26)

    page.get_by_label("Show", exact=True).select_option(label="Canceled")
    expect(rows).to_have_count(1)
    page.get_by_label("Search recordings").fill("nothing like it")
    expect(page.get_by_text("No recording matches")).to_be_visible()
    idle_server.http.delete("/v1/batches/Many")


def test_the_list_outlasts_a_fault_of_the_service(page, server, finished):
    page.route("**/v1/jobs?*", lambda route: route.fulfill(status=500), times=1)
    page.goto(server.url)

    expect(page.locator(".jobs > li").first).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_job_says_when_it_waits_for_the_first_compile(page, server, finished):
    waiting = finished | {"status": "queued", "waiting_for": "warm_up", "result": None, "files": []}
    page.route("**/v1/jobs/*?wait=0", lambda route: route.fulfill(json=waiting))
    page.route("**/v1/jobs/*?wait=0.5", lambda route: None)
    page.goto(f"{server.url}/#/jobs/{finished['id']}")

    expect(page.locator(".progress-panel")).to_contain_text("compiles its code once")


def test_progress_is_live_and_outlasts_a_lost_connection(page, server, finished):
    running = finished | {"status": "running", "stage": "separating", "progress": 0.42, "result": None, "files": []}
    polls = []
    page.route("**/v1/jobs/*?wait=0", lambda route: route.fulfill(json=running))
    page.route("**/v1/jobs/*?wait=0.5", lambda route: polls.append(route))
    page.goto(f"{server.url}/#/jobs/{finished['id']}")

    def next_poll():
        eventually(lambda: page.wait_for_timeout(1) or polls)  # Playwright calls handlers only inside its own calls.
        return polls.pop()

    expect(page.locator(".progress-panel header")).to_have_text("Separating the voices42%")
    next_poll().abort()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    next_poll().fulfill(json=running | {"stage": "writing", "progress": 0.97})
    expect(page.locator(".progress-panel header")).to_have_text("Writing the files97%")
    expect(page.get_by_role("alert")).to_have_count(0)
    next_poll().continue_()
    expect(button(page, "Play")).to_be_visible()


def test_a_failed_job_names_the_cause(page, server, talk, tmp_path):
    samples, rate = soundfile.read(talk)
    soundfile.write(tmp_path / "dead.wav", samples[:, :3] * np.array([1, 1, 0]), rate)
    page.goto(f"{server.url}/#/jobs/{server.submit(tmp_path / 'dead.wav', format='triangle')}")

    expect(page.get_by_role("alert")).to_contain_text("The microphone has a fault")
    expect(page.get_by_role("alert")).to_contain_text("Channel 3")


def test_running_again_with_another_method_and_comparing(page, server, separate_talk):
    first = separate_talk(reliability=True)
    open_result(page, server, first)
    button(page, "Run again").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("option", name="zhang")).to_be_disabled()
    set_options(dialog, method="sawada", iterations="2", sample_rate="8000")
    button(dialog, "Separate").click()

    second = server.succeeded(shown_job_id(page, other_than=first["id"]))
    changes = {name: value for name, value in second["options"].items() if value != first["options"][name]}
    assert changes == {"method": "sawada", "iterations": 2, "sample_rate": 8000, "reliability": None}
    assert second["upload_id"] == first["upload_id"]

    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_role("region", name="Run A")).to_contain_text("sawada")
    page.reload()
    side = page.get_by_role("region", name="Run B")
    expect(side).to_contain_text("sample_rate = 16000")
    button(page, "B shujau").click()
    assert heard(page) == heard(side) == ["Talker 1", "Talker 2"]

    button(side, "Solo Talker 2").click()
    button(page, "A sawada").click()
    assert heard(side) == []
    (name,) = heard(page)
    direction = page.get_by_role("region", name="Run A").get_by_role("group", name=name, exact=True).locator("small")
    assert int(direction.inner_text().partition("°")[0]) == pytest.approx(160, abs=15)


def test_running_again_after_a_lost_answer_makes_no_second_job(page, idle_server, talk):
    def lose_answer(route):
        route.fetch()
        route.abort()

    first = idle_server.submit(talk)
    idle_server.http.post(f"/v1/jobs/{first}/cancel")
    page.route("**/rerun", lose_answer, times=1)
    page.goto(f"{idle_server.url}/#/jobs/{first}")
    button(page, "Run again").click()
    button(page, "Separate").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    button(page, "Separate").click()

    second = shown_job_id(page, other_than=first)
    jobs = idle_server.http.get("/v1/jobs", params={"upload_id": first}).json()["jobs"]
    assert [job["id"] for job in jobs] == [second, first]


def test_comparing_pairs_people_by_when_they_speak(page, server, separate_talk):
    first = separate_talk()
    # Turned so that the first sits where the second did.
    turned = server.http.post(f"/v1/jobs/{first['id']}/rerun", json={"rotation_deg": 120}).json()
    server.succeeded(turned["id"])
    page.goto(f"{server.url}/#/compare/{first['id']}/{turned['id']}")
    one, other = (page.get_by_role("region", name=f"Run {letter}") for letter in "AB")

    for click, expected in [
        ("Solo Talker 2", "Talker 2"),
        ("Solo Leftover", "Leftover"),
        ("Mute Talker 2", "Talker 1"),
    ]:
        button(one, click).click()
        button(page, "B shujau").click()
        assert heard(page) == heard(other) == [expected], click


def test_running_again_drops_a_reference_and_takes_a_new_guide(page, idle_server, talk):
    extras = [("reference", wav(f"{name}.wav", voice(at, 6))) for at, name in enumerate(("anna", "ben"))]
    extras.append(("rttm", guide("old.rttm", "anna")))
    first = idle_server.submit(talk, more_files=[(role, (file["name"], file["buffer"])) for role, file in extras])
    page.goto(f"{idle_server.url}/#/jobs/{first}")
    button(page, "Run again").click()
    button(page, "Remove anna.wav").click()
    page.get_by_label("Guide (RTTM)").set_input_files([guide("new.rttm", "ben")])
    button(page, "Separate").click()

    second = idle_server.job(shown_job_id(page, other_than=first))
    assert sorted(inputs_of(second)) == [("file", "talk.wav"), ("reference", "ben.wav"), ("rttm", "new.rttm")]


def test_running_again_offers_only_methods_that_can_work(page, server, finished):
    job = finished | {"talker_count": 3, "options": finished["options"] | {"talkers": None}}
    page.route(f"**/v1/jobs/{job['id']}?*", lambda route: route.fulfill(json=job))
    open_result(page, server, job)
    button(page, "Run again").click()

    expect(page.get_by_role("option", name="wang (up to 2 talkers)")).to_be_disabled()
    set_options(page, talkers="2")
    page.keyboard.press("Tab")
    expect(page.get_by_role("option", name="wang")).to_be_enabled()
