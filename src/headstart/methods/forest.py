"""Extremely randomised trees (Geurts et al. 2006), for tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.ensemble import ExtraTreesRegressor

from headstart.heads.trees import Trees
from headstart.methods.contract import Goal, Learner, View
from headstart.methods.tree import Tree

TREES = 120
MOST_ROWS = 20_000  # for one tree


@dataclass
class _Grown:
    view: View
    goal: Goal

    def head(self, strength: float) -> Trees:
        """`strength` is the fewest rows in a leaf."""
        features, targets = self.view.features, self.goal.targets
        forest = ExtraTreesRegressor(
            TREES,
            min_samples_leaf=max(1, round(strength), min(self.view.rows, MOST_ROWS) * self.goal.outputs // 10_000),
            max_features=0.5 if features.shape[1] <= 50 else "sqrt",
            n_jobs=-1 if self.view.cells > 20_000 else 1,
            bootstrap=self.view.rows > MOST_ROWS,
            max_samples=MOST_ROWS if self.view.rows > MOST_ROWS else None,
            random_state=self.goal.seed,
        )
        return Trees.averaging(
            forest.fit(
                features, targets.squeeze(1) if self.goal.outputs == 1 else targets, self.goal.weights
            ).estimators_,
            targets,
            self.goal.task,
        )


class Forest(Tree):
    name = "forest"
    weighs = True

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (2,)

    def seconds(self, view: View, goal: Goal) -> float:
        return 0.1 + min(view.rows, MOST_ROWS) * min(view.features.shape[1], 50) * (4 + goal.outputs) / 1e6

    def learner(self, view: View, goal: Goal) -> Learner:
        return _Grown(view, goal)
