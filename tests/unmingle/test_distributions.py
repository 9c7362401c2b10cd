"""The client as client/ builds it, in an environment of its own."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from tests.support.deployments import ROOT
from tests.support.programs import find
from unmingle.cli import main

pytestmark = pytest.mark.slow


def run(*command, cwd=None, status=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("client"), find("uv")
    run(uv, "build", ROOT / "client", "--out-dir", folder)  # By way of the sdist.
    run(uv, "venv", folder / "venv", "--python", sys.executable)
    run(uv, "pip", "install", "--python", folder / "venv", *folder.glob("*.whl"))
    return folder / "venv"


@pytest.fixture
def project(tmp_path, tiny_recording):
    for name in ("api", "dsp", "jobs"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("MINE = True")
    shutil.copy(tiny_recording, tmp_path / "a.wav")
    return tmp_path


def test_it_has_one_import_name_and_nothing_compiled(environment):
    with zipfile.ZipFile(*environment.parent.glob("*.whl")) as wheel:
        assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info/" not in name} == {"unmingle"}
    assert not list(environment.rglob("*.so"))


def test_the_full_package_has_the_clients_needs_and_does_not_ask_an_index_for_it():
    full, client = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (ROOT, ROOT / "client")
    )
    needs = {Requirement(line).name for line in full["dependencies"]}
    assert needs >= {Requirement(line).name for line in client["dependencies"] + client["optional-dependencies"]["s3"]}
    assert client["name"] not in str(full)


def test_it_runs_a_job_in_a_project_with_its_own_api_and_jobs(environment, project, server):
    code = f"""
import api, jobs
from unmingle import Client
result = Client({server.url!r}).separate("a.wav", "out", method="chen", format="ambix", talkers=2)
print(api.MINE, jobs.MINE, len(result.talkers))
"""
    assert run(environment / "bin/python", "-c", code, cwd=project).stdout == "True True 2\n"


def test_its_submit_takes_the_same_flags_and_makes_the_same_job(environment, project, server, capsys):
    words = ["submit", f"{project}/a.wav", "--out", f"{project}/out", "--server", server.url, "--json", "--clips"]
    words += ["--method=Chen", "--format", "ambix", "--azimuths", "-30,45", "--no-reliability"]
    (first,) = json.loads(run(environment / "bin/unmingle", *words, cwd=project).stdout)["recordings"]
    options = server.job(first["job_id"])["options"]
    assert (options["azimuths"], options["clips"], options["reliability"]) == ([330, 45], True, False)
    assert main(words) == 0 and json.loads(capsys.readouterr().out)["counts"]["already_done"] == 1
    assert "paralel" in run(environment / "bin/unmingle", *words, "--paralel", "2", status=2).stderr


def test_it_says_what_it_lacks(environment):
    command = environment / "bin/unmingle"
    assert "full package" in " ".join(run(command, "--help").stdout.split())
    assert "boto3" in run(command, "submit", "s3://recordings/in", "--dry-run", status=2).stderr
