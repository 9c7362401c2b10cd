import io
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from playwright.sync_api import expect

from dsp.export.writers import open_writer
from tests.support.programs import eventually
from tests.web.driving import button, open_result, position, seek, serve_ranges

RATE = 16000

READ = """async ({name, size, rate, samples, start, playedAt}) => {
    const {Track} = await import("/web/js/audio/track.js");
    const {signal} = new AbortController();
    const file = {name, size, url: `/made/${name}`};
    window.track ??= new Track(file, {sample_rate: rate, samples}, [1], samples / rate, signal);
    const {buffer, offset} = await track.read(start, start + 2, new OfflineAudioContext(1, 1, playedAt), signal);
    const first = Math.round(offset * playedAt);
    return buffer.getChannelData(0).slice(first, first + 2 * playedAt).join();
}"""


def read_in_browser(page, path, start, *, rate, samples, played_at=None):
    asked = {"name": path.name, "size": path.stat().st_size, "rate": rate, "samples": samples, "start": start}
    return np.array(page.evaluate(READ, asked | {"playedAt": played_at or rate}).split(","), float)


def write_sparse(path, pieces, *, rate, seconds, bits=24):
    """Silence, but for `pieces`: samples by the second they start at."""
    with closing(open_writer(path, rate=rate, length=round(seconds * rate), bits=bits)) as writer:
        written = 0
        for start, samples in pieces.items():
            writer.skip(start * rate - written)
            writer.write(samples.astype(np.float32))
            written = start * rate + len(samples)
        writer.skip(round(seconds * rate) - written)


def noise(count, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, count)


def open_with_tap(page, server, job):
    page.add_init_script(path=Path(__file__).with_name("tap.js"))
    open_result(page, server, job)


def play_until_scheduled(page, seconds):
    """`seconds` are on the tap's clock."""
    button(page, "Play").click()
    eventually(lambda: page.evaluate("tap.scheduledUntil") > seconds)


