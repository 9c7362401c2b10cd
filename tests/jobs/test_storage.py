import secrets

import numpy as np
import pytest

from jobs.scratch import ScratchFolder, clear_abandoned
from jobs.settings import Settings
from jobs.storage import open_storage
from tests.listeners import listening


@pytest.fixture(params=["local", "s3"])
def storage(request, tmp_path, monkeypatch):
    url = (tmp_path / "a folder").as_uri()
    if request.param == "s3":
        s3 = request.getfixturevalue("s3")
        url = f"{s3.url}-{secrets.token_hex(4)}"
        for name, value in s3.variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("jobs.storage.s3._LARGEST_PLAIN_COPY", 2**20)
    return open_storage(Settings(data_dir=tmp_path, storage_url=url))


def put(storage, folder, **contents):
    for name, content in contents.items():
        (storage.scratch / name).write_bytes(content)
    storage.put(folder, [storage.scratch / name for name in contents])


def read(storage, key, start, end):
    return b"".join(storage.read(key, start, end))


def test_a_copy_of_many_parts_outlives_its_source_and_reads_by_range(storage, tmp_path):
    large = np.random.default_rng(0).bytes(20 * 2**20 + 3)
    put(storage, "jobs/a/input", large=large, tiny=b"abc", empty=b"")
    storage.copy("jobs/a/input", "jobs/b/input", {"large": "large", "tiny": "small", "empty": "empty"})
    storage.remove("jobs/a")

    for start, end in [(0, 1), (2**23 - 5, 2**23 + 2**20), (len(large) - 2, len(large))]:
        assert read(storage, "jobs/b/input/large", start, end) == large[start:end]
    folder = storage.fetch("jobs/b/input", ["large", "small", "empty"], tmp_path / "fetched")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        "large": large,
        "small": b"abc",
        "empty": b"",
    }
    with pytest.raises(FileNotFoundError):
        storage.read("jobs/a/input/tiny", 0, 3)


def test_removing_an_attempt_spares_one_whose_name_starts_the_same(storage):
    put(storage, "jobs/a/attempt-1", track=b"old")
    put(storage, "jobs/a/attempt-10", track=b"new")
    storage.remove("jobs/a/attempt-1")
    storage.remove("jobs/never-made")
    assert read(storage, "jobs/a/attempt-10/track", 0, 3) == b"new"
    with pytest.raises(FileNotFoundError):
        storage.read("jobs/a/attempt-1/track", 0, 3)


@pytest.fixture
def failing_s3(tmp_path, monkeypatch):
    """A storage whose server gives each of the errors in `answers`, and then takes everything."""
    answers = []

    def answer(*_):
        status, code = answers.pop(0) if answers else (200, None)
        error = f'<?xml version="1.0"?>\n<Error><Code>{code}</Code></Error>'
        return status, {"ETag": '"1"'}, error.encode() if code else b""

    with listening(answer) as url:
        variables = {"ENDPOINT_URL": url, "ACCESS_KEY_ID": "a"}
        for name, value in (variables | {"SECRET_ACCESS_KEY": "b"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        yield open_storage(Settings(data_dir=tmp_path, storage_url="s3://bucket")), answers


@pytest.mark.slow
def test_s3_is_given_time_to_come_back_but_readiness_does_not_wait(failing_s3):
    storage, answers = failing_s3
    answers += [(503, "SlowDown")] * 8
    with pytest.raises(OSError, match="<Code>SlowDown"):
        storage.check()
    assert len(answers) == 7
    put(storage, "jobs/a/input", sound=b"")
    assert answers == []


def test_an_error_of_s3_keeps_its_code(failing_s3):
    storage, answers = failing_s3
    answers.append((403, "InvalidAccessKeyId"))
    with pytest.raises(OSError, match=r"<Code>InvalidAccessKeyId</Code></Error>$"):
        put(storage, "jobs/a/input", sound=b"")


def test_only_scratch_folders_without_an_owner_are_cleared(tmp_path):
    living = ScratchFolder(tmp_path)
    (tmp_path / "dead").mkdir()
    (tmp_path / "dead" / "file-1").touch()
    (tmp_path / "dead.lock").touch()
    clear_abandoned(tmp_path)
    assert {path.stem for path in tmp_path.iterdir()} == {living.path.name}
    assert living.path.is_dir()
    living.close()
    assert list(tmp_path.iterdir()) == []
