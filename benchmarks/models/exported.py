"""Writes PyTorch networks as ONNX files. It runs as a process of its own, so PyTorch's threads join no race."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

_Body = Callable[[int, int, int], nn.Module]


def _normalized(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


def _twice(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_normalized(inputs, outputs, 3, stride), nn.ReLU(), _normalized(outputs, outputs, 3))


def _bottleneck(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    narrow = outputs // 4
    first, second = _normalized(inputs, narrow, 1), _normalized(narrow, narrow, 3, stride)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), _normalized(narrow, outputs, 1))


class _Residual(nn.Module):
    def __init__(self, body: _Body, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = body(inputs, outputs, stride)
        self.shortcut = nn.Identity() if inputs == outputs else _normalized(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.shortcut(x))


def _resnet(body: _Body, first_width: int, depths: tuple[int, ...]) -> nn.Module:
    stem = _normalized(3, 64, 7, stride=2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    widths = [64, *(first_width << stage for stage, depth in enumerate(depths) for _ in range(depth))]
    blocks = (_Residual(body, a, b, 2 if index and a != b else 1) for index, (a, b) in enumerate(pairwise(widths)))
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 1000))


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


_NETWORKS = {
    "resnet18": (partial(_resnet, _twice, 64, (2, 2, 2, 2)), 224),
    "resnet50": (partial(_resnet, _bottleneck, 256, (3, 4, 6, 3)), 224),
    "unet": (_UNet, 256),
}


def network(name: str) -> nn.Module:
    """With seeded random weights."""
    torch.manual_seed(0)
    made = _NETWORKS[name][0]()
    for module in made.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():  # With real statistics the signal does not fade, so a wrong layer shows in the output.
        made(torch.rand(2, 3, 96, 96))
    return made.eval()


def export(path: Path, shape: tuple[int, ...] | None = None) -> None:
    """The network that the file is named after, by default for one image of its usual size."""
    size = _NETWORKS[path.stem][1]
    image = torch.zeros(shape or (1, 3, size, size))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(network(path.stem), (image,), path, input_names=["x"], dynamo=False)


if __name__ == "__main__":
    export(Path(sys.argv[1]))
