"""A head that starts from the source's, and is held near it (Kuzborskij and Orabona 2013)."""

from collections.abc import Sequence

import numpy as np

from headstart.heads.linear import Linear
from headstart.heads.ridge import Ridge
from headstart.methods.contract import Goal, Learner, View
from headstart.methods.related.pool import Borrowing, source_head


class _Corrected:
    """Ridge on what the source's head gets wrong."""

    def __init__(self, view: View, goal: Goal) -> None:
        start = source_head(view)
        self.start = Linear(start.weights, start.bias - start.scores(view.features).mean(0))
        self.scores = self.start.scores(view.features)
        self.ridge = Ridge(view.spectrum, goal.targets - self.scores)

    def head(self, strength: float) -> Linear:
        correction = self.ridge.head(strength)
        return Linear(self.start.weights + correction.weights, self.start.bias + correction.bias)

    def left_out(self, strength: float, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.scores[rows] + self.ridge.left_out(strength, groups, rows)


class FromSource(Borrowing):
    name = "from-source"
    closed_form = True

    def applies(self, view: View, goal: Goal) -> bool:
        return super().applies(view, goal) and view.decomposable

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (30, 10, 3, 1)

    def learner(self, view: View, goal: Goal) -> Learner:
        return _Corrected(view, goal)
