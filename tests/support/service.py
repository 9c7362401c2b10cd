"""A running service, as its users call it."""

from pathlib import Path

import httpx

from tests.support.programs import Started, free_port


class Service(Started):
    """`url` is its address, and `http` a client for it that sends `key`, if there is one. Each kind has its `log`."""

    def __init__(self, folder):
        self.folder = folder
        self.key = None
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=330, trust_env=False)

    @property
    def log_end(self):
        return "\n".join(self.log.splitlines()[-12:])

    def use_key(self, key):
        self.key = key
        self.http.headers["Authorization"] = f"Bearer {key}"

    def post(self, *files, headers=None, more_files=(), **fields):
        """POST /v1/jobs. A file is a path, or a name and bytes."""
        parts = [("file", (file.name, file.read_bytes()) if isinstance(file, Path) else file) for file in files]
        return self.http.post("/v1/jobs", files=[*parts, *more_files], data=fields, headers=headers)

    def submit(self, *files, **rest):
        """The new job's id."""
        response = self.post(*files, **rest)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id, wait=0):
        return self.http.get(f"/v1/jobs/{job_id}", params={"wait": wait}).raise_for_status().json()

    def ended(self, job_id):
        job = self.job(job_id, wait=300)
        assert job["finished_at"], self.log_end
        return job

    def succeeded(self, job_id):
        job = self.ended(job_id)
        assert job["status"] == "succeeded", f"{job['error']}\n{self.log_end}"
        return job

    def downloads(self, job):
        return {file["name"]: self.http.get(file["url"]).raise_for_status().content for file in job["files"]}
