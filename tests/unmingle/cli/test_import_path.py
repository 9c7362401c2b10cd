import sys

import pytest

from tests.support.deployments import Embedded


@pytest.mark.slow
def test_the_service_runs_a_job_beside_packages_with_its_own_names(tmp_path, tiny_recording):
    for folder in (tmp_path, tmp_path / "elsewhere"):
        for name in ("api", "dsp", "jobs", "migrations"):
            (folder / name).mkdir(parents=True)
            (folder / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
        (folder / "worker.py").write_text("raise SystemExit('the wrong module')")
    # Without -P, the current folder comes first, as does the empty entry in every child.
    server = Embedded(tmp_path, program=(sys.executable, "-m", "unmingle"))
    server.env["PYTHONPATH"] = f"{tmp_path / 'elsewhere'}:"
    with server:
        assert server.succeeded(server.submit(tiny_recording, method="chen", format="ambix", talkers=2))["result"]
