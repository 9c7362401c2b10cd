"""The manual's examples, run as they stand in it, and its links."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import soundfile

from dsp.arrays import angle_between
from dsp.metrics.stoi import stoi
from tests.scenes import SAMPLES, TRUTH, mono
from tests.support.deployments import MODELS, ROOT
from tests.support.manual import FENCED, examples
from tests.support.programs import find

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("api/**/*.md")])


def readme_command(name):
    (line,) = re.findall(rf"^unmingle {name} .*$", "".join(examples("README.md", "sh")), re.MULTILINE)
    return line


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def documents(output):
    """The JSON values that were printed one after another."""
    while output := output.lstrip():
        document, end = json.JSONDecoder().raw_decode(output)
        yield document
        output = output[end:]


def assert_true_directions(azimuths_deg, sample):
    assert len(azimuths_deg) == len(TRUTH[sample]["talkers"])
    assert angle_between(azimuths_deg, [talker["azimuth_deg"] for talker in TRUTH[sample]["talkers"]]).max() < 10


def result_in(folder):
    return json.loads((folder / "result.json").read_bytes())


def assert_result_of(sample, folder):
    talkers = result_in(folder)["talkers"]
    assert_true_directions([talker["azimuth_deg"] for talker in talkers], sample)
    tracks = [soundfile.read(folder / talker["track"])[0] for talker in talkers]
    for track, truth in zip(tracks, TRUTH[sample]["talkers"], strict=True):
        assert stoi(mono(soundfile.read(SAMPLES / truth["reference"])[0]), mono(track)) > 0.75


def assert_archive_of_three(folder):
    (path,) = folder.glob("*.zip")
    with zipfile.ZipFile(path) as archive:
        names = {Path(name).name for name in archive.namelist()}
    assert names >= {"result.json", "talker-1.wav", "talker-2.wav", "talker-3.wav"}


@pytest.fixture
def run(tmp_path):
    """Runs a program in a folder that has the samples where a clone has them, and returns what it prints."""
    (tmp_path / "api").mkdir()
    (tmp_path / "api/samples").symlink_to(SAMPLES)
    env = {name: value for name, value in os.environ.items() if not name.startswith("UNMINGLE_")} | MODELS
    env |= {"PATH": os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]]), "no_proxy": "127.0.0.1"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def shell(run):
    return lambda script: run("bash", "-e", "-o", "pipefail", "-c", script)


@pytest.fixture
def served_shell(shell, server):
    """The same, with the test server in place of the one at the default address."""

    def run_script(script):
        script = script.replace("localhost:8000", server.url.removeprefix("http://"))
        assert script.count("curl ") == script.count(f":{server.port}/"), "an example calls some other server"
        return shell(f"export UNMINGLE_SERVER={server.url}\n{script}")

    return run_script


@pytest.fixture
def curl_examples(served_shell):
    """Runs a page's curl examples in one shell, and returns the JSON they print."""
    find("curl")
    return lambda page: list(documents(served_shell("".join(code for code in examples(page, "sh") if "curl" in code))))


def test_the_readme_gets_the_talkers_and_their_tracks_with_curl(curl_examples, tmp_path):
    (job,) = curl_examples("README.md")

    assert_true_directions([talker["azimuth_deg"] for talker in job["result"]["talkers"]], "b-format")
    assert_archive_of_three(tmp_path)


def test_the_readme_separates_without_a_server(shell, tmp_path):
    shell(readme_command("separate"))

    assert_result_of("triangle", tmp_path / "result")


def test_the_readme_submits_both_samples(served_shell, tmp_path):
    served_shell(readme_command("submit"))

    for sample in TRUTH:
        assert_result_of(sample, tmp_path / "results" / sample)


def test_the_http_page_uploads_runs_again_and_names(curl_examples, server, tmp_path):
    find("jq")

    *talkers, rerun, named = curl_examples("docs/http-api.md")

    assert_true_directions([talker["azimuth_deg"] for talker in talkers], "b-format")
    assert_archive_of_three(tmp_path)
    assert [talker["name"] for talker in named["result"]["talkers"]] == ["Anna", None, None]
    rerun = server.succeeded(rerun["id"])
    assert (rerun["upload_id"], rerun["result"]["method"], rerun["talker_count"]) == (named["upload_id"], "chen", 3)


def test_the_architecture_page_calls_the_library(run):
    (code,) = examples("docs/architecture.md", "python")

    assert_true_directions(json.loads(run(sys.executable, "-P", "-c", code)), "b-format")


def test_the_client_page_calls_the_client(run, server, tmp_path):
    (code,) = examples("docs/client.md", "python")
    shutil.copy(SAMPLES / "b-format.flac", tmp_path / "meeting.flac")

    assert "100% " in run("env", f"UNMINGLE_SERVER={server.url}", sys.executable, "-P", "-c", code)
    assert_result_of("b-format", tmp_path / "meeting")


def test_the_client_page_submits_a_folder(served_shell, tmp_path):
    (tmp_path / "recordings/monday").mkdir(parents=True)
    shutil.copy(SAMPLES / "triangle.flac", tmp_path / "recordings/monday/a.flac")

    assert "monday/a <- a.flac" in served_shell("".join(examples("docs/client.md", "sh")))
    assert_result_of("triangle", tmp_path / "results/monday/a")
    assert result_in(tmp_path / "results/monday/a")["clips"]


def test_the_methods_page_runs_both_papers_methods(shell, tmp_path):
    shell(examples("docs/methods.md", "sh")[0])

    assert [result_in(tmp_path / method)["method"] for method in ("chen", "zhang")] == ["chen", "zhang"]
    assert_result_of("b-format", tmp_path / "chen")
    assert_result_of("triangle", tmp_path / "zhang")


@pytest.mark.slow
def test_the_results_page_corrects_and_mixes(shell, tmp_path):
    shell("".join(examples("docs/results.md", "sh")))

    talkers = result_in(tmp_path / "podcast")["talkers"]
    assert [(one["id"], one["name"]) for one in talkers] == [
        ("talker-1", "Anna"),
        ("talker-2", None),
        ("talker-4", None),
    ]
    assert result_in(tmp_path / "podcast")["mix"]["lufs"] == pytest.approx(-16, abs=0.5)
    assert soundfile.info(tmp_path / "podcast/mix.mp3").channels == 2


def test_the_scores_page_scores_against_references(shell, tmp_path):
    shell(examples("docs/scores.md", "sh")[0])

    scores = [talker["scores"] for talker in result_in(tmp_path / "scored")["talkers"]]
    assert [one["reference"] for one in scores] == [talker["reference"] for talker in TRUTH["b-format"]["talkers"]]
    assert all(one["sdr_gain_db"] > 10 and one["llr"] is not None for one in scores)


def test_the_scores_page_calls_the_metrics(run):
    (code,) = examples("docs/scores.md", "python")

    sdr_db, stoi = map(float, re.findall(r"-?\d+\.\d+", run(sys.executable, "-P", "-c", code)))
    assert -15 < sdr_db < 0 and 0.4 < stoi < 0.9  # One voice of three, unseparated.


@pytest.mark.slow
def test_the_operations_page_manages_keys(shell):
    (script,) = (code for code in examples("docs/operations.md", "sh") if "keys rotate" in code)

    assert "anna" in shell(script)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link)] == []
