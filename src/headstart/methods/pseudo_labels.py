"""Pseudo-labels: unlabelled rows of the same kind are labelled by the model, and then teach it (Lee 2013)."""

from dataclasses import dataclass

import numpy as np

from headstart.heads import links
from headstart.heads.linear import Linear, stacked
from headstart.heads.ridge import weighted_ridge
from headstart.methods.adaptation.self_training import spreading
from headstart.methods.contract import Goal, Learner, Method, View


@dataclass
class _Guessing:
    view: View
    goal: Goal

    def head(self, strength: float) -> Linear:
        features, targets, others = self.view.features, self.goal.targets, self.view.unlabelled
        first = weighted_ridge(features, targets, None, 1.0)
        factor = links.temperature("class", first.scores(features), targets) / 2
        guesses = spreading(others)(
            links.predict("class", factor * first.scores(others) + links.prior("class", targets))
        )
        sure = guesses.max(1) >= np.median(guesses.max(1))
        given = np.eye(self.goal.outputs, dtype=np.float32)[guesses[sure].argmax(1)]
        weights = np.repeat([1.0, min(1.0, 2 * len(targets) / len(given))], [len(targets), len(given)])
        head = weighted_ridge(
            stacked(features, others[np.flatnonzero(sure)]), np.vstack([targets, given]), weights, 1.0
        )
        return Linear(head.weights, head.bias - head.scores(features).mean(0))


class PseudoLabels(Method):
    name, needs = "pseudo-labels", "unlabelled"

    def applies(self, view: View, goal: Goal) -> bool:
        return view.unlabelled is not None and goal.task == "class"

    def seconds(self, view: View, goal: Goal) -> float:
        return 0.2 + view.unlabelled.shape[0] * min(view.features.shape[1], 1000) / 4e6

    def learner(self, view: View, goal: Goal) -> Learner:
        return _Guessing(view, goal)
