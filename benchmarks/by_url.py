"""A large recording by URL, with its connection cut halfway, beside an upload of it.

python -m benchmarks.by_url [--gigabytes 2] [--until-stored]
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from uuid import uuid4

import soundfile
import soxr

from benchmarks.measure import ROOT, Cost, print_head, print_row, watching
from dsp.threads import thread_count
from tests.origin import Origin, cut_after
from tests.support.deployments import Deployment, deployed
from tests.support.programs import eventually

RATE = 48_000
OPTIONS = {"format": "ambix"}


def write_recording(path: Path, size: float) -> None:
    """The B-format sample over and over, as a studio recorder would write it."""
    sound, rate = soundfile.read(ROOT / "api/samples/b-format.flac", dtype="float32")
    sound = soxr.resample(sound, rate, RATE)
    with soundfile.SoundFile(path, "w", RATE, 4, "PCM_24", format="RF64") as file:
        while path.stat().st_size < size:
            file.write(sound)


def upload(server: Deployment, path: Path) -> str:
    """With a key, as the client sends it."""
    with path.open("rb") as file:
        key = {"Idempotency-Key": uuid4().hex}
        response = server.http.post("/v1/jobs", files={"file": file}, data=OPTIONS, headers=key)
    return response.raise_for_status().json()["id"]


def fetch(server: Deployment, origin: Origin, path: Path) -> str:
    size = path.stat().st_size
    origin.mishaps.append(cut_after(size // 2))
    response = server.http.post("/v1/jobs", json={"url": f"{origin.url}/{path.name}"} | OPTIONS)
    job_id = response.raise_for_status().json()["id"]
    job = eventually(lambda: (job := server.job(job_id, wait=0.1))["duration"] and job, seconds=600)
    if (job["inputs"][0]["size"], origin.requests[-1].headers["range"]) != (size, f"bytes={size // 2}-"):
        raise RuntimeError("the fetch was not resumed where it was cut")
    return job_id


def costs(server: Deployment, send: Callable[[], str], *, to_result: bool) -> list[Cost]:
    (serve,) = server.processes("serve")
    with watching(serve.pid) as whole:
        with watching(serve.pid) as stored:
            job_id = send()
        while to_result and not server.job(job_id, wait=60)["finished_at"]:
            pass
    if to_result:
        server.succeeded(job_id)
    server.http.delete(f"/v1/jobs/{job_id}").raise_for_status()
    return [stored, whole] if to_result else [stored]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--until-stored", action="store_true", help="do not wait for the separation")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Origin(Path(name)) as origin:
        write_recording(path := Path(name, "meeting.wav"), args.gigabytes * 1e9)
        ways = {
            "upload": lambda server: upload(server, path),
            "URL, cut once": lambda server: fetch(server, origin, path),
        }
        print_head(
            f"{path.stat().st_size / 1e9:.2f} GB over loopback",
            ["way", "until stored", *([] if args.until_stored else ["until the result"])],
            note="Each run has a fresh server. Memory is the peak of the sum over its processes.",
        )
        for way, send in ways.items():
            runs = []
            for _ in range(args.repeats):
                with deployed("embedded", threads=thread_count(), url_allow_private=True) as server:
                    runs.append(costs(server, lambda: send(server), to_result=not args.until_stored))  # noqa: B023
            cells = (
                f"{median(cost.seconds for cost in column):.1f} s, {max(cost.peak_mb for cost in column):.0f} MB"
                for column in zip(*runs, strict=True)
            )
            print_row([way, *cells])


if __name__ == "__main__":
    main()
