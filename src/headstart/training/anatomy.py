"""Where a network's weights lie, and what work they do. A level is a block and what leads up to it, counted from 1."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import nn

from headstart.training.student import Student


@dataclass
class Anatomy:
    """For each level: its `gflop` for one position of input, and the size of its matrices.

    What follows the last block is one level more.
    """

    levels: dict[nn.Module, int] = field(default_factory=dict)
    gflop: Counter[int] = field(default_factory=Counter)
    weights: Counter[int] = field(default_factory=Counter)
    width: int = 0

    @property
    def transformer(self) -> bool:
        return any(isinstance(each, nn.LayerNorm) or "RMSNorm" in type(each).__name__ for each in self.levels)


def anatomy_of(student: Student) -> Anatomy:
    """From watching one pass, since the order in which modules are declared need not be the order they run in."""
    found, passed = Anatomy(), [1]
    positions = student.network.frontend.positions(student.windows(0)[0])

    def enter(module: nn.Module, *_: Any) -> None:
        found.levels.setdefault(module, passed[0])

    def count(module: Any, _given: Any, output: torch.Tensor) -> None:
        channels = getattr(module, "out_channels", None) or output.shape[-1]
        found.gflop[passed[0]] += 2e-9 * output.numel() * module.weight.numel() / channels / positions
        found.weights[passed[0]] += module.weight.numel()

    def leave(at: int, *_: Any) -> None:
        passed[0] = at + 1

    with ExitStack() as stack, torch.no_grad():
        for module in student.backbone.modules():
            stack.enter_context(module.register_forward_pre_hook(enter))
            if is_product(module):
                stack.enter_context(module.register_forward_hook(count))
        for at, block in enumerate(student.backbone.blocks(), 1):
            stack.enter_context(block.register_forward_hook(partial(leave, at)))
        found.width = student.network.run(student.batch([(0, 0)]), [student.tap])[student.tap].shape[-1]
    if hasattr(student.backbone, "decode"):  # its output is as wide as its vocabulary
        found.width = student.backbone.model.config.hidden_size
    for module in [each for each in found.levels if isinstance(each, nn.MultiheadAttention)]:
        found.levels[module.out_proj] = found.levels[module]  # it is used without being called
    return found


def is_product(module: nn.Module) -> bool:
    return isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d) or type(module).__name__ == "Conv1D"
