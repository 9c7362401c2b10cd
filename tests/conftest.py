"""Fixtures that start real servers. tests/support/deployments.py says what a server offers."""

import os
from contextlib import ExitStack

import numpy as np
import pytest
import soundfile

# Before the hub's client reads it. A machine may set years here, which overflow the system's wait.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"

from tests.models import voice_model_file, with_voice_model  # noqa: F401
from tests.support.deployments import MODELS, ROOT, Embedded
from tests.support.programs import S3, Postgres, Redis

os.environ |= MODELS


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`unmingle serve` without keys, shared by all tests: give your jobs a batch label of their own to list them."""
    with Embedded(tmp_path_factory.mktemp("server"), webhook_allow_private=True, webhook_retry_seconds=0.1) as started:
        yield started


@pytest.fixture(scope="session")
def keyed_server(tmp_path_factory):
    """The same with a key: `.key`, and `.new_key(name)` for more. Its webhook guard is on."""
    with Embedded(tmp_path_factory.mktemp("keyed"), keyed=True) as started:
        yield started


@pytest.fixture(scope="session")
def idle_server(tmp_path_factory):
    """A server without keys or workers, where jobs stay queued."""
    with Embedded(tmp_path_factory.mktemp("idle"), workers=0) as started:
        yield started


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts a server for one test: start_server(workers=0, keyed=True, max_queued_jobs=2)."""
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(Embedded(tmp_path_factory.mktemp("server"), **settings))


@pytest.fixture(scope="session")
def tiny_recording(tmp_path_factory):
    """Two seconds of the B-format sample, which separate in a moment."""
    sound, rate = soundfile.read(ROOT / "api/samples/b-format.flac")
    path = tmp_path_factory.mktemp("tiny") / "tiny.wav"
    soundfile.write(path, sound[2 * rate : 4 * rate], rate)
    return path


@pytest.fixture(scope="session")
def long_recording(tmp_path_factory):
    """Five minutes, which leave a test some seconds to interfere."""
    sound, rate = soundfile.read(ROOT / "api/samples/b-format.flac", dtype="int16")
    path = tmp_path_factory.mktemp("long") / "long.wav"
    soundfile.write(path, np.tile(sound, (25, 1)), rate)
    return path


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """The setting for an empty database of each kind."""
    if request.param == "sqlite":
        return None
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.new_database())


@pytest.fixture(scope="session")
def redis():
    with Redis() as started:
        yield started


@pytest.fixture(scope="session")
def s3():
    with S3() as started:
        yield started
