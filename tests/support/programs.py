"""Real Redis, PostgreSQL and S3 servers, each on a free loopback port of its own."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis
from obstore.store import S3Store

_given_ports = set()


def unavailable(reason):
    """Skips the test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def find(name, *more_folders):
    """The program's path."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, more_folders)]))
    if path is None:
        unavailable(f"{name} is not installed")
    return path


def free_port():
    """Never the same one twice, since its server may be yet to start, or stopped for a while.

    So it lies below the ports that the system hands out, and each of pytest's processes has its own.
    """
    process = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        port = secrets.choice(range(10_000 + process, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))))
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _given_ports:
                _given_ports.add(port)
                return port


def eventually(condition, seconds=300, ignoring=()):
    """The condition's first true value. The time-out is only there to end a test that has failed."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*ignoring):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)


class Started:
    """A `with` block calls `start`, and then `close`, even if starting failed halfway."""

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()


class Program(Started):
    stop_signal = signal.SIGKILL
    user = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="unmingle-test-"))
        self.port = free_port()
        self.password = secrets.token_hex(16)
        self.process = None

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log, cwd=self.folder, user=self.user)
        errors = (redis.RedisError, psycopg.OperationalError, httpx.TransportError)
        eventually(lambda: self.process.poll() is not None or self.answers(), ignoring=errors)
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()


class Redis(Program):
    def command(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--requirepass", self.password]
        return [find("redis-server"), *flags]

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def client(self):
        return redis.Redis("127.0.0.1", self.port, password=self.password, retry=None)

    def answers(self):
        with self.client() as client:
            return client.ping()

    def flush(self):
        with self.client() as client:
            client.flushall()


class Postgres(Program):
    stop_signal = signal.SIGINT  # Its fast shutdown, which cuts off every client.
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    def command(self):
        initdb = Path(find("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
        if not (self.folder / "data").exists():
            (self.folder / "password").write_text(self.password)
            if self.user:
                shutil.chown(self.folder, self.user)
            flags = ["-U", "unmingle", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "--no-sync"]
            subprocess.run([initdb, "data", *flags], cwd=self.folder, user=self.user, check=True, capture_output=True)
        return [initdb.with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]

    def url(self, database):
        return f"postgresql://unmingle:{self.password}@127.0.0.1:{self.port}/{database}"

    def answers(self):
        with psycopg.connect(self.url("postgres")):
            return True

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return name


class PgBouncer(Program):
    """In transaction mode, with one server connection that all clients share."""

    user = Postgres.user

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres

    def command(self):
        (self.folder / "users").write_text(f'"unmingle" "{self._postgres.password}"')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        self.folder.chmod(0o755)
        return [find("pgbouncer", "/usr/sbin"), "ini"]

    def url(self, database):
        return self._postgres.url(database).replace(f":{self._postgres.port}/", f":{self.port}/")

    answers = Postgres.answers


class Nginx(Program):
    """A proxy with just these directives in its one location."""

    def __init__(self, directives):
        super().__init__()
        self._directives = directives
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        paths = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths}"
            f"server {{ listen 127.0.0.1:{self.port}; location / {{ {self._directives} }} }} }}"
        )
        return [find("nginx", "/usr/sbin"), "-p", self.folder, "-c", "conf", "-e", "stderr"]

    def answers(self):
        return httpx.get(self.url, trust_env=False)


class S3(Program):
    """SeaweedFS, with one bucket."""

    url = "s3://recordings/unmingle"

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "unmingle",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_REGION": "us-east-1",
        }

    def command(self):
        names = ["master.port", "volume.port", "filer.port"]
        names += [f"{name}.grpc" for name in (*names, "s3.port")]
        ports = {name: free_port() for name in names} | {"s3.port": self.port, "s3.port.iceberg": 0}
        self._filer = f"http://127.0.0.1:{ports['filer.port']}"
        who = {"name": "unmingle", "credentials": [{"accessKey": "unmingle", "secretKey": self.password}]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [who | {"actions": ["Admin"]}]}))
        flags = [
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-s3",
            "-s3.config=s3.json",
        ]
        flags += ["-volume.max=100", "-master.volumeSizeLimitMB=1000", "-master.raftHashicorp"]
        return [find("weed"), "server", *flags, *(f"-{name}={port}" for name, port in ports.items())]

    def answers(self):
        httpx.get(self.variables["AWS_ENDPOINT_URL"])
        return httpx.post(f"{self._filer}/buckets/recordings/made", files={"file": bytes(4096)}).is_success

    def store(self):
        config = {name.lower(): value for name, value in self.variables.items()}
        return S3Store.from_url(self.url, config=config, client_options={"allow_http": True})
