"""Fit the speech detector's weights. Needs Debian, `fluidsynth` and `torch`.

python -m scripts.speech_detector.fit WORK_DIR
"""

import pickle
from pathlib import Path

import numpy as np
import torch
from torch import nn

from dsp.describe.speech_detector import BANDS, DILATIONS, WEIGHTS
from scripts.speech_detector import corpus
from scripts.speech_detector.examples import Examples

WIDTH, BATCH, STEPS = 80, 32, 14_000


class Network(nn.Module):
    """`dsp.describe.speech_detector.forward`, in a form that can learn."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv1d(WIDTH if at else BANDS, WIDTH, 3, padding=dilation, dilation=dilation)
            for at, dilation in enumerate(DILATIONS)
        )
        self.readout = nn.Conv1d(WIDTH, 1, 1)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        for at, layer in enumerate(self.layers):
            step = layer(values).relu()
            values = values + step if at else step
        return self.readout(values)[:, 0]

    def save(self, path: Path) -> None:
        weights = {"readout": self.readout.weight[0, :, 0], "offset": self.readout.bias}
        for at, layer in enumerate(self.layers):
            weights |= {f"kernel{at}": layer.weight.permute(2, 1, 0).flatten(0, 1), f"bias{at}": layer.bias}
        np.savez(path, **{name: values.detach().numpy().astype(np.float16) for name, values in weights.items()})


def fit(examples: Examples) -> Network:
    torch.manual_seed(0)
    network, losses = Network(), []
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=STEPS, pct_start=0.1)
    for step in range(1, STEPS + 1):
        batch = zip(*(examples.draw() for _ in range(BATCH)), strict=True)
        features, speech, counts = (torch.from_numpy(np.array(part, np.float32)) for part in batch)
        loss = nn.functional.binary_cross_entropy_with_logits(network(features.transpose(1, 2)), speech, counts)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return network


def main() -> None:
    work = corpus.work_folder(__doc__)
    if not (spectra := work / "spectra.pickle").exists():
        spectra.write_bytes(pickle.dumps(corpus.gather(work / "root", np.random.default_rng(0))))
    fit(Examples(pickle.loads(spectra.read_bytes()), np.random.default_rng(1))).save(WEIGHTS)


if __name__ == "__main__":
    main()
