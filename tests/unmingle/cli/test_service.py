"""The commands that manage a service's data, run in this process."""

import io
import os
import random
import sys

import pytest

from jobs import endings
from tests.jobs.conftest import add_job, backend
from tests.jobs.test_backup import files, rows
from unmingle.cli import main

__all__ = ["add_job", "backend"]


@pytest.fixture
def run(monkeypatch, capsys):
    """Gives a command's exit status and messages."""

    def run(*words, data_dir):
        monkeypatch.setenv("UNMINGLE_DATA_DIR", str(data_dir))
        return main(list(map(str, words))), capsys.readouterr().err

    monkeypatch.setattr("jobs.logs.configure", lambda *_: None)
    monkeypatch.setattr(os, "umask", lambda _: None)
    return run


@pytest.mark.parametrize(
    "command",
    [
        *("backup copy", "backup -", "health worker", "api", "worker", "sweeper"),
        *("keys list", "keys rotate a", "keys revoke a", "keys grant a s3://b/c", "keys ungrant a s3://b/c"),
    ],
)
@pytest.mark.parametrize("name", ["typo", "."])
def test_a_mistyped_data_folder_is_named_and_not_made(run, tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    status, message = run(*command.split(), data_dir=name)
    assert status == 1 and f"no database at {tmp_path / name}" in message
    assert list(tmp_path.iterdir()) == []


def test_with_the_database_elsewhere_only_a_backup_needs_the_data_folder(run, backend, tmp_path, monkeypatch):
    monkeypatch.setenv("UNMINGLE_DATABASE_URL", backend.engine.url.render_as_string(hide_password=False))
    assert run("keys", "list", data_dir=tmp_path / "typo") == (0, "")
    status, message = run("backup", tmp_path / "copy", data_dir=tmp_path / "typo")
    assert status == 1 and f"no storage at {tmp_path / 'typo'}" in message
    assert not (tmp_path / "typo").exists() and not (tmp_path / "copy").exists()


@pytest.mark.parametrize("database_url", [None])
def test_a_backup_says_when_it_holds_a_urls_credentials(run, backend, add_job, tmp_path):
    add_job(address="https://files.invalid/open.wav")
    endings.cancel(backend, "local", add_job(address="https://files.invalid/a.wav?signature=s"))
    assert "URL" not in run("backup", tmp_path / "one", data_dir=backend.settings.data_dir)[1]
    add_job(address="https://anna:secret@files.invalid/a.wav")
    status, message = run("backup", tmp_path / "two", data_dir=backend.settings.data_dir)
    assert status == 0 and "passwords and queries of 1 URLs" in message


@pytest.mark.parametrize("database_url", [None])
def test_a_lost_file_is_never_called_checked(run, backend, add_job, tmp_path):
    backend.storage.remove(f"jobs/{add_job()}")
    for command, data_dir in ("backup", backend.settings.data_dir), ("restore", tmp_path / "new"):
        status, message = run(command, tmp_path / "copy", data_dir=data_dir)
        assert status == 1 and "file-1" in message and "checked" not in message


@pytest.mark.parametrize("database_url", [None])
def test_a_damaged_stream_is_restored_whole_or_changes_nothing(run, backend, add_job, tmp_path, monkeypatch):
    data_dir, root = backend.settings.data_dir, backend.storage.root
    first, twin = sorted(root / "jobs" / add_job() / "input/file-1" for _ in range(2))
    twin.unlink()
    twin.hardlink_to(first)  # As a rerun's input is. The stream then holds a link.
    with (tmp_path / "tar").open("w") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        assert run("backup", "-", data_dir=data_dir)[0] == 0
    stream, before = (tmp_path / "tar").read_bytes(), (rows(backend), files(root))

    written = [place for place in range(stream.index(b"SQLite format")) if stream[place]]
    places = random.Random(0).sample(written, 60)
    streams = [stream[:place] + bytes([byte]) + stream[place + 1 :] for place in places for byte in b"\xff9"]
    streams += [stream[:place] for place in (0, *places[:9])]
    start = stream.index(f"./files/{first.relative_to(root)}".encode())
    streams.append(stream[:start] + stream[start + 1024 :])  # Without the file that the link leads to.
    for damaged in streams:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(damaged)))
        status, message = run("restore", "-", "--replace", data_dir=data_dir)
        assert status == 0 or (status == 2 and "nothing was changed" in message), message
        assert (rows(backend), files(root)) == before
