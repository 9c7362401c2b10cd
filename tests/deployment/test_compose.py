"""The Compose file as Compose reads it, which needs no engine."""

import json
import shutil
import subprocess
import tomllib

import pytest

from tests.support.deployments import ROOT
from tests.support.programs import find

SECRETS = {"POSTGRES_PASSWORD": "p" * 48, "REDIS_PASSWORD": "r" * 48, "UNMINGLE_API_KEY": "k" * 48}


def compose_config(folder, env_files):
    for name in ("docker-compose.yml", "compose.env"):
        shutil.copy(ROOT / name, folder)
    for name, variables in env_files.items():
        (folder / name).write_text("".join(f"{variable}={value}\n" for variable, value in variables.items()))
    command = [find("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


def test_only_the_api_is_published_and_every_service_has_its_image_and_a_health_check(tmp_path):
    done = compose_config(tmp_path, {".env": SECRETS})
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert [(name, port["host_ip"]) for name, (port,) in published.items()] == [("api", "127.0.0.1")]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert (services["migrate"]["build"]["context"], (ROOT / "Dockerfile").is_file()) == (str(tmp_path), True)
    assert {services[name]["image"] for name in ("migrate", "api", "worker", "sweeper")} == {"unmingle:local"}


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_is_built_in(tmp_path, missing):
    done = compose_config(tmp_path, {".env": {name: value for name, value in SECRETS.items() if name != missing}})
    assert done.returncode != 0 and missing in done.stderr


@pytest.mark.parametrize("file", [".env", "unmingle.env"])
def test_the_operators_settings_reach_every_part_and_the_key_reaches_only_migration(tmp_path, file):
    chosen = {
        "UNMINGLE_DATABASE_URL": "postgresql://database.invalid/mine",
        "UNMINGLE_BROKER_URL": "rediss://broker.invalid/0",
        "UNMINGLE_STORAGE_URL": "s3://mine/prefix",
        "AWS_ACCESS_KEY_ID": "mine",
    }
    files = {".env": SECRETS}
    files[file] = files.get(file, {}) | chosen
    services = json.loads(compose_config(tmp_path, files).stdout)["services"]
    for name in ("migrate", "api", "worker", "sweeper"):
        assert chosen.items() <= services[name]["environment"].items()
        assert (SECRETS["UNMINGLE_API_KEY"] in services[name]["environment"].values()) == (name == "migrate")


def test_git_ignores_secrets_data_and_backups():
    private = [".env", "unmingle.env", "unmingle-data/unmingle.db", "backup/unmingle.db", "backup-monday.tar"]
    assert subprocess.check_output(["git", "check-ignore", *private], cwd=ROOT, text=True).split() == private


def test_the_image_is_given_every_package():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert {f"!{name}" for name in wheel["packages"]} <= set((ROOT / ".dockerignore").read_text().splitlines())
