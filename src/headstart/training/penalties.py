"""Terms to add to a loss, which keep weights small or keep a model near the one it started from."""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from headstart.recipe import Recipe


class _Penalty:
    """On the matrices of a module that are not frozen, or on the weights that are listed. Call it for its value."""

    def __init__(self, weights: nn.Module | Iterable[torch.Tensor], strength: float) -> None:
        if isinstance(weights, nn.Module):
            weights = (each for each in weights.parameters() if each.requires_grad and each.ndim > 1)
        self.weights, self.strength = list(weights), strength


class L2(_Penalty):
    """strength / 2 * sum(w²)."""

    def __call__(self) -> Any:
        return self.strength / 2 * sum(each.square().sum() for each in self.weights)


class L1(_Penalty):
    """strength * sum(|w|). Its gradient never lands on zero: for exact zeros, call `shrink` in its place."""

    def __call__(self) -> Any:
        return self.strength * sum(each.abs().sum() for each in self.weights)

    def shrink(self, rate: float) -> None:
        """The proximal step, to follow the optimizer's step of that learning rate."""
        for each in self.weights:
            each.detach().copy_(nn.functional.softshrink(each.detach(), rate * self.strength))


class L2SP(_Penalty):
    """strength / 2 * sum((w - w0)²), where w0 are the weights as they are now (Li, Grandvalet and Davoine 2018)."""

    def __init__(self, weights: nn.Module | Iterable[torch.Tensor], strength: float) -> None:
        super().__init__(weights, strength)
        self.start = [each.detach().clone() for each in self.weights]

    def __call__(self) -> Any:
        pairs = zip(self.weights, self.start, strict=True)
        return self.strength / 2 * sum((now - then.to(now.device)).square().sum() for now, then in pairs)


def weight_penalties(recipe: Recipe, whole: nn.Module, pretrained: nn.Module) -> list[L2 | L2SP]:
    kinds: Any = (L2, whole, recipe.l2), (L2SP, pretrained, recipe.l2sp)
    return [kind(module, strength) for kind, module, strength in kinds if strength]


def divergence(outputs: torch.Tensor, source: torch.Tensor, temperature: float | None = None) -> torch.Tensor:
    """Between two batch by width tensors: of softened logits (Hinton et al. 2015), or else the squared distance."""
    if temperature is None:
        return (outputs - source).square().sum(-1).mean()
    ours, theirs = ((each / temperature).log_softmax(-1) for each in (outputs, source))
    return temperature**2 * nn.functional.kl_div(ours, theirs, reduction="batchmean", log_target=True)


class Distillation:
    """Keeps a model's outputs near those of a frozen copy of `source` (Li and Hoiem 2016).

    Call it with the inputs and the model's outputs for them. With `temperature=None` they are features or numbers.
    """

    def __init__(self, source: nn.Module, strength: float = 1.0, temperature: float | None = 2.0) -> None:
        self.source = copy.deepcopy(source).eval().requires_grad_(False)
        self.strength, self.temperature = strength, temperature

    def __call__(self, inputs: Any, outputs: torch.Tensor) -> torch.Tensor:
        return self.strength * divergence(outputs, self.source.to(outputs.device)(inputs), self.temperature)
