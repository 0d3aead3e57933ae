"""Small untrained networks, for learning from scratch."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from headstart.encoders.backbones import OwnModule, quietly
from headstart.encoders.frontends import Pictures, Verbatim
from headstart.encoders.network import Network
from headstart.parts import part

WIDTH = 256


def _convolution(before: int, after: int, halves: bool) -> list[nn.Module]:
    pooling = [nn.MaxPool2d(2, ceil_mode=True)] * halves
    return [nn.Conv2d(before, after, 3, padding=1, bias=False), *pooling, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]


def _dense(before: int) -> list[nn.Module]:
    return [nn.Linear(before, WIDTH, bias=False), nn.BatchNorm1d(WIDTH), nn.ReLU()]


def _layers(channels: int, side: int) -> list[nn.Module]:
    if not side:
        return [nn.BatchNorm1d(channels), *_dense(channels), *_dense(WIDTH)]
    stages = [(channels, 32, True), (32, 64, side > 40), (64, 64, True), (64, 128, True)]
    for _ in range(sum(halves for *_, halves in stages)):
        side = -(-side // 2)
    return [
        *(layer for each in stages for layer in _convolution(*each)),
        nn.Flatten(),
        *_dense(128 * side**2),
    ]


@part("small-network")
class SmallNetwork(OwnModule):
    """Four convolutions and a dense layer for pictures of `side` pixels; with no side, two dense layers for a table."""

    def __init__(self, channels: int, side: int = 0) -> None:
        with quietly():
            super().__init__(nn.Sequential(*_layers(channels, side)))
        self.shape = [channels, side]

    def forward(self, **batch: Any) -> Any:
        (given,) = batch.values()
        return self.model(given.contiguous(memory_format=torch.channels_last) if given.ndim == 4 else given)

    def write(self, folder: Path) -> None:
        super().write(folder)
        (folder / "shape.json").write_text(json.dumps(self.shape), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "SmallNetwork":
        network = cls(*json.loads((folder / "shape.json").read_bytes()))
        network.model.load_state_dict(load_file(folder / "model.safetensors"))
        return network


def small_network(name: str, frontend: Pictures | None, columns: int) -> Network:
    """For pictures as this frontend gives them, or else for so many columns of numbers."""
    backbone = SmallNetwork(len(frontend.mean), frontend.height) if frontend else SmallNetwork(columns)
    return Network(name, "", "untrained", frontend or Verbatim(), backbone)
