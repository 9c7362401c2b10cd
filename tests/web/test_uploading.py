import re
import struct

import numpy as np
import pytest
import soundfile
import soxr
from playwright.sync_api import expect

from dsp.options import Options
from tests.scenes import SAMPLES, TRUTH, voice
from tests.support.programs import eventually
from tests.web.driving import as_file, button, choose, drop, guide, inputs_of, position, set_options, shown_job_id, wav


def names_of(job):
    return [file["name"] for file in job["inputs"]]


@pytest.mark.parametrize(("sample", "label"), [("b-format", "B-format sample"), ("triangle", "Triangle sample")])
def test_one_click_on_a_sample_leads_to_a_scored_result_that_plays(page, server, sample, label):
    page.goto(server.url)
    button(page, label).click()
    button(page, "Play").click()

    eventually(lambda: position(page) > 0.5)
    truth = TRUTH[sample]["talkers"]
    shown = [float(text.rstrip("°")) for text in page.locator("td[data-score=azimuth_deg]").all_inner_texts()]
    assert sorted(shown) == pytest.approx(sorted(talker["azimuth_deg"] for talker in truth), abs=10)
    assert sorted(page.locator("td[data-score=reference]").all_inner_texts()) == [one["reference"] for one in truth]


def test_one_file_needs_no_choices(page, server, talk):
    page.goto(server.url)
    choose(page, talk)

    job = server.succeeded(shown_job_id(page))
    assert job["options"] == Options(sample_rate="source").model_dump(mode="json")
    expect(page.locator(".lane.talker")).to_have_count(job["talker_count"])


def test_a_recorders_file_keeps_its_rate_and_plays(page, server, talk, tmp_path):
    soundfile.write(path := tmp_path / "full.wav", soxr.resample(soundfile.read(talk)[0], 16000, 44100), 44100)
    stamp = b"bext" + struct.pack("<I338xQ256x", 602, 44100)
    sound = path.read_bytes()
    path.write_bytes(b"RIFF" + struct.pack("<I", len(sound) - 8 + len(stamp)) + b"WAVE" + stamp + sound[12:])
    page.goto(server.url)
    choose(page, path)
    button(page, "Play").click()

    eventually(lambda: position(page) > 0.2)
    job = server.job(shown_job_id(page))
    assert job["result"]["output"]["sample_rate"] == 44100
    assert b"bext" in server.downloads(job)["talker-1.wav"][:100]


def test_a_dropped_file_is_uploaded(page, idle_server):
    page.goto(idle_server.url)
    drop(page, SAMPLES / "triangle.flac")

    (file,) = idle_server.job(shown_job_id(page))["inputs"]
    assert (file["name"], file["size"]) == ("triangle.flac", (SAMPLES / "triangle.flac").stat().st_size)


def test_an_upload_shows_how_much_is_sent_and_can_be_stopped(page, idle_server, tmp_path):
    soundfile.write(tmp_path / "stopped.wav", np.zeros((1_000_000, 4), np.int16), 16000)
    page.goto(idle_server.url)
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slow)
    choose(page, tmp_path / "stopped.wav")

    bar = page.get_by_role("progressbar", name="Upload of stopped.wav")
    eventually(lambda: 0 < bar.evaluate("bar => bar.value") < 1)
    expect(page.get_by_role("list", name="Uploads")).to_contain_text("of 8 MB")
    with page.expect_event("requestfailed", lambda request: request.method == "POST"):
        button(page, "Remove the upload of stopped.wav").click()
    expect(bar).to_have_count(0)


def test_a_refused_file_says_why_and_holds_up_no_other(page, idle_server, talk):
    page.goto(idle_server.url)
    choose(page, wav("a stereo.wav", np.zeros((16000, 2))), as_file("after the stereo.wav", talk))
    button(page, "Separate").click()

    expect(page.get_by_role("alert")).to_contain_text("too few channels")
    expect(page.get_by_role("alert")).to_contain_text("'a stereo.wav' has 2 channels")
    expect(page.get_by_role("link", name="after the stereo.wav")).to_be_visible()


def test_a_file_over_the_limit_is_refused_without_being_sent(page, idle_server, talk):
    account = idle_server.http.get("/v1/account").json() | {"max_bytes": 100_000}
    page.route("**/v1/account", lambda route: route.fulfill(json=account))
    methods = []
    page.on("request", lambda request: methods.append(request.method))
    page.goto(idle_server.url)
    choose(page, talk)

    expect(page.get_by_role("alert")).to_contain_text("the limit is 100 kB")
    assert "POST" not in methods


def test_an_upload_that_lost_its_connection_can_be_tried_again(page, idle_server, talk):
    page.route("**/v1/jobs", lambda route: route.abort(), times=1)
    page.goto(idle_server.url)
    choose(page, talk)

    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    button(page, "Try again").click()
    assert names_of(idle_server.job(shown_job_id(page))) == ["talk.wav"]


