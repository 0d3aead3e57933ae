"""Ridge regression on every view: it ranks them, and often is enough."""

from collections.abc import Sequence
from dataclasses import dataclass

from headstart.heads.linear import Linear
from headstart.heads.ridge import Ridge, weighted_ridge
from headstart.methods.contract import Goal, Learner, Method, View


@dataclass
class _Weighted:
    view: View
    goal: Goal

    def head(self, strength: float) -> Linear:
        return weighted_ridge(self.view.features, self.goal.targets, self.goal.weights, strength)


class RidgeProbe(Method):
    name = "ridge"
    closed_form = weighs = True

    def applies(self, view: View, goal: Goal) -> bool:
        return view.bare and view.decomposable

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (30, 3, 0.3, 0.01) if view.plain_table else (10, 3, 1, 0.3, 0.1, 0.03)

    def seconds(self, view: View, goal: Goal) -> float:
        side = min(view.features.shape)
        return (side**3 / 5 + side * view.cells / 20 + side * view.rows * (goal.outputs + 30) / 4) / 1e9

    def learner(self, view: View, goal: Goal) -> Learner:
        return Ridge(view.spectrum, goal.targets) if goal.weights is None else _Weighted(view, goal)
