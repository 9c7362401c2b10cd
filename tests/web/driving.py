"""What a user does on the page, and what tests read from it."""

import io
import re

import soundfile
from playwright.sync_api import expect


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def choose(page, *files):
    page.get_by_label("Drop recordings here").set_input_files(files)


def as_file(name, path):
    return {"name": name, "mimeType": "audio/wav", "buffer": path.read_bytes()}


def wav(name, samples):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, 16000, format="WAV")
    return {"name": name, "mimeType": "audio/wav", "buffer": buffer.getvalue()}


def guide(name, *talkers):
    lines = (f"SPEAKER t 1 {0.3 + 2 * at} 2 <NA> <NA> {talker} <NA> <NA>\n" for at, talker in enumerate(talkers))
    return {"name": name, "mimeType": "text/plain", "buffer": "".join(lines).encode()}


def drop(page, *paths):
    """Drags files or folders from the disk onto the page."""
    expect(page.get_by_text("Drop recordings here")).to_be_visible()
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 120, "data": data})


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def inputs_of(job):
    return [(file["role"], file["name"]) for file in job["inputs"]]


def set_options(within, **values):
    for name, value in values.items():
        field = within.locator(f"[name={name}]")
        field.select_option(label=value) if field.evaluate("field => 'options' in field") else field.fill(value)


def open_result(page, server, job):
    page.goto(f"{server.url}/#/jobs/{job['id']}")
    expect(button(page, "Play")).to_be_visible()


def wait_for_revision(page):
    """Until a new version's result has settled. The view before has a player too, and its progress has the link."""
    expect(page.get_by_role("link", name="The version before")).to_be_visible()
    expect(button(page, "Play")).to_be_visible()
    expect(page.get_by_role("heading", name="Other versions")).to_be_visible()  # It pushes the downloads down.


def open_altered(page, server, job, **result):
    """Shows a job as if its result had these fields."""
    page.route(f"**/v1/jobs/{job['id']}?*", lambda route: route.fulfill(json=job | {"result": job["result"] | result}))
    open_result(page, server, job)


def shown_job_id(page, other_than=None):
    expect(page).to_have_url(re.compile(rf"#/jobs/(?!{other_than})[0-9a-f]{{32}}$"))
    return page.evaluate("location.hash")[-32:]


def position(page):
    return float(page.get_by_role("slider", name="Position").input_value())


def seek(page, seconds):
    page.get_by_role("slider", name="Position").fill(str(seconds))


def lane(page, name):
    return page.get_by_role("group", name=name, exact=True)


def heard(page):
    return page.locator(".lane.heard").evaluate_all("lanes => lanes.map(lane => lane.ariaLabel)")


def serve_ranges(page, pattern, path_of):
    """Answers the Range requests that match `pattern` from `path_of(file name)`. Returns a live list of their sizes."""
    sizes = []

    def answer(route):
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", route.request.headers["range"]).groups())
        sizes.append(last + 1 - first)
        with path_of(route.request.url.rpartition("/")[2]).open("rb") as file:
            file.seek(first)
            route.fulfill(status=206, body=file.read(sizes[-1]))

    page.route(pattern, answer)
    return sizes
