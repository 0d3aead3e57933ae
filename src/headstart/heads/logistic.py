"""Logistic regression with an L2, L1 or elastic-net penalty; for a number, the same penalties on squared error."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from headstart.heads import links
from headstart.heads.linear import Linear


class Logistic:
    """Minimises the summed loss + penalty * (l1_share * |w| + (1 - l1_share) * w² / 2), from the last solution found.

    With an L1 term each weight is the difference of two that cannot be negative, so useless ones are exactly zero.
    """

    def __init__(self, features: Any, targets: np.ndarray, task: str, l1_share: float) -> None:
        self.features, self.targets, self.task, self.l1_share = features, targets, task, l1_share
        self.signs = np.array([1, -1] if l1_share else [1], np.float32)[:, None, None]
        self.solution = np.zeros((len(self.signs) * features.shape[1] + 1) * targets.shape[1])

    def _split(self, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        table = flat.astype(np.float32).reshape(-1, self.targets.shape[1])
        halves = table[1:].reshape(len(self.signs), -1, table.shape[1])
        # The bias is kept on the scale of a weight, or it alone would set the size of the steps.
        return halves, (self.signs * halves).sum(0), table[0] * self.features.shape[1] ** -0.5

    def head(self, penalty: float) -> Linear:
        offset = links.prior(self.task, self.targets).astype(np.float32)
        l1, l2 = penalty * self.l1_share, penalty * (1 - self.l1_share)

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            halves, weights, bias = self._split(flat)
            scores = self.features @ weights + (bias + offset)
            errors = (links.predict(self.task, scores) - self.targets).astype(np.float32)
            loss = links.losses(self.task, scores, self.targets).sum(dtype=float)
            slopes = self.signs * (self.features.T @ errors + l2 * weights) + l1
            loss += l1 * halves.sum(dtype=float) + l2 / 2 * np.square(weights).sum(dtype=float)
            return loss, np.concatenate([errors.sum(0) * self.features.shape[1] ** -0.5, slopes.ravel()], dtype=float)

        lowest = np.where(np.arange(len(self.solution)) < self.targets.shape[1], -np.inf, 0)
        options = {"maxiter": 300 if l1 else 100, "ftol": 1e-6 if l1 else 1e-4, "maxcor": 6}
        bounds = Bounds(lowest, np.inf) if l1 else None
        self.solution = minimize(
            objective, self.solution, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
        return Linear(*self._split(self.solution)[1:])
