"""A student under a linear head, and the loss of a batch of labelled rows."""

from typing import Any

import numpy as np
import torch
from torch import nn

from headstart.encoders import machine
from headstart.heads import links
from headstart.heads.linear import Linear, Scaler
from headstart.recipe import Recipe
from headstart.training.student import Student

UNEQUAL = 5  # past this ratio of the commonest class to the rarest, rare rows count for more


def tensor(values: Any) -> torch.Tensor:
    return torch.tensor(np.asarray(values, np.float32), device=machine.device())


def row_losses(task: str, scores: torch.Tensor, targets: torch.Tensor, smoothing: float = 0.0) -> torch.Tensor:
    if task == "class":
        return nn.functional.cross_entropy(scores, targets, reduction="none", label_smoothing=smoothing)
    if task == "multilabel":
        soft = targets * (1 - smoothing) + smoothing * targets.mean()
        return nn.functional.binary_cross_entropy_with_logits(scores, soft, reduction="none").sum(1)
    return 0.5 * (scores - targets).square().sum(1)


def balancing(task: str, targets: np.ndarray) -> np.ndarray:
    """Row weights that go half way, in logarithms, to equal classes. Calibration restores the true shares."""
    counts = targets.sum(0)
    if task != "class" or counts.max() <= UNEQUAL * counts[counts > 0].min():
        return np.ones(len(targets))
    weights = (targets @ counts) ** -0.5
    return weights / weights.mean()


def gain_for(task: str, outputs: int) -> float:
    """A low gain leaves the head unsure, so that the features have to move. A confident probe gives no gradient."""
    return {"class": 1.8 * float(np.log(max(outputs, 2.5))), "multilabel": 4.0, "number": 1.0}[task]


class Lesson(nn.Module):
    """Scores are `gain` times the head's output on scaled features, so that one learning rate suits any head.

    Each of `terms` is called with this lesson, the batch's rows, their scaled features and the run's progress, and
    adds to the loss.
    """

    def __init__(self, student: Student, scaler: Scaler, task: str, outputs: int, recipe: Recipe) -> None:
        super().__init__()
        self.student, self.task, self.recipe = student, task, recipe
        self.set_scaler(scaler)
        self.head, self.gain = nn.Linear(len(scaler.mean), outputs, device=machine.device()), 1.0
        self.terms: list[Any] = []
        self.helpers = nn.ModuleList()  # what the terms train beside the student

    def set_scaler(self, scaler: Scaler) -> None:
        self.scaler, self.mean, self.scale = scaler, tensor(scaler.mean), tensor(scaler.scale)

    def set_rows(self, rows: np.ndarray, targets: np.ndarray, prior: np.ndarray) -> None:
        self.rows, self.targets, self.prior = rows, tensor(targets), tensor(prior)
        self.blind = max(1e-3, float(links.losses(self.task, np.tile(prior, (len(rows), 1)), targets).mean()))
        self.weights = tensor(balancing(self.task, targets))

    def set_head(self, head: Linear) -> None:
        self.head.weight.detach().copy_(tensor(head.weights.T / self.gain))
        self.head.bias.detach().copy_(tensor(head.bias / self.gain))

    def linear(self) -> Linear:
        return Linear(*(self.gain * each.detach().cpu().numpy() for each in (self.head.weight.T, self.head.bias)))

    def features(self, rows: np.ndarray, augment: str = "none") -> torch.Tensor:
        scaled = (self.student(rows, augment) - self.mean) / self.scale
        return nn.functional.normalize(scaled, eps=1e-6) if self.scaler.unit else scaled

    def scores(self, features: torch.Tensor) -> torch.Tensor:
        return self.gain * self.head(nn.functional.dropout(features, self.recipe.dropout)).float() + self.prior

    def forward(self, batch: np.ndarray, progress: float) -> torch.Tensor:
        rows = self.rows[batch]
        features = self.features(rows, self.recipe.augment)
        losses = row_losses(self.task, self.scores(features), self.targets[batch], self.recipe.smoothing)
        return (losses * self.weights[batch]).mean() + sum(each(self, rows, features, progress) for each in self.terms)
