"""The main path behind a TLS proxy that serves the page under a path, in Chromium and in Firefox."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.programs import eventually
from tests.web.conftest import checked_page
from tests.web.driving import button, position, sign_in
from tests.web.surroundings import TlsProxy, firefox

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def proxy(keyed_server):
    with TlsProxy(keyed_server) as started:
        yield started


def test_chromium_stays_under_the_proxys_path(browser, proxy, keyed_server):
    with checked_page(browser, ignore_https_errors=True) as page:
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        page.goto(proxy.url)
        sign_in(page, keyed_server.key)
        button(page, "B-format sample").click()
        button(page, "Play").click()
        eventually(lambda: position(page) > 0.2)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download all").click()

        assert zipfile.is_zipfile(download.value.path())
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        page.goto(page.get_by_role("link", name="API").evaluate("link => link.href"))
        expect(page.get_by_text("/v1/people").first).to_be_visible()
        assert [url for url in urls if not url.startswith((proxy.url, "data:"))] == []


def test_firefox_uploads_plays_corrects_and_downloads(proxy, keyed_server, talk, tmp_path):
    with firefox(downloads=tmp_path) as browser:

        def named(name):
            return browser.find_element(
                "xpath", f"//*[self::a or self::button or self::input][.='{name}' or @aria-label='{name}']"
            )

        browser.navigate(proxy.url)
        browser.find_element("css selector", "[type=password]").send_keys(keyed_server.key)
        named("Sign in").click()
        browser.find_element("css selector", ".drop-zone input").send_keys(str(talk))
        named("Play").click()
        eventually(lambda: float(named("Position").get_property("value")) > 0.2)

        named("Correct").click()
        browser.find_elements("css selector", ".talker .wave")[1].click()
        named("A new talker").click()
        named("Apply 1 correction").click()
        named("Name of talker 3").send_keys("Anna")
        named("Download all").click()
        eventually(lambda: zipfile.is_zipfile(tmp_path / "talk.zip"))

    with zipfile.ZipFile(tmp_path / "talk.zip") as archive:
        assert "talk - Anna.wav" in archive.namelist()
