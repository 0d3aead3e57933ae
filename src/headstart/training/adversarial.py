"""Domain-adversarial training (Ganin et al. 2016)."""

import math

import torch
from torch import nn


def reversed_gradient(features: torch.Tensor, strength: float) -> torch.Tensor:
    """The same values, through which the gradient flows back times minus `strength`."""
    return features.detach() + strength * (features.detach() - features)


class DANNLoss(nn.Module):
    """A domain classifier's loss. It learns to tell two sets apart, while their features learn to stop it.

    Call it with a batch by `width` tensor for each set, and the share of training that is over. The reversal grows
    with that from 0 to `strength`. Give its parameters to the optimizer too.
    """

    def __init__(self, width: int, hidden: int = 512, strength: float = 1.0) -> None:
        super().__init__()
        self.strength = strength
        self.classifier = nn.Sequential(
            nn.Linear(width, hidden), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, 1)
        )

    def forward(self, source: torch.Tensor, target: torch.Tensor, progress: float = 1.0) -> torch.Tensor:
        strength = self.strength * (2 / (1 + math.exp(-10 * progress)) - 1)
        odds = self.classifier(reversed_gradient(torch.cat([source, target]), strength)).float()
        ours, theirs = odds[: len(source)], odds[len(source) :]
        return (nn.functional.softplus(ours).mean() + nn.functional.softplus(-theirs).mean()) / 2
