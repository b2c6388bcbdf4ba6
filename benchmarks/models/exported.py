"""Writes PyTorch networks as ONNX files. It runs as a process of its own, so PyTorch's threads join no race."""

from __future__ import annotations

import sys
import warnings
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn


def _normalized(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


def _twice(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_normalized(inputs, outputs, 3, stride), nn.ReLU(), _normalized(outputs, outputs, 3))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = _twice(inputs, outputs, stride=outputs // inputs)
        self.shortcut = nn.Identity() if inputs == outputs else _normalized(inputs, outputs, 1, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def _resnet18() -> nn.Module:
    stem = _normalized(3, 64, 7, stride=2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    blocks = (_Residual(*widths) for widths in pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512)))
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))


class _UNet(nn.Module):
    """Five levels of 32 to 512 channels, with learned upsampling."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256, 512)) -> None:
        super().__init__()
        self.down = nn.ModuleList(_twice(*pair) for pair in pairwise((3, *widths)))
        self.up = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, 2) for pair in pairwise(widths[::-1]))
        self.merge = nn.ModuleList(_twice(*pair) for pair in pairwise(widths[::-1]))
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for down in self.down:
            skips.append(x := torch.relu(down(nn.functional.max_pool2d(x, 2) if skips else x)))
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1], strict=True):
            x = torch.relu(merge(torch.cat([skip, up(x)], 1)))
        return self.head(x)


_NETWORKS = {"resnet18": (_resnet18, 224), "unet": (_UNet, 256)}


def export(path: Path) -> None:
    """The network that the file is named after, with seeded random weights."""
    make, size = _NETWORKS[path.stem]
    torch.manual_seed(0)
    network = make()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():  # With real statistics the signal does not fade, so a wrong layer shows in the output.
        network(torch.rand(2, 3, 96, 96))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(network.eval(), (torch.zeros(1, 3, size, size),), path, input_names=["x"], dynamo=False)


if __name__ == "__main__":
    export(Path(sys.argv[1]))
