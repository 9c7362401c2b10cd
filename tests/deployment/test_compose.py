"""The compose file: valid, closed to the outside, and its commands work as processes."""

import io
import json
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.scenes import SAMPLES
from tests.support.deployments import ROOT, Scaled, compose_config
from tests.support.faults import frozen
from tests.support.programs import Redis, eventually

SECRETS = {"POSTGRES_PASSWORD": "p" * 48, "REDIS_PASSWORD": "r" * 48, "UNMINGLE_API_KEY": "k" * 48}


def test_only_the_api_is_published_and_every_service_has_its_image_and_a_health_check(tmp_path):
    done = compose_config(tmp_path, {".env": SECRETS})
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert [(name, port["host_ip"]) for name, (port,) in published.items()] == [("api", "127.0.0.1")]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert (services["migrate"]["build"]["context"], (ROOT / "Dockerfile").is_file()) == (str(tmp_path), True)
    assert {services[name]["image"] for name in ("api", "worker", "sweeper")} == {services["migrate"]["image"]}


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


def test_its_commands_run_two_workers_that_share_no_disk(tmp_path, postgres, s3):
    with Redis() as redis, Scaled(tmp_path, postgres, redis, workers=2, s3=s3, warm_up=False) as deployment:
        with frozen(deployment, deployment.processes("child")):  # So that each worker has to take one.
            job_ids = [deployment.submit(SAMPLES / "b-format.flac", method="shujau") for _ in range(2)]
            eventually(lambda: all(deployment.job(job_id)["status"] == "running" for job_id in job_ids))
        job_ids.append(deployment.submit(SAMPLES / "triangle.flac", method="zhang"))
        rerun = deployment.http.post(f"/v1/jobs/{job_ids[0]}/rerun").json()["id"]
        jobs = [deployment.succeeded(job_id) for job_id in [*job_ids, rerun]]

        files = deployment.downloads(jobs[0])
        assert files == deployment.downloads(jobs[1]) == deployment.downloads(jobs[3])
        assert jobs[0]["talker_count"] == jobs[2]["talker_count"] == 3
        part = deployment.http.get(f"/v1/jobs/{rerun}/files/talker-1.wav", headers={"Range": "bytes=1000-1999"})
        assert part.content == files["talker-1.wav"][1000:2000]
        with zipfile.ZipFile(io.BytesIO(deployment.http.get(f"/v1/jobs/{rerun}/archive").content)) as archive:
            assert {name: archive.read(name) for name in archive.namelist()} == files

        for name in ("api", "worker", "sweeper"):
            _, program, *arguments = deployment.services[name]["healthcheck"]["test"]
            command = {"python": [sys.executable], "unmingle": deployment.program}[program]
            subprocess.run([*command, *arguments], env=deployment.env, check=True)
        assert s3.store().list("jobs").collect()
        for job in jobs:
            deployment.http.delete(f"/v1/jobs/{job['id']}").raise_for_status()
        assert s3.store().list("jobs").collect() == []
        for secret in (deployment.key, postgres.password, redis.password, s3.password, str(tmp_path)):
            assert secret not in deployment.log
