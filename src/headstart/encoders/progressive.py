"""Progressive networks: a new column that reads every block of the frozen earlier ones (Rusu et al. 2016)."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from headstart.encoders.pooling import channel_axis
from headstart.parts import part


class Lateral(nn.Module):
    """It starts at zero, where the column is what it would be alone."""

    def __init__(self, weight: np.ndarray) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(weight), False)

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)

    def forward(self, hidden: torch.Tensor, axis: int) -> torch.Tensor:
        return (hidden.movedim(axis, -1) @ self.weight).movedim(-1, axis)


class _Frozen:
    """Keeps a network out of its owner's modules, so that it is never trained or copied."""

    def __init__(self, backbone: Any) -> None:
        self.backbone = backbone

    def __deepcopy__(self, _: Any) -> "_Frozen":
        return self


def columns_of(backbone: Any) -> list[Any]:
    """The oldest first."""
    return (
        [*columns_of(backbone.earlier.backbone), backbone.column] if isinstance(backbone, Progressive) else [backbone]
    )


def _places(column: Any) -> list[nn.Module]:
    """Its blocks. The last one of a user's module ends where the module does."""
    return column.blocks() + [column.model] * hasattr(column, "adopt")


def _tensor(hidden: Any) -> torch.Tensor:
    return hidden if torch.is_tensor(hidden) else hidden[0]


def activations(backbone: Any, batch: dict[str, Any]) -> list[list[tuple[torch.Tensor, int]]]:
    """For each column, each block's output and its axis of channels."""
    found: list[list[Any]] = [[] for _ in columns_of(backbone)]

    def keep(own: list[Any], block: nn.Module, _given: Any, hidden: Any) -> None:
        own.append((_tensor(hidden), channel_axis(_tensor(hidden), block)))

    with ExitStack() as stack, torch.no_grad():
        for own, column in zip(found, columns_of(backbone), strict=True):
            for block in _places(column):
                stack.enter_context(block.register_forward_hook(partial(keep, own)))
        backbone(**batch)
    return found


@part("progressive")
class Progressive(nn.Module):
    """`laterals` has, for each earlier column, a matrix from each of its blocks to the same block of `column`."""

    def __init__(self, column: Any, earlier: Any, laterals: list[list[np.ndarray]]) -> None:
        super().__init__()
        self.column, self.earlier = column, _Frozen(earlier)
        self.laterals: Any = nn.ModuleList(nn.ModuleList(map(Lateral, each)) for each in laterals)
        self.eval()

    @classmethod
    def beside(cls, earlier: Any, column: Any, batch: dict[str, Any]) -> "Progressive":
        (ours,) = activations(column, batch)
        laterals = [
            [
                np.zeros((old.shape[axis], new.shape[axis]), np.float32)
                for (old, axis), (new, _) in zip(each, ours, strict=False)
            ]
            for each in activations(earlier, batch)
        ]
        return cls(column, earlier, laterals)

    def settings(self) -> dict[str, Any]:
        laterals = [[each.weight.detach().cpu().numpy() for each in own] for own in self.laterals]
        return {"column": self.column, "earlier": self.earlier.backbone, "laterals": laterals}

    def blocks(self) -> list[nn.Module]:
        return list(self.column.blocks())

    def cut(self, depth: int) -> None:
        """Its laterals need every block."""

    def forward(self, **batch: Any) -> Any:
        theirs = activations(self.earlier.backbone.to(self.laterals[0][0].weight.device), batch)

        def join(at: int, _block: nn.Module, _given: Any, hidden: Any) -> Any:
            added = sum(own[at](*old[at]) for own, old in zip(self.laterals, theirs, strict=True) if at < len(own))
            return hidden + added if torch.is_tensor(hidden) else (hidden[0] + added, *hidden[1:])

        with ExitStack() as stack:
            for at, block in enumerate(_places(self.column)):
                stack.enter_context(block.register_forward_hook(partial(join, at), prepend=True))
            return self.column(**batch)
