"""The candidates for one target."""

from dataclasses import replace

import numpy as np

from headstart.data.dataset import Labels
from headstart.data.folds import plan_folds
from headstart.errors import UserError
from headstart.heads import links
from headstart.heads.metrics import metric_name
from headstart.methods import METHODS
from headstart.methods.contract import Goal, Method, View
from headstart.planner.budget import Budget
from headstart.planner.request import NO_TRANSFER, Request
from headstart.planner.selection import Blend, Selector
from headstart.planner.validation import Candidate, judged_rows, planned_seconds, validate

ROOM = 0.10  # below this share of errors, another encoder is unlikely to pay


class Search:
    """`rows` are the data's rows that have a label for this target. `groups` has every row's group."""

    def __init__(self, labels: Labels, groups: np.ndarray, request: Request, budget: Budget) -> None:
        self.labels, self.target, self.all_groups, self.request, self.budget = (
            labels,
            labels.target,
            groups,
            request,
            budget,
        )
        self.rows = np.flatnonzero(labels.known)
        self.goal = Goal(self.target.task, labels.matrix[self.rows].astype(np.float32), request.settings, request.seed)
        self.folds = plan_folds(
            self.goal.task, self.goal.targets, groups[self.rows], request.settings.folds, request.seed
        )
        self.judged = judged_rows(self.folds)
        self.metric = metric_name(self.goal.task, request.metric)
        self.candidates: list[Candidate] = []
        self._blends: dict[int, Blend] = {}

    @property
    def learnable(self) -> bool:
        return bool(np.ptp(self.goal.targets, axis=0).any())

    @property
    def finished(self) -> list[Candidate]:
        return [each for each in self.candidates if not each.stopped]

    @property
    def plain(self) -> list[Candidate]:
        return [each for each in self.finished if not each.view.pretrained]

    @property
    def eligible(self) -> list[Candidate]:
        """The candidates that may ship. A method that the user names is obeyed, and the guard then only reports."""
        asked, heads = self.request.methods, self.request.heads
        chosen = [each for each in self.finished if not heads or each.method.name in heads]
        if (asked or not len(self.folds.scored)) and NO_TRANSFER not in asked:
            transferred = {each.view.kind for each in self.finished if each.view.pretrained}
            chosen = [each for each in chosen if each.view.pretrained or each.view.kind not in transferred]
        return chosen

    def selector(self, rows: np.ndarray | None = None) -> Selector:
        rows = np.arange(len(self.judged)) if rows is None else rows
        return Selector(self.goal, self.goal.targets[self.judged], self.folds.groups[self.judged], rows)

    def _run(self, method: Method, view: View, regardless: bool = False) -> None:
        if any(each.method is method and each.view is view for each in self.candidates):
            return
        rivals = [each for each in self.finished if each.view.branch == view.branch]
        regardless = regardless or not rivals
        seconds = planned_seconds(method, view, self.goal, self.folds)
        if self.budget.spend(f"{method.name} on {view.branch}, {view.tap}", seconds, regardless):
            rival = None if regardless or method.closed_form else min(rivals, key=lambda each: each.loss)
            self.candidates.append(validate(method, view, self.goal, self.folds, self.budget, rival))

    def _unasked(self, view: View) -> list[Method]:
        return [each for each in METHODS.values() if each.applies(view, self.goal) and each.promising(view, self.goal)]

    def add(self, views: list[View]) -> None:
        """Rank views of all the data's rows with the closed-form heads, or else with the first head that applies."""
        for view in [each.take(self.rows) for each in views] if self.learnable else ():
            methods = self._unasked(view)
            for method in [each for each in methods if each.closed_form] or methods[:1]:
                self._run(method, view)
            view.forget()

    def finish(self) -> None:
        """The heads that the user named; and the costly ones, without transfer and on the best pretrained view."""
        ranked = [each.view for each in sorted(self.finished, key=lambda each: each.loss)]
        for name in self.request.heads if self.learnable else ():
            suited = [each for each in ranked if METHODS[name].applies(each, self.goal)]
            for view in {each.branch: each for each in reversed(suited)}.values():
                self._run(METHODS[name], view, regardless=True)
            if not any(each.method.name == name for each in self.eligible):
                raise UserError(f"The method {name} does not apply to this data with these encoders.")
        best = [each for each in ranked if each.pretrained and each.anchors is None][:1]
        wanted = best and not self.request.heads and (self.goal.settings.penalty != "l2" or self.has_room())
        for view in dict.fromkeys([each for each in ranked if not each.pretrained] + (best if wanted else [])):
            for method in self._unasked(view) if len(self.folds.scored) else ():
                self._run(method, view)

    def _so_far(self) -> Blend:
        if len(self.finished) not in self._blends:
            self._blends[len(self.finished)] = self.selector().blend(self.finished)
        return self._blends[len(self.finished)]

    def has_room(self) -> bool:
        """Whether enough is still wrong for more work to be likely to pay."""
        if not len(self.folds.scored) or not self.learnable:
            return False
        scores = self._so_far().scores(np.arange(len(self.judged)))
        targets = self.goal.targets[self.judged]
        if self.goal.task == "class":
            right = targets[np.arange(len(targets)), scores.argmax(1)]
            recalls = right @ targets[:, targets.any(0)] / targets.sum(0)[targets.any(0)]
            return bool(1 - min(right.mean(), recalls.mean()) > ROOM)
        blind = np.tile(links.prior(self.goal.task, targets), (len(targets), 1))
        return bool(
            links.losses(self.goal.task, scores, targets).mean()
            > ROOM * links.losses(self.goal.task, blind, targets).mean()
        )

    def would_gain(self, subset: np.ndarray, views: list[View]) -> bool:
        """Whether `views` of a subset of the data add to the blend's main members, refitted on that subset."""
        labels = replace(self.labels, matrix=self.labels.matrix[subset], known=self.labels.known[subset])
        if not labels.known.any():
            return False
        trial = Search(labels, self.all_groups[subset], self.request, self.budget)
        if not trial.learnable or not len(trial.folds.scored):
            return False
        so_far = self._so_far()
        for view in dict.fromkeys(so_far.picks[at].candidate.view for at in np.argsort(-so_far.shares)[:4]):
            view = view.take(np.searchsorted(self.rows, subset[labels.known]))
            for method in (each for each in trial._unasked(view) if each.closed_form):
                trial._run(method, view, regardless=True)
        selector = trial.selector()
        before = selector.blend(trial.finished)
        trial.add(views)
        return selector.gain(selector.blend(trial.finished), before)[0] > 0
