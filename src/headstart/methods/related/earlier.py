"""A head of the model that `--source` names: as it is for the same classes, and as features for others."""

from collections.abc import Sequence

import numpy as np

from headstart.heads.linear import Chained, Linear
from headstart.methods.contract import Goal, Learner, Method, View
from headstart.methods.related.pool import Fixed
from headstart.methods.related.source_scores import OnScores


class EarlierHead(Method):
    name, needs = "source-model", "model"
    closed_form = True

    def applies(self, view: View, goal: Goal) -> bool:
        return view.earlier is not None

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (0,) if view.earlier and view.earlier.same.any() else (10, 1)

    def seconds(self, view: View, goal: Goal) -> float:
        return 0.0

    def learner(self, view: View, goal: Goal) -> Learner:
        assert view.earlier
        head, same = view.earlier.head, view.earlier.same
        if not same.any():
            return OnScores(head, view, goal)
        return Fixed(Chained(head, Linear(same, np.zeros(goal.outputs))), view)
