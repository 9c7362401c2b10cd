"""Apple's machines build the image for arm64, where the kernels compile to other instructions. qemu plays one."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.models import CACHE
from tests.scenes import SAMPLES, TRUTH
from tests.support.deployments import ROOT, UNMINGLE
from tests.support.programs import find, unavailable

pytestmark = [pytest.mark.slow, pytest.mark.thorough]

_LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")
_PROCESSOR = (
    "processor\t: {}\nFeatures\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp asimdrdm lrcpc asimddp\n"
    "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x4\nCPU part\t: 0xd0c\nCPU revision\t: 1\n\n"
)


@pytest.fixture(scope="module")
def unmingle_on_arm(tmp_path_factory):
    """The command, on the image's Python version and the wheels that its build takes there."""
    if not (_LIBRARIES / "libstdc++.so.6").exists():
        unavailable("libstdc++6-arm64-cross is not installed")
    home, root = CACHE / "arm64", tmp_path_factory.mktemp("root")
    if not (python := home / "bin/python3.12").exists():
        conda = ["--platform", "linux-aarch64", "--no-pyc", "--channel", "conda-forge", "python=3.12"]
        subprocess.run([find("micromamba"), "create", "--yes", "--quiet", "--prefix", home, *conda], check=True)
    wheels = ["--python-platform=aarch64-manylinux_2_36", "--python-version=3.12", "-r", ROOT / "pyproject.toml"]
    subprocess.run([find("uv"), "pip", "install", "--quiet", "--target", home / "wheels", *wheels], check=True)
    # qemu looks for each file under `root` first. It would show the host's processor, on which onnxruntime crashes.
    (root / "proc").mkdir()
    (root / "proc/cpuinfo").write_text("".join(_PROCESSOR.format(number) for number in range(os.cpu_count())))
    (root / "lib").symlink_to(_LIBRARIES)
    emulator = [find("qemu-aarch64-static"), "-L", root, "-cpu", "neoverse-n1"]
    variables = [f"PYTHONPATH={ROOT}:{home}/wheels", f"NUMBA_CACHE_DIR={home}/numba"]
    return "env", "-u", "PYTHONDONTWRITEBYTECODE", *variables, *emulator, python, *UNMINGLE[1:]


@pytest.mark.parametrize("sample", TRUTH)
def test_a_sample_separates_as_it_does_here(unmingle_on_arm, voice_model_file, tmp_path, sample):
    def separated(program, out):
        command = [*program, "separate", SAMPLES / f"{sample}.flac", "--out", out]
        subprocess.run(command, env=os.environ | {"UNMINGLE_VOICE_MODEL": str(voice_model_file)}, check=True)
        talkers = json.loads((out / "result.json").read_bytes())["talkers"]
        return [one["azimuth_deg"] for one in talkers], np.array(
            [soundfile.read(out / one["track"])[0] for one in talkers]
        )

    our_azimuths, our_tracks = separated(UNMINGLE, tmp_path / "here")
    azimuths, tracks = separated(unmingle_on_arm, tmp_path / "arm")

    assert len(azimuths) == len(TRUTH[sample]["talkers"])
    assert azimuths == pytest.approx(our_azimuths, abs=0.5)
    difference_db = 10 * np.log10(np.sum((tracks - our_tracks) ** 2, axis=1) / np.sum(our_tracks**2, axis=1) + 1e-20)
    print(f"{sample}: azimuths {azimuths} and {our_azimuths}, tracks differ by {difference_db.round(1)} dB")
    assert difference_db.max() < -40