@pytest.mark.parametrize("output_format", ["wav", "flac"])
def test_switching_mid_sentence_keeps_every_sample_in_place(page, server, separate_talk, output_format):
    job = separate_talk(output_format=output_format)
    files = server.downloads(job)
    mixture, track = (
        soundfile.read(io.BytesIO(files[name]))[0] for name in ("mixture.wav", f"talker-2.{output_format}")
    )
    open_with_tap(page, server, job)
    seek(page, 1.75)
    play_until_scheduled(page, 4.25)

    switched = page.evaluate("tap.runUntil(1.5)")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.keyboard.press("2")

    played = np.array(page.evaluate("tap.runOut()").split(","), float)
    lead = np.flatnonzero(played)[0] - np.flatnonzero(mixture[round(1.75 * RATE) :])[0]
    mixture, track = (np.pad(one[round(1.75 * RATE) :], (lead, len(played))) for one in (mixture, track))
    before, after = slice(0, switched), slice(switched + RATE // 20, len(played))
    boost = played[before].std() / mixture[before].std()
    assert track[after].std() > 0.1 * mixture[after].std() > 0
    assert played[before] == pytest.approx(boost * mixture[before], abs=1e-3)
    assert played[after] == pytest.approx(boost * track[after], abs=1e-3)
    assert not requests


def test_it_stops_at_the_end_and_then_starts_over(page, server, finished):
    open_with_tap(page, server, finished)
    seek(page, 5.75)
    play_until_scheduled(page, 0.25)
    page.evaluate("tap.runUntil(1)")
    eventually(lambda: position(page) == 6)

    play_until_scheduled(page, 2)
    page.evaluate("tap.runUntil(2)")
    eventually(lambda: position(page) == pytest.approx(1, abs=0.1))


def test_it_waits_for_a_lost_connection_and_then_plays(page, server, finished):
    page.route("**/files/*.wav", lambda route: route.abort())
    open_result(page, server, finished)
    button(page, "Play").click()

    expect(button(page, "Pause")).to_have_attribute("aria-busy", "true")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert position(page) == 0
    page.unroute("**/files/*.wav")
    eventually(lambda: position(page) > 0.2)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_hour_of_eight_talkers_fetches_only_what_is_played(page, server, finished, tmp_path):
    hour, result = tmp_path / "hour.wav", finished["result"]
    write_sparse(hour, {3000: noise(20 * RATE)}, rate=RATE, seconds=3600)
    talkers = [result["talkers"][0] | {"id": f"talker-{n}", "track": f"talker-{n}.wav"} for n in range(1, 9)]
    lanes = ["mixture", "residual", *(talker["id"] for talker in talkers)]
    files = [
        {"name": name, "size": hour.stat().st_size, "url": f"/made/{name}"}
        for name in ("peaks.json", *(f"{lane}.wav" for lane in lanes))
    ]
    output = result["output"] | {"samples": 3600 * RATE}
    job = finished | {"files": files, "result": result | {"talkers": talkers, "output": output}}
    peaks = {"seconds_per_peak": 0.9, "peaks": {lane: [0.5] * 4000 for lane in lanes} | {"talker-8": [0] * 4000}}
    page.route(f"**/v1/jobs/{job['id']}?*", lambda route: route.fulfill(json=job))
    page.route("**/made/peaks.json", lambda route: route.fulfill(json=peaks))
    asked = set()
    sizes = serve_ranges(page, "**/made/*.wav", lambda name: asked.add(name) or hour)

    open_result(page, server, job)
    seek(page, 3000)
    button(page, "Play").click()
    eventually(lambda: position(page) > 3000.2)
    button(page, "Pause").click()

    assert asked == {f"{lane}.wav" for lane in lanes} - {"talker-8.wav"}
    assert sum(sizes) / len(asked) / (3 * RATE) < position(page) - 3000 + 20
    expect(page.locator(".place .now")).to_contain_text("0:50:")


@pytest.mark.parametrize(
    ("name", "bits", "rate"),
    [("16.wav", 16, 16000), ("24.wav", 24, 11025), ("32.wav", 32, 8000), ("a.flac", 24, 16000), ("b.flac", 24, 11025)],
)
def test_any_stretch_of_a_file_is_read_exactly_with_few_bytes(page, server, tmp_path, name, bits, rate):
    path, seconds = tmp_path / name, 601
    pieces = {0: noise(100 * rate), 400: noise(150 * rate, 1), 598: noise(3 * rate, 2)}
    write_sparse(path, pieces, rate=rate, seconds=seconds, bits=bits)
    sizes = serve_ranges(page, "**/made/*", lambda _: path)
    page.goto(server.url)

    for start in (500, 502, 0, 600, 398, 250, 98, 548, 402):
        sizes.clear()
        read = read_in_browser(page, path, start, rate=rate, samples=seconds * rate)
        expected = soundfile.read(path, start=start * rate, stop=(start + 2) * rate)[0]
        np.testing.assert_allclose(read, expected, atol=1e-4, err_msg=f"at {start} s")
        assert sum(sizes) < 600_000


def test_a_track_past_four_gigabytes_is_read_at_its_end(page, server, tmp_path):
    path, rate, seconds = tmp_path / "day.wav", 48000, 9 * 3600
    samples = noise(2 * rate)
    write_sparse(path, {seconds - 2: samples}, rate=rate, seconds=seconds)
    serve_ranges(page, "**/made/*", lambda _: path)
    page.goto(server.url)

    assert soundfile.info(path).format == "RF64"
    read = read_in_browser(page, path, seconds - 2, rate=rate, samples=seconds * rate)
    path.unlink()
    np.testing.assert_allclose(read, samples, atol=1e-4)


@pytest.mark.parametrize("name", ["slow.wav", "slow.flac"])
def test_a_track_at_a_lower_rate_joins_without_a_click(page, server, tmp_path, name):
    path, tone = tmp_path / name, 0.5 * np.cos(2 * np.pi * 440 * np.arange(8 * 8000) / 8000)
    write_sparse(path, {0: tone}, rate=8000, seconds=8)
    serve_ranges(page, "**/made/*", lambda _: path)
    page.goto(server.url)

    read = [read_in_browser(page, path, start, rate=8000, samples=len(tone), played_at=RATE) for start in (2, 4)]
    np.testing.assert_allclose(np.concatenate(read), soxr.resample(tone, 8000, RATE)[2 * RATE : 6 * RATE], atol=0.01)
