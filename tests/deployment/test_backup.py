"""The two commands. tests/jobs/test_backup.py has the hard cases, and the soak a backup under load."""

import subprocess

import pytest

from tests.support.deployments import Embedded


@pytest.mark.slow
@pytest.mark.parametrize("form", ["folder", "stream"])
def test_a_backup_is_private_and_restores_the_jobs_and_the_key(keyed_server, tiny_recording, tmp_path, form):
    job = keyed_server.succeeded(keyed_server.submit(tiny_recording, method="shujau"))
    backup, restored = tmp_path / "backup", Embedded(tmp_path, workers=0)
    if form == "folder":
        keyed_server.run("backup", backup)
        subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=backup, check=True)
        restored.run("restore", backup)
        again = restored.run("restore", backup, check=False)
        assert again.returncode == 2 and "--replace" in again.stderr
    else:
        with backup.open("w+b", buffering=0) as file:
            keyed_server.run("backup", "-", stdout=file)
            (tmp_path / "cut").write_bytes(backup.read_bytes()[:-50_000])
            with (tmp_path / "cut").open("rb") as cut:
                assert "nothing was changed" in restored.run("restore", "-", stdin=cut, check=False).stderr
            file.seek(0)
            restored.run("restore", "-", stdin=file)
    assert {path.stat().st_mode & 0o077 for path in (backup, *backup.rglob("*"))} == {0}

    with restored:
        assert restored.http.get("/v1/jobs").status_code == 401
        restored.use_key(keyed_server.key)
        assert restored.job(job["id"]) == job
        assert restored.downloads(job) == keyed_server.downloads(job)
