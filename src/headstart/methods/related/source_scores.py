"""For a source of another task: what its head says of a row becomes that row's features."""

from collections.abc import Sequence

import numpy as np

from headstart.heads.linear import Chained, Head
from headstart.heads.ridge import Ridge
from headstart.heads.spectrum import Spectrum
from headstart.methods.contract import Goal, Learner, View
from headstart.methods.related.pool import Borrowing, source_head


class OnScores:
    def __init__(self, first: Head, view: View, goal: Goal) -> None:
        scores = first.scores(view.features)
        self.first, self.size = first, float(scores.var(0).sum()) or 1.0
        self.ridge = Ridge(Spectrum(scores), goal.targets)

    def head(self, strength: float) -> Chained:
        return Chained(self.first, self.ridge.head(strength * self.size))

    def left_out(self, strength: float, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.ridge.left_out(strength * self.size, groups, rows)


class SourceScores(Borrowing):
    name = "source-scores"
    closed_form = True

    def applies(self, view: View, goal: Goal) -> bool:
        return view.related is not None and not view.related.same_task

    def strengths(self, view: View, goal: Goal) -> Sequence[float]:
        return (10, 1)

    def learner(self, view: View, goal: Goal) -> Learner:
        return OnScores(source_head(view), view, goal)
