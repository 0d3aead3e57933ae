"""Logistic regression, with the penalty that the settings name."""

from collections.abc import Sequence

from scipy.sparse import issparse

from headstart.heads.logistic import Logistic
from headstart.methods.contract import Goal, Learner, Method, View
from headstart.settings import PENALTIES


class LogisticProbe(Method):
    name = "logistic"

    def promising(self, view: View, goal: Goal) -> bool:
        if goal.settings.penalty != "l2":
            return not issparse(view.features)
        if view.pretrained:
            return goal.task == "multilabel" and view.rows >= 500
        return view.plain_table and goal.task != "number"

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (3, 0.3, 0.03) if goal.settings.penalty == "l2" else (1, 0.3, 0.1, 0.03)

    def seconds(self, view: View, goal: Goal) -> float:
        steps = 100 if goal.settings.penalty == "l2" else 1000
        return steps * goal.outputs * (view.cells / 10 + 30 * view.rows + 60 * view.features.shape[1]) / 1e9

    def learner(self, view: View, goal: Goal) -> Learner:
        return Logistic(view.features, goal.targets, goal.task, PENALTIES[goal.settings.penalty])
