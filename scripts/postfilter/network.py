"""The post-filter's network, in the form that learns. The product runs its ONNX export."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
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
        self.across_bins = nn.Linear(WIDTH, WIDTH)
        self.gains = nn.Linear(WIDTH, GAINS * FOLDED_BINS)
        self.weights = nn.Linear(WIDTH, WEIGHTS * FOLDED_BINS * 2)
        # It starts by changing nothing.
        for values in (*self.gains.parameters(), *self.weights.parameters()):
            nn.init.zeros_(values)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Log gains (2, talkers, frames, bins), and complex weights (5, talkers, frames, bins, 2)."""
        # Channels come last between the layers, as 8-bit convolutions want them.
        hidden = self.fold(features).permute(0, 2, 3, 1)
        for at, layer in enumerate(self.layers):
            hidden = hidden + layer(hidden.relu().permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            if at == 1:
                hidden = hidden + self.across_bins(hidden.relu().mean(2, keepdim=True))
        hidden = hidden.relu()
        gains = self.gains(hidden).unflatten(3, (GAINS, -1)).permute(3, 0, 1, 2, 4).flatten(3).float()
        weights = self.weights(hidden).unflatten(3, (WEIGHTS, -1)).permute(3, 0, 1, 2, 4).flatten(3).float()
        return 6 * torch.tanh(gains / 3), (0.3 * weights).unflatten(3, (-1, 2))

    @property
    def kernels(self) -> list[nn.Parameter]:
        return [layer.weight for layer in (self.fold, *self.layers, self.across_bins)]

    def save(self, path: Path, samples: list[np.ndarray]) -> None:
        """With convolutions in 8 bits, scaled to the features in `samples`. That is over twice as fast."""
        pending = iter(samples)
        reader = SimpleNamespace(get_next=lambda: next(({"features": one} for one in pending), None))
        shapes = {"features": {0: "talkers", 2: "frames", 3: "bins"}}
        shapes |= {name: {1: "talkers", 2: "frames", 3: "bins"} for name in ("gains", "weights")}
        with tempfile.NamedTemporaryFile(suffix=".onnx") as exact:
            torch.onnx.export(
                self,
                (torch.from_numpy(samples[0]),),
                exact.name,
                input_names=["features"],
                output_names=["gains", "weights"],
                dynamic_axes=shapes,
                opset_version=17,
                dynamo=False,
            )
            # Without VNNI, a processor's sums of full-range weights could saturate.
            quantize_static(
                exact.name,
                path,
                reader,
                QuantFormat.QOperator,
                ["Conv"],
                per_channel=True,
                reduce_range=True,
                activation_type=QuantType.QUInt8,
            )
