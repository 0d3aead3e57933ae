"""Logistic regression on directions, once the spread within classes has been evened out.

Whitening shrinks what varies inside a class, such as phrasing or lighting. Rows are then put back to length 1, so
that an unusual one does not get extreme scores.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import issparse

from headstart.heads.linear import Whitened
from headstart.heads.logistic import Logistic
from headstart.methods.contract import Goal, Learner, Method, View


class _WhitenedLogistic:
    def __init__(self, view: View, goal: Goal) -> None:
        means = goal.targets.T @ view.features / np.maximum(goal.targets.sum(0), 1)[:, None]
        residuals = view.features - goal.targets @ means
        identity = np.eye(residuals.shape[1], dtype=np.float32)
        self.whitening = solve_triangular(cholesky(residuals.T @ residuals + identity), identity)
        self.logistic = Logistic(Whitened(self.whitening).expand(view.features), goal.targets, goal.task, 0)

    def head(self, strength: float) -> Whitened:
        return Whitened(self.whitening, self.logistic.head(strength))


class WhitenedProbe(Method):
    name = "whitened"

    def applies(self, view: View, goal: Goal) -> bool:
        return view.bare and goal.task == "class" and not issparse(view.features)

    def promising(self, view: View, goal: Goal) -> bool:
        return view.pretrained and (goal.outputs >= 10 or view.rows >= 500)

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (0.3, 0.03)

    def seconds(self, view: View, goal: Goal) -> float:
        width = view.features.shape[1]
        return (
            width * (view.cells + width**2) / 20 + 40 * goal.outputs * (view.cells / 10 + 30 * view.rows + 60 * width)
        ) / 1e9

    def learner(self, view: View, goal: Goal) -> Learner:
        return _WhitenedLogistic(view, goal)
