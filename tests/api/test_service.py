"""The schema, the headers, readiness and metrics."""

import json
import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from dsp.catalog import METHODS
from dsp.devices import DEVICES
from dsp.options import Options
from tests.support.programs import eventually


def test_the_schema_has_every_option_and_the_methods_are_listed(idle_server):
    upload = idle_server.http.get("/openapi.json").json()["components"]["schemas"]["Upload"]["properties"]
    inputs = ["file", "reference", "rttm", "url", "reference_url", "rttm_url"]
    assert set(upload) == {*Options.model_fields, *inputs, "batch", "metadata", "webhook_url"}
    methods = idle_server.http.get("/v1/methods").json()["methods"]
    assert upload["method"]["enum"] == [method["name"] for method in methods] == list(METHODS)


def test_devices_are_listed_and_options_are_checked_without_a_job(idle_server):
    assert [device["name"] for device in idle_server.http.get("/v1/devices").json()["devices"]] == list(DEVICES)
    checked = idle_server.http.post("/v1/options", json={"method": "Spatial", "azimuths": "30,-30"})
    assert checked.json() == {"azimuths": [30, 330]}
    assert idle_server.http.post("/v1/options", json={"batch": "monday"}).json()["code"] == "invalid_option"


@pytest.mark.parametrize("path", ["/", "/v1/jobs", "/samples/truth.json", "/nowhere"])
def test_answers_carry_a_strict_content_policy(idle_server, path):
    headers = idle_server.http.get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


def test_the_docs_page_needs_no_other_site(idle_server):
    page = idle_server.http.get("/docs").raise_for_status().text
    addresses = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", page)
    assert len(addresses) == 4 and "://" not in page
    for address in addresses:  # Relative, for a proxy that serves us under a path.
        assert idle_server.http.get(f"/{address}").is_success and not address.startswith("/")


def test_without_a_worker_the_service_is_alive_but_not_ready(idle_server):
    assert idle_server.http.get("/healthz").status_code == 200
    answer = idle_server.http.get("/readyz")
    assert answer.status_code == 503 and "worker" in answer.json()["detail"]


def test_metrics_count_jobs_even_deleted_ones(keyed_server, idle_server, tiny_recording):
    def read(server, name, **labels):
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(sample.value for sample in samples if (sample.name, sample.labels) == (f"unmingle_{name}", labels))

    queued = read(idle_server, "jobs_queued", lane="short")
    idle_server.submit(tiny_recording)
    assert read(idle_server, "jobs_queued", lane="short") == queued + 1
    assert read(idle_server, "oldest_queued_seconds", lane="short") > 0

    separated = read(keyed_server, "audio_seconds_total", method="gunel")
    job = keyed_server.succeeded(keyed_server.submit(tiny_recording, method="gunel"))
    keyed_server.http.delete(f"/v1/jobs/{job['id']}")
    assert read(keyed_server, "audio_seconds_total", method="gunel") == separated + 2
    assert read(keyed_server, "work_seconds_total", method="gunel") > 0
    assert read(keyed_server, "wait_seconds_count") >= read(keyed_server, "jobs_ended_total", status="succeeded") >= 1

    def logged():
        lines = [json.loads(line) for line in keyed_server.log.splitlines() if job["id"] in line]
        return {line["message"] for line in lines if line.get("job_id")}

    eventually(lambda: logged() >= {"job queued", "job started", "job succeeded"})  # Each follows its commit.


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads /proc")
def test_the_api_loads_neither_numba_nor_scipy(server, tiny_recording):
    job = server.succeeded(server.submit(tiny_recording, method="shujau"))
    server.http.patch(f"/v1/jobs/{job['id']}", json={"talkers": {"talker-1": "Anna"}}).raise_for_status()
    loaded = Path(f"/proc/{server.processes('api')[0].pid}/maps").read_text()
    assert "sndfile" in loaded and "/numba/" not in loaded and "/scipy/" not in loaded
