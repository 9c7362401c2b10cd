"""The service as real processes, in both deployments."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from jobs.backend import Backend
from jobs.settings import Settings
from tests.support.programs import S3, Postgres, Redis, eventually
from tests.support.service import Service

ROOT = Path(__file__).parents[2]
UNMINGLE = (sys.executable, "-P", "-m", "unmingle")
# Whatever models the machine has, a test runs without the voice model unless it asks for one.
MODELS = {"UNMINGLE_VOICE_MODEL": "off", "UNMINGLE_WHISPER_MODEL": "openai/whisper-base"}


class Deployment(Service):
    """Processes of this machine."""

    def __init__(self, folder, *, program=UNMINGLE, threads=1, **settings):
        """`settings` are in lower case without the prefix, such as lease_seconds=2."""
        super().__init__(folder)
        self.program = program
        self.files = folder / "data" / "files"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("UNMINGLE_", "AWS_"))}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # Without bytecode, each of many starts takes twice as long.
        self.env |= MODELS | {"UNMINGLE_DATA_DIR": str(folder / "data"), "OMP_NUM_THREADS": str(threads)}
        self.env |= {f"UNMINGLE_{name.upper()}": str(value) for name, value in settings.items()}
        self._started = []

    def close(self):
        self.http.close()
        if "backend" in vars(self):
            self.backend.engine.dispose()
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait()

    def run(self, *arguments, check=True, env=None, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE):
        """An `unmingle` command with this deployment's settings."""
        command, env = [*self.program, *arguments], self.env | (env or {})
        streams = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
        done = subprocess.run(command, env=env, cwd=self.folder, text=True, timeout=300, **streams)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def spawn(self, *arguments, env=None):
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [*self.program, *arguments],
                env=self.env | (env or {}),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._started.append(process)
        return process

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @cached_property
    def backend(self):
        """Its database, storage and queue, for looking behind the API. With S3, use the `s3` fixture for files."""
        names = ("data_dir", "database_url", "broker_url")
        return Backend.open(Settings(**{name: self.env.get(f"UNMINGLE_{name.upper()}") for name in names}))

    def stored(self):
        """Every file and job folder on its disk, but the database's and the queue's."""
        walked = (Path(folder, name) for folder, folders, files in os.walk(self.files) for name in (*folders, *files))
        return {str(path.relative_to(self.files)) for path in walked} - {"jobs", "scratch"}

    def new_key(self, name):
        return self.run("keys", "create", name).stdout.strip()

    def wait_until_answering(self, path="/readyz"):
        def answers():
            assert self._running("serve") or self._running("api"), self.log_end
            return self.http.get(path, timeout=10).is_success

        eventually(answers, 600, ignoring=[httpx.TransportError])  # The very first start compiles.

    def processes(self, role=None):
        """Live processes by role: serve, api, worker, sweeper or child. None means all."""
        found = []
        for started in self._started:
            with suppress(psutil.NoSuchProcess):
                if started.poll() is None:
                    found += [psutil.Process(started.pid), *psutil.Process(started.pid).children(recursive=True)]
        return [process for process in found if is_alive(process) and role in (None, _role(process))]

    def submit_slow(self):
        """A job on 120 s of sound that computes for far longer than a test takes to interfere."""
        return self.submit(*[ROOT / "api/samples/b-format.flac"] * 10, method="chen", iterations=500)

    def _running(self, command):
        # For a moment after a kill, `poll` still says nothing while the other threads end.
        unreaped = [process for process in self._started if command in process.args and process.poll() is None]
        return sum(is_alive(psutil.Process(process.pid)) for process in unreaped)


class Embedded(Deployment):
    """`unmingle serve`. With `workers=0`, jobs stay queued."""

    def __init__(self, folder, *, workers=1, keyed=False, **settings):
        super().__init__(folder, **settings)
        self.workers = workers
        if keyed:
            self.use_key(self.new_key("first"))

    def start(self):
        self.spawn("serve", "--port", str(self.port), "--workers", str(self.workers))
        self.wait_until_answering("/readyz" if self.workers else "/healthz")

    def revive(self):
        if not self._running("serve"):
            self.start()


class Scaled(Deployment):
    """Each part by its own command, on PostgreSQL and Redis. With `s3`, they share no disk."""

    def __init__(self, folder, postgres, redis, *, workers=1, s3=None, **settings):
        servers = {"database_url": postgres.url(postgres.new_database()), "broker_url": redis.url}
        super().__init__(folder, **servers | ({"storage_url": s3.url} if s3 else {}) | settings)
        self.postgres, self.redis, self.s3, self.workers = postgres, redis, s3, workers
        self.env |= s3.variables if s3 else {}
        self.use_key(secrets.token_hex(24))

    def start(self):
        self.run("migrate", env={"UNMINGLE_FIRST_KEY": self.key})
        self.revive()
        self.wait_until_answering("/readyz" if self.workers else "/healthz")
        eventually(lambda: self.log.count("worker ready") >= self.workers, 600)

    def revive(self):
        """What a service manager does."""
        for role, count in {"worker": self.workers, "sweeper": 1, "api": 1}.items():
            for number in range(self._running(role), count):
                own_disk = {"UNMINGLE_DATA_DIR": str(self.folder / f"{role}-{number}")} if self.s3 else {}
                self.spawn(role, *["--port", str(self.port)] * (role == "api"), env=own_disk)


@contextmanager
def deployed(kind, **settings):
    """A fresh deployment: embedded, scaled, or s3, which is scaled with no shared disk."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if kind == "embedded":
            yield stack.enter_context(Embedded(folder, **settings))
        else:
            servers = stack.enter_context(Postgres()), stack.enter_context(Redis())
            s3 = stack.enter_context(S3()) if kind == "s3" else None
            yield stack.enter_context(Scaled(folder, *servers, s3=s3, **settings))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill(processes, how=signal.SIGKILL):
    """Signal them, and wait until they are gone."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(how)
    eventually(lambda: not any(map(is_alive, processes)))


def _role(process):
    with suppress(psutil.Error):
        words = process.cmdline()
        if "worker.child" in words:
            return "child"
        return next((role for role in ("serve", "api", "worker", "sweeper") if role in words), None)
