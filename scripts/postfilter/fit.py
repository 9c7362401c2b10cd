"""Fit the post-filter's network. Needs Debian, `torch` and `onnx`, 10 GB of memory and about 35 min of one core.

python -m scripts.postfilter.fit WORK_DIR
"""

import pickle
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn

from dsp.separate.effort import CLIP, LONG
from dsp.separate.kernels.lanes import by_bin
from dsp.separate.postfilter import BINS, NETWORK, advance, blended, features
from scripts.postfilter.examples import FIRST_BIN, STFT, Example, example
from scripts.postfilter.gradient import Filtered
from scripts.postfilter.network import Network
from scripts.postfilter.scenes import Library, scene
from scripts.speech_detector import corpus

SCENES, STEPS, BATCH, FRAMES = 800, 17_000, 2, 64
CALIBRATING_SCENES = 24
# An excerpt's error counts beside this share of its scene's, so that neither pauses nor bursts decide alone.
USUAL_SHARE = 0.3
# Errors at 4 kHz count five times, since words are understood by bands that hold little energy.
TREBLE_WEIGHT = 2


def examples(work: Path) -> Iterator[Example]:
    library = None
    for number in range(SCENES):
        if not (path := work / f"scene-{number}.pickle").exists():
            library = library or Library(work / "root", np.random.default_rng(0))
            made = scene(library, np.random.default_rng([1, number]))
            path.write_bytes(pickle.dumps(example(made, CLIP if number % 3 else LONG)))
        if found := pickle.loads(path.read_bytes()):
            yield found


def change_db(network: Network, one: Example, first: int, bins: int) -> torch.Tensor:
    """How much the network adds to the error of some frames, by correcting their lowest `bins`."""
    whole = one.wiener.part(slice(first, first + FRAMES), BINS)
    wiener, spectra = whole.part(slice(None), bins), whole.talkers()
    plain = spectra[..., :bins]
    with torch.autocast("cpu"):
        gains, weights = network(torch.from_numpy(features(wiener, plain)).to(memory_format=torch.channels_last))
    gains = torch.cat([gains[0], gains[1].mean(0, keepdim=True)]).exp()
    talkers = Filtered.apply(torch.from_numpy(by_bin(wiener.powers)) * gains, wiener)
    talkers = blended(talkers, torch.view_as_complex(weights), torch.from_numpy(advance(plain)))
    uncorrected = torch.from_numpy(spectra)
    after, before = _samples(torch.cat([talkers, uncorrected[..., bins:]], 2)), _samples(uncorrected)
    targets = torch.from_numpy(one.targets[:, first * STFT.hop :][:, : after.shape[1]])
    usual = torch.from_numpy(USUAL_SHARE * one.errors).float()
    after, before = (_error_power(samples - targets) + usual for samples in (after, before))
    return 10 * torch.log10(after / before)[one.usable].mean()


def _error_power(errors: torch.Tensor) -> torch.Tensor:
    return errors.square().mean(1) + TREBLE_WEIGHT * errors.diff().square().mean(1)


def _samples(spectra: torch.Tensor) -> torch.Tensor:
    """`Stft.synthesise` for tensors, of the samples that all their frames are given for."""
    frames = torch.fft.irfft(nn.functional.pad(spectra, (FIRST_BIN, 0)), STFT.size)
    hops = (frames * torch.from_numpy(STFT._dual_window)).unflatten(2, (4, -1))
    return sum(hops[:, 3 - part : FRAMES - part, part] for part in range(4)).flatten(1)


def fit(scenes: list[Example]) -> Network:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network, rng, changes = Network(), np.random.default_rng(0), []
    # Muon needs half of Adam's steps here, but takes only matrices.
    matrices = [kernel.detach().flatten(1) for kernel in network.kernels]
    others = [one for one in network.parameters() if all(one is not kernel for kernel in network.kernels)]
    optimisers = torch.optim.Muon(matrices, 0.01, 0.03), torch.optim.AdamW(others, 2e-3, (0.9, 0.98))
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(one, lambda step: min((step + 1) / 100, 1 - step / STEPS))
        for one in optimisers
    ]
    for step in range(1, STEPS + 1):
        network.zero_grad()
        for at in rng.integers(len(scenes), size=BATCH):
            first = rng.integers(scenes[at].wiener.sound.shape[1] - FRAMES - 4)
            change = change_db(network, scenes[at], first, rng.choice([BINS // 2, BINS]))
            change.backward()
            changes.append(change.item())
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        for matrix, kernel in zip(matrices, network.kernels, strict=True):
            matrix.grad = kernel.grad.flatten(1)
        for one in (*optimisers, *schedules):
            one.step()
        if step % 500 == 0:
            print(f"step {step}: {np.mean(changes[-500 * BATCH :]):+.2f} dB", flush=True)
    return network


def calibration(scenes: list[Example]) -> list[np.ndarray]:
    wieners = (one.wiener.part(slice(3 * FRAMES, 4 * FRAMES), BINS) for one in scenes[:CALIBRATING_SCENES])
    return [features(wiener, wiener.talkers()) for wiener in wieners]


def main() -> None:
    work = corpus.work_folder(__doc__)
    scenes = list(examples(work))
    fit(scenes).save(NETWORK, calibration(scenes))


if __name__ == "__main__":
    main()
