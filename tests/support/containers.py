"""The service in Docker, built and started from a fresh copy of the project by the manual's own commands.

Each has names and a port of its own, so a test touches no container, volume or image but those that it made.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess

import httpx
import pytest

from tests.support import manual
from tests.support.deployments import ROOT
from tests.support.programs import eventually
from tests.support.service import Service

OPERATIONS = "docs/operations.md"


def docker(*arguments, check=True):
    done = subprocess.run(["docker", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def inspect(container):
    return json.loads(docker("inspect", container))[0]


def log_of(container):
    return subprocess.check_output(["docker", "logs", container], stderr=subprocess.STDOUT, text=True)


def require_engine():
    """Also in CI, which does not install one."""
    if not shutil.which("docker") or not docker("version", "--format", "{{.Server.Version}}", check=False):
        pytest.skip("there is no Docker engine, so nothing was run in containers")


class InDocker(Service):
    def __init__(self, folder):
        require_engine()
        super().__init__(folder)
        self.name = f"unmingle-test-{secrets.token_hex(4)}"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("UNMINGLE_", "COMPOSE_"))}
        self.check_out()

    def check_out(self):
        """What a clone would hold if the work tree were committed."""
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
            if (ROOT / name).is_file():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, self.folder / name)

    def shell(self, script):
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, cwd=self.folder, env=self.env, **streams)
        assert done.returncode == 0, f"{script}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
        return done.stdout.strip()

    def wait_until_ready(self):
        eventually(lambda: self.http.get("/readyz", timeout=30).is_success, 600, ignoring=[httpx.TransportError])

    def close(self):
        self.http.close()
        docker("rmi", "--no-prune", self.image, check=False)  # Its layers spare the next test the build.


class Single(InDocker):
    """The README's `docker run`, with any further `flags`."""

    def __init__(self, folder, flags=""):
        super().__init__(folder)
        self.image, self._flags = self.name, flags

    @property
    def log(self):
        return log_of(self.name)

    def start(self):
        self._readme("docker build")
        self.use_key(self._readme("keys create"))
        self._readme("docker run -d")
        self.wait_until_ready()

    def close(self):
        docker("rm", "--force", self.name, check=False)
        docker("volume", "rm", self.name, check=False)
        super().close()

    def _readme(self, words):
        command = manual.command("README.md", words).replace("unmingle", self.name).replace(":8000:", f":{self.port}:")
        return self.shell(command.replace("run -d", f"run -d {self._flags}"))


class Stack(InDocker):
    """docker-compose.yml as it stands. `variables` are those that the manual has users put in .env."""

    def __init__(self, folder, **variables):
        super().__init__(folder)
        self.image = f"{self.name}:local"
        self.env |= {"COMPOSE_PROJECT_NAME": self.name, "UNMINGLE_LISTEN": f"127.0.0.1:{self.port}"} | variables

    @property
    def log(self):
        return self.compose("logs", "--no-color", "api", "sweeper", "worker")

    def start(self):
        self.by_the_manual("up --build")
        self.use_key(re.search("UNMINGLE_API_KEY=(.*)", (self.folder / ".env").read_text())[1])
        self.wait_until_ready()

    def close(self):
        if (self.folder / ".env").exists():
            self.compose("down", "--volumes", "--remove-orphans", "--timeout=0")
        super().close()

    def by_the_manual(self, words):
        return self.shell(manual.command(OPERATIONS, words))

    def compose(self, *arguments):
        return self.shell(shlex.join(["docker", "compose", *map(str, arguments)]))

    def containers(self, service):
        return self.compose("ps", "--all", "--quiet", service).split()

    def keep_look_ups_inside(self):
        """From the next `up`. The engine would ask the machine's name server for a host that a test has taken away."""
        services = {name: {"dns": ["127.0.0.1"]} for name in ("migrate", "api", "worker", "sweeper")}
        (self.folder / "docker-compose.override.yml").write_text(json.dumps({"services": services}))

    def use_voice_model(self, file):
        self.compose("cp", file, "api:/data/voice.onnx")
        (self.folder / "unmingle.env").write_text("UNMINGLE_VOICE_MODEL=/data/voice.onnx\n")
        self.start()

    def wait_for_workers(self):
        """Until each has said that it is ready, since its container last started."""
        for worker in self.containers("worker"):
            eventually(lambda worker=worker: "worker ready" in log_of(worker).rpartition("preparing the")[2], 600)

    def under_way(self, job_id):
        """The container that works on the job, once it has got some way."""
        eventually(lambda: self.job(job_id)["progress"] > 0.05)
        attempt = self.job(job_id)["attempt"]
        (worker,) = (one for one in self.containers("worker") if attempt in attempts_in(log_of(one), job_id))
        return worker


def attempts_in(log, job_id, message="job started"):
    lines = (json.loads(line[line.index("{") :]) for line in log.splitlines() if job_id in line and message in line)
    return [line["attempt"] for line in lines]
