"""The client, installed alone, takes a bucket of recordings to results in it. It and a worker are each killed once.

python -m benchmarks.bucket --recordings 200
"""

import argparse
import io
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import soundfile

from jobs import counters, queries
from tests.support.deployments import ROOT, Embedded, kill
from tests.support.programs import S3, eventually, find
from unmingle import Client

SECONDS = 1
IMPORTS = 9


def install_client(folder: Path) -> Path:
    """The folder of its commands."""
    subprocess.run([find("uv"), "venv", "-q", "--python", sys.executable, folder], check=True)
    install = ["pip", "install", "-q", "--compile-bytecode", "--python", folder, f"{ROOT / 'client'}[s3]"]
    subprocess.run([find("uv"), *install], check=True)
    return folder / "bin"


def import_seconds(commands: Path) -> float:
    code = "import time; start = time.perf_counter(); from unmingle import Client; print(time.perf_counter() - start)"
    return statistics.median(float(subprocess.check_output([commands / "python", "-Pc", code])) for _ in range(IMPORTS))


def run_batch(commands: Path, s3: S3, server: Embedded, count: int) -> dict[str, Any]:
    store = s3.store()
    sound, rate = soundfile.read(ROOT / "api/samples/b-format.flac")
    for number in range(count):
        file = io.BytesIO()
        soundfile.write(file, sound[2 * rate : (2 + SECONDS) * rate + number], rate, format="WAV")
        store.put(f"in/day-{number % 7}/{number}.wav", file.getvalue())
    command = [commands / "unmingle", "submit", f"{s3.url}/in", "--out", f"{s3.url}/out", "--server", server.url]
    command += ["--json", "--format", "ambix"]
    environment = server.env | s3.variables | {"AWS_EC2_METADATA_DISABLED": "true", "TMPDIR": str(server.folder)}

    def ended() -> int:
        return int(sum(counters.totals(server.backend.engine)["ended"].values()))

    def running() -> bool:
        return any(row.status == "running" for row in queries.backlog(server.backend.engine))

    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as first:
        (worker,) = server.processes("worker")
        eventually(lambda: ended() >= count // 3 and running(), 3600)
        kill([worker])
        eventually(lambda: ended() >= 2 * count // 3, 3600)
        first.kill()
    summary = json.loads(subprocess.run(command, env=environment, capture_output=True).stdout)
    seconds = time.perf_counter() - start

    with Client(server.url) as client:
        jobs = list(client.list())
    wrong = 0
    for entry in summary["recordings"]:
        served = server.downloads(server.job(entry["job_id"]))
        stored = {name: bytes(store.get(f"out/{entry['name']}/{name}").bytes()) for name in served}
        samples = SECONDS * rate + int(Path(entry["name"]).name)
        wrong += stored != served or json.loads(stored["result.json"])["output"]["samples"] != samples
    return {
        "seconds": round(seconds, 1),
        "the second run": summary["counts"],
        "jobs that the killed worker left": sum(job.attempt > 1 for job in jobs),
        "problems": {
            "not done": count - summary["counts"]["separated"] - summary["counts"]["already_done"],
            "made twice": len(jobs) - count,
            "ended twice": ended() - len(jobs),
            "wrong in the bucket": wrong,
            "temporary folders left": len(list(server.folder.glob(".unmingle-download-*"))),
        },
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--recordings", type=int, default=200, help="0 only times the import")
    count = parser.parse_args().recordings
    with tempfile.TemporaryDirectory() as folder:
        commands = install_client(Path(folder, "client"))
        print(f"from unmingle import Client: {import_seconds(commands):.3f} s", flush=True)
        if not count:
            return 0
        with S3() as s3, Embedded(Path(folder), lease_seconds=10) as server:
            findings = run_batch(commands, s3, server, count)
    print(json.dumps(findings, indent=2))
    return int(any(findings["problems"].values()))


if __name__ == "__main__":
    sys.exit(main())
