"""Held-out scores for one method on one view."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from headstart.data.folds import Folds
from headstart.heads import links
from headstart.heads.linear import Head
from headstart.methods.contract import Goal, Method, View
from headstart.planner.budget import Budget

LARGEST_GROUP = 300  # leaving out a larger one in closed form costs more than fitting again
KEPT_STRENGTHS = 3
ENOUGH_ROWS = 30  # for a standard error to mean something


@dataclass(eq=False)
class Candidate:
    """For each strength that is kept, the best first: `scores` for the scored rows, and their calibrated `losses`.

    A candidate with a `stopped` reason did not finish, and has neither. A tuned one has a `recipe`, and its view
    has features for the search's `shown` rows alone.
    """

    method: Any
    view: View
    strengths: list[float] = field(default_factory=list)
    scores: list[np.ndarray] = field(default_factory=list)
    losses: list[np.ndarray] = field(default_factory=list)
    heads: dict[float, Head] = field(default_factory=dict)
    seconds: float = 0.0
    stopped: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)
    beside: list[str] = field(default_factory=list)  # the tasks that shared its blocks

    @property
    def loss(self) -> float:
        return float(self.losses[0].mean())

    def settle(self, scores: list[np.ndarray], goal: Goal, folds: Folds) -> None:
        """Take the scores of each strength, and keep the best few."""
        targets = goal.targets[judged_rows(folds)]
        if goal.task == "class":
            scores = [each - each.mean(1, keepdims=True) for each in scores]
        losses = [links.losses(goal.task, calibrated(goal.task, each, targets), targets) for each in scores]
        best = np.argsort([each.mean() for each in losses], kind="stable")[:KEPT_STRENGTHS]
        self.strengths, self.scores, self.losses = (
            [each[at] for at in best] for each in (self.strengths, scores, losses)
        )

    def head(self, strength: float, goal: Goal) -> Head:
        """Fitted to all rows."""
        if strength not in self.heads:
            self.heads[strength] = self.method.learner(self.view, goal).head(strength)
        return self.heads[strength]


def standard_error(differences: np.ndarray, groups: np.ndarray) -> float:
    """Of the mean, where rows of one group may move together."""
    centred = differences - differences.mean()
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], centred)
    return float(np.sqrt(max((sums**2).sum() * len(sums) / max(1, len(sums) - 1), (centred**2).sum())) / len(centred))


def calibrated(task: str, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return links.prior(task, targets).astype(np.float32) + np.float32(links.temperature(task, scores, targets)) * scores


def in_closed_form(method: Method, folds: Folds) -> bool:
    return (
        method.closed_form
        and not folds.forward
        and (not len(folds.scored) or np.bincount(folds.groups[folds.scored]).max() <= LARGEST_GROUP)
    )


def planned_seconds(method: Method, view: View, goal: Goal, folds: Folds) -> float:
    return method.seconds(view, goal) * (1 if in_closed_form(method, folds) else len(folds.splits()))


def judged_rows(folds: Folds) -> np.ndarray:
    """The scored rows. Where no row can be held out, the training rows stand in, to give the scores a scale."""
    return folds.scored if len(folds.scored) else np.arange(len(folds.groups))


def _fold_by_fold(candidate: Candidate, goal: Goal, folds: Folds, rival: Candidate | None, budget: Budget) -> None:
    """With a `rival`, give up once it is clearly better on the rows scored so far, or the time is up."""
    targets, done = goal.targets[folds.scored], np.zeros(len(folds.scored), bool)
    candidate.scores = [np.zeros(targets.shape, np.float32) for _ in candidate.strengths]
    for number, (training, held) in enumerate(folds.splits()):
        if rival and done.sum() >= ENOUGH_ROWS:
            tried = [
                links.losses(goal.task, calibrated(goal.task, each[done], targets[done]), targets[done])
                for each in candidate.scores
            ]
            behind = min(tried, key=np.mean) - rival.losses[0][done]
            if behind.mean() > 2 * standard_error(behind, folds.groups[folds.scored][done]):
                candidate.stopped = f"clearly behind after {number} of {len(folds.splits())} folds"
        if rival and budget.over():
            candidate.stopped = "out of time"
        if candidate.stopped:
            return
        learner = candidate.method.learner(candidate.view.take(training), goal.take(training))
        for strength, scores in zip(candidate.strengths, candidate.scores, strict=True):
            scores[held] = learner.head(strength).scores(candidate.view.features[folds.scored[held]])
        done[held] = True


def validate(
    method: Method, view: View, goal: Goal, folds: Folds, budget: Budget, rival: Candidate | None = None
) -> Candidate:
    start, strengths = time.perf_counter(), list(method.strengths(view, goal))
    if goal.settings.strength and method.name != "fade":
        strengths = [goal.settings.strength]
    candidate = Candidate(method, view, strengths if len(folds.scored) else [strengths[len(strengths) // 2]])
    learner: Any = None
    if not len(folds.scored):
        candidate.scores = [candidate.head(candidate.strengths[0], goal).scores(view.features)]
    elif in_closed_form(method, folds):
        learner = method.learner(view, goal)
        candidate.scores = [learner.left_out(each, folds.groups, folds.scored) for each in strengths]
    else:
        _fold_by_fold(candidate, goal, folds, rival, budget)
    if not candidate.stopped:
        candidate.settle(candidate.scores, goal, folds)
        if learner:
            candidate.heads = {each: learner.head(each) for each in candidate.strengths}
    candidate.seconds = time.perf_counter() - start
    return candidate
