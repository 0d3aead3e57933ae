"""One decision tree, cut back by cost-complexity pruning (Breiman et al. 1984)."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.sparse import issparse
from sklearn.tree import DecisionTreeRegressor

from headstart.heads.trees import Trees
from headstart.methods.contract import Goal, Learner, Method, View


@dataclass
class _Pruned:
    view: View
    goal: Goal

    def head(self, strength: float) -> Trees:
        """A split stays if it removes the share `strength` of the targets' variance."""
        price = strength * float(self.goal.targets.var(0).mean())
        tree = DecisionTreeRegressor(
            ccp_alpha=price, min_samples_leaf=2, max_leaf_nodes=1000, random_state=self.goal.seed
        )
        return Trees.averaging([tree.fit(self.view.features, self.goal.targets)], self.goal.targets, self.goal.task)


class Tree(Method):
    name = "tree"

    def applies(self, view: View, goal: Goal) -> bool:
        return view.bare and not issparse(view.features)

    def promising(self, view: View, goal: Goal) -> bool:
        return view.plain_table

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (0.03, 0.01, 0.003, 0.001)

    def seconds(self, view: View, goal: Goal) -> float:
        return view.cells * (3 + goal.outputs / 3) / 1e6

    def learner(self, view: View, goal: Goal) -> Learner:
        return _Pruned(view, goal)
