"""Ridge regression on every view: it ranks them, and often is enough."""

from collections.abc import Sequence

from headstart.heads.ridge import Ridge
from headstart.methods.contract import Goal, Learner, Method, View


class RidgeProbe(Method):
    name = "ridge"
    closed_form = True

    def applies(self, view: View, goal: Goal) -> bool:
        return view.anchors is None and view.decomposable

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (30, 3, 0.3, 0.01) if view.plain_table else (10, 3, 1, 0.3, 0.1, 0.03)

    def seconds(self, view: View, goal: Goal) -> float:
        side = min(view.features.shape)
        return (side**3 / 5 + side * view.cells / 20 + side * view.rows * (goal.outputs + 30) / 4) / 1e9

    def learner(self, view: View, goal: Goal) -> Learner:
        return Ridge(view.spectrum, goal.targets)