def test_trying_again_after_a_lost_answer_makes_no_second_job(page, idle_server, talk):
    page.goto(idle_server.url)
    # In the page, since Playwright cannot pass on a request that holds a file.
    page.evaluate("""() => {
        const { send } = XMLHttpRequest.prototype;
        XMLHttpRequest.prototype.send = function (body) {
            XMLHttpRequest.prototype.send = send;
            this.onload = this.onerror;
            this.send(body);
        };
    }""")
    choose(page, as_file("unanswered.wav", talk))
    button(page, "Try again").click()

    shown, jobs = shown_job_id(page), idle_server.http.get("/v1/jobs").json()["jobs"]
    assert [job["id"] for job in jobs if names_of(job) == ["unanswered.wav"]] == [shown]


def test_a_mistyped_option_is_corrected_once_for_all_its_files(page, idle_server, talk):
    page.goto(idle_server.url)
    page.get_by_text("More options").click()
    set_options(page, azimuths="4o, 160", format="FuMa", batch="mistyped", metadata='{"room": "B2"}')
    choose(page, as_file("a.wav", talk), as_file("b.wav", talk))
    button(page, "Separate").click()

    expect(button(page, "Change files or options")).to_have_count(2)
    button(page, "Change files or options").first.click()
    set_options(page.get_by_role("dialog"), azimuths="40, 160")
    button(page.get_by_role("dialog"), "Separate").click()

    eventually(lambda: idle_server.http.get("/v1/batches/mistyped").json().get("total") == 2)
    for job in idle_server.http.get("/v1/jobs", params={"batch": "mistyped"}).json()["jobs"]:
        assert job["options"] == Options(format="fuma", azimuths=[40, 160], sample_rate="source").model_dump(
            mode="json"
        )
        assert job["metadata"] == {"room": "B2"}


def test_parts_become_one_job_in_the_order_shown(page, idle_server, talk):
    page.goto(idle_server.url)
    choose(page, *(as_file(name, talk) for name in ("part 10.wav", "part 2.wav", "start.wav", "part 1.wav")))
    button(page, "Remove part 1.wav").click()
    page.get_by_role("radio", name="One recording").check()
    for _ in range(2):
        button(page, "Move start.wav up").click()
    button(page, "Separate").click()

    assert names_of(idle_server.job(shown_job_id(page))) == ["start.wav", "part 2.wav", "part 10.wav"]


def test_the_form_offers_every_field_of_the_schema(page, idle_server):
    fields = idle_server.http.get("/openapi.json").json()["components"]["schemas"]["Upload"]["properties"]
    features = idle_server.http.get("/v1/features").json()
    unavailable = [] if features["transcribe"]["available"] else ["transcribe", "language"]
    page.goto(idle_server.url)
    page.get_by_text("More options").click()

    expect(page.get_by_label("Method", exact=True)).to_be_visible()
    offered = page.locator(".options [name]").evaluate_all("fields => fields.map(field => field.name)")
    assert sorted(offered) == sorted(set(fields) - {"file", "url", "reference_url", "rttm_url", *unavailable})


def test_options_references_and_a_guide_reach_the_job(page, idle_server, talk):
    page.goto(idle_server.url)
    page.get_by_text("More options").click()
    set_options(page, method="chen", iterations="3")
    set_options(page, method="spatial", format="FuMa", azimuths="40", clips="Yes", metadata='{"room": "B2"}')
    page.get_by_label("Reference voices").set_input_files([wav("anna.wav", voice(0, 6))])
    page.get_by_label("Guide (RTTM)").set_input_files([guide("who.rttm", "anna")])
    choose(page, talk)
    button(page, "Separate").click()

    job = idle_server.job(shown_job_id(page))
    assert job["options"] == Options(format="fuma", azimuths=[40], clips=True, sample_rate="source").model_dump(
        mode="json"
    )
    assert job["metadata"] == {"room": "B2"}
    roles = {file["role"]: file["name"] for file in job["inputs"]}
    assert roles == {"file": "talk.wav", "reference": "anna.wav", "rttm": "who.rttm"}


def test_it_asks_for_the_format_when_the_sound_does_not_tell(page, server):
    unrelated = wav("unrelated.wav", np.transpose([voice(talker, 3) for talker in range(4)]) / 2)
    page.goto(server.url)
    choose(page, unrelated)
    first = shown_job_id(page)

    page.get_by_role("radio", name="Triangle").check()
    expect(page.get_by_role("textbox", name="Channels")).to_be_visible()  # It comes late, and moves the button.
    button(page, "Separate").click()
    expect(page.get_by_role("alert")).to_contain_text("takes 3 channels")
    page.get_by_role("radio", name="FuMa").check()
    button(page, "Separate").click()
    second = server.ended(shown_job_id(page, other_than=first))
    assert (second["options"]["format"], second["upload_id"]) == ("fuma", first)

    page.goto(server.url)
    asked = page.get_by_role("listitem").filter(has=page.locator(f"[href$='{first}']"))
    expect(asked).to_contain_text("Format unclear")
    asked.get_by_role("link").click()
    expect(page.get_by_role("heading", name="Answered")).to_be_visible()


