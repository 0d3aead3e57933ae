"""Early stopping, and the weights that it and others put aside."""

import torch
from torch import nn

Weights = dict[str, torch.Tensor]


def statistics(model: nn.Module) -> Weights:
    return {name: each for name, each in model.named_buffers() if ".running_" in f".{name}"}


def moving(model: nn.Module) -> Weights:
    """What training can change: the weights that are not frozen, and normalisation statistics."""
    return {name: each.detach() for name, each in model.named_parameters() if each.requires_grad} | statistics(model)


def snapshot(model: nn.Module) -> Weights:
    return {name: each.clone() for name, each in moving(model).items()}


def put_back(model: nn.Module, weights: Weights) -> None:
    for name, each in moving(model).items():
        each.copy_(weights[name])


class EarlyStopping:
    """Call it with each epoch's held-out loss: it says when `patience` epochs have brought no new best."""

    def __init__(self, model: nn.Module, patience: int = 3) -> None:
        self.model, self.patience = model, patience
        self.losses: list[float] = []
        self.best: Weights = {}

    def __call__(self, loss: float) -> bool:
        if loss < min(self.losses, default=float("inf")):
            self.best = snapshot(self.model)
        self.losses.append(float(loss))
        return len(self.losses) - 1 - self.losses.index(min(self.losses)) >= self.patience

    def restore(self) -> None:
        """Go back to the weights of the best epoch."""
        if self.best:
            put_back(self.model, self.best)
