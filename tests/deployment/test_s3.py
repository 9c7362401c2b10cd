"""The scaled deployment with its files in a bucket."""

import io
import zipfile

from tests.scenes import SAMPLES
from tests.support.deployments import Scaled
from tests.support.faults import frozen
from tests.support.programs import Redis, eventually


def test_two_workers_need_no_shared_disk(tmp_path, postgres, s3):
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

        assert s3.store().list("jobs").collect()
        for job in jobs:
            deployment.http.delete(f"/v1/jobs/{job['id']}").raise_for_status()
        assert s3.store().list("jobs").collect() == []
        for secret in (deployment.key, postgres.password, redis.password, s3.password, str(tmp_path)):
            assert secret not in deployment.log