def test_it_asks_for_the_channels_when_there_are_too_many(page, idle_server):
    page.goto(idle_server.url)
    choose(page, wav("five.wav", np.zeros((16000, 5))))

    page.get_by_role("radio", name="Some of the channels").check()
    page.get_by_role("textbox", name="Channels").fill("2, 3, 4, 5")
    button(page, "Separate").click()
    assert idle_server.job(shown_job_id(page))["options"]["channels"] == [2, 3, 4, 5]


def test_an_answer_outlasts_a_refusal_and_a_lost_connection(page, idle_server):
    page.goto(idle_server.url)
    choose(page, wav("five.wav", np.zeros((16000, 5))))
    page.get_by_role("radio", name="FuMa").check()
    page.get_by_role("textbox", name="Channels").fill("3, 4, 5, 6")
    button(page, "Separate").click()
    expect(page.get_by_role("alert")).to_contain_text("names channel 6")

    page.route("**/v1/jobs", lambda route: route.abort(), times=1)
    page.get_by_role("textbox", name="Channels").fill("2, 3, 4, 5")
    button(page, "Separate").click()
    button(page, "Try again").click()
    options = idle_server.job(shown_job_id(page))["options"]
    assert (options["format"], options["channels"]) == ("fuma", [2, 3, 4, 5])


def test_a_known_device_answers_the_question(page, idle_server):
    page.goto(idle_server.url)
    choose(page, wav("eight.wav", np.zeros((16000, 8))))
    page.get_by_role("radio", name="A known device").check()
    page.get_by_role("combobox", name="Device").select_option("uma-8")
    button(page, "Separate").click()

    assert idle_server.job(shown_job_id(page))["options"]["device"] == "uma-8"


@pytest.mark.parametrize(
    ("label", "bad", "options"),
    [
        ("Guide (RTTM)", {"name": "bad.rttm", "mimeType": "text/plain", "buffer": b"SPEAKER nonsense"}, {}),
        ("Guide (RTTM)", guide("two.rttm", "anna", "ben"), {"talkers": "1"}),
        ("Reference voices", {"name": "bad.wav", "mimeType": "audio/wav", "buffer": b"no sound in here"}, {}),
    ],
    ids=["guide", "count", "reference"],
)
def test_a_refusal_keeps_the_files_and_lets_the_bad_one_go(page, idle_server, talk, label, bad, options):
    page.goto(idle_server.url)
    page.get_by_text("More options").click()
    set_options(page, **options)
    page.get_by_label("Reference voices").set_input_files([wav("anna.wav", voice(0, 6))])
    page.get_by_label(label).set_input_files([bad])
    choose(page, talk)
    button(page, "Separate").click()

    button(page, "Change files or options").click()
    button(page, f"Remove {bad['name']}").click()
    button(page.get_by_role("dialog"), "Separate").click()
    assert sorted(inputs_of(idle_server.job(shown_job_id(page)))) == [("file", "talk.wav"), ("reference", "anna.wav")]


def test_a_file_that_moved_is_called_that_and_can_be_chosen_again(page, idle_server, talk, tmp_path):
    (tmp_path / "here.wav").write_bytes(talk.read_bytes())
    page.goto(idle_server.url)
    page.get_by_text("More options").click()
    choose(page, tmp_path / "here.wav")
    expect(button(page, "Remove here.wav")).to_be_visible()
    moved = (tmp_path / "here.wav").rename(tmp_path / "there.wav")
    button(page, "Separate").click()

    expect(page.get_by_role("alert")).to_contain_text("A file has moved")
    button(page, "Change files or options").click()
    page.get_by_label("Recording", exact=True).set_input_files(moved)
    button(page.get_by_role("dialog"), "Separate").click()
    assert names_of(idle_server.job(shown_job_id(page))) == ["there.wav"]


def test_options_outlast_a_look_elsewhere_but_not_their_drop(page, idle_server, talk):
    page.goto(idle_server.url)
    page.get_by_text("More options").click()
    set_options(page, talkers="2")
    choose(page, as_file("kept.wav", talk))
    page.get_by_role("link", name="People").click()
    expect(page.get_by_role("heading", name="People")).to_be_visible()
    page.go_back()
    button(page, "Separate").click()
    first = idle_server.job(shown_job_id(page))
    assert (names_of(first), first["options"]["talkers"]) == (["kept.wav"], 2)

    page.go_back()
    choose(page, talk)
    assert idle_server.job(shown_job_id(page, other_than=first["id"]))["options"]["talkers"] is None


def test_a_bad_value_is_refused_in_plain_words(page, idle_server, talk):
    page.goto(idle_server.url)
    page.get_by_text("More options").click()
    set_options(page, channels="one, 2, 3", sample_rate="high", batch="a\tb")
    choose(page, talk)
    button(page, "Separate").click()

    expect(page.get_by_role("alert")).to_contain_text("hannels")
    expect(page.get_by_role("alert")).not_to_contain_text(re.compile("parse|pattern|string|should", re.IGNORECASE))
