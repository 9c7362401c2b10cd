"""A real Chromium, and results for it to show."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.scenes import conversation
from tests.support.programs import find

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--mute-audio",
    "--no-first-run",
]
PATIENCE_MS = 300_000  # Only there to end a test that has failed.


# For a module at a time: Playwright keeps an event loop running, and other tests start their own.
@pytest.fixture(scope="module")
def browser():
    program = find("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def checked_page(browser, **settings):
    """A page that fails its test on an uncaught error or a breach of the content security policy."""
    faults = []
    with browser.new_context(locale="en-GB", **settings) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
        page.unroute_all(behavior="ignoreErrors")
    assert not faults


@pytest.fixture
def page(browser):
    with checked_page(browser) as opened:
        yield opened


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    """Six seconds of two talkers, at 40 and 160 degrees."""
    path = tmp_path_factory.mktemp("talk") / "talk.wav"
    conversation("b-format", (40, 160), seconds=6.0).write(path)
    return path


@pytest.fixture(scope="session")
def separate_talk(server, talk):
    """Makes a finished job, with a method that needs no compiling."""

    def separate(name="talk.wav", **options):
        options = {"method": "shujau", "format": "ambix", "talkers": 2} | options
        return server.succeeded(server.submit((name, talk.read_bytes()), **options))

    return separate


@pytest.fixture(scope="session")
def finished(separate_talk):
    """A job that tests share, and so must not change."""
    return separate_talk()
