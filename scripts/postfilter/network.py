"""The post-filter's network, in the form that learns. The product runs its ONNX export."""

from pathlib import Path

import torch
from torch import nn

from dsp.separate.postfilter import FEATURES

WIDTH = 48
# So many neighbouring bins are one place in the hidden layers, which costs a quarter as much.
FOLDED_BINS = 4
DILATIONS = ((1, 1), (1, 2), (2, 4), (4, 1), (1, 1))
GAINS, WEIGHTS = 2, 5


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fold = nn.Conv2d(FEATURES, WIDTH, (1, FOLDED_BINS), (1, FOLDED_BINS))
        self.layers = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=step, dilation=step) for step in DILATIONS)
        self.across_bins = nn.Conv2d(WIDTH, WIDTH, 1)
        self.gains = nn.Linear(WIDTH, GAINS * FOLDED_BINS)
        self.weights = nn.Linear(WIDTH, WEIGHTS * FOLDED_BINS * 2)
        # It starts by changing nothing.
        for values in (*self.gains.parameters(), *self.weights.parameters()):
            nn.init.zeros_(values)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Log gains (2, talkers, frames, bins), and complex weights (5, talkers, frames, bins, 2)."""
        hidden = self.fold(features)
        for at, layer in enumerate(self.layers):
            hidden = hidden + layer(hidden.relu())
            if at == 1:
                hidden = hidden + self.across_bins(hidden.relu().mean(3, keepdim=True))
        hidden = hidden.relu().permute(0, 2, 3, 1)
        gains = self.gains(hidden).unflatten(3, (GAINS, -1)).permute(3, 0, 1, 2, 4).flatten(3).float()
        weights = self.weights(hidden).unflatten(3, (WEIGHTS, -1)).permute(3, 0, 1, 2, 4).flatten(3).float()
        return 6 * torch.tanh(gains / 3), (0.3 * weights).unflatten(3, (-1, 2))

    @property
    def kernels(self) -> list[nn.Parameter]:
        return [layer.weight for layer in (self.fold, *self.layers, self.across_bins)]

    def save(self, path: Path) -> None:
        torch.onnx.export(
            self,
            (torch.zeros(2, FEATURES, 20, 320),),
            path,
            input_names=["features"],
            dynamic_axes={"features": {0: "talkers", 2: "frames"}},
            opset_version=17,
            dynamo=False,
        )
