"""The candidates for one target."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from headstart.data.dataset import Labels
from headstart.data.folds import plan_folds, plan_forward
from headstart.errors import UserError
from headstart.heads import links
from headstart.heads.metrics import metric_name
from headstart.methods import METHODS
from headstart.methods.contract import Goal, Method, View
from headstart.methods.fading import Fading
from headstart.planner.budget import Budget
from headstart.planner.request import NO_TRANSFER, SPARSE, TUNE, Request
from headstart.planner.selection import Blend, Selector
from headstart.planner.validation import Candidate, judged_rows, planned_seconds, validate

ROOM = 0.10  # below this share of errors, another encoder is unlikely to pay
MOST_SHOWN = 300


class Search:
    """`rows` are the data's rows that have a label for this target, and `shown` those of them that show the fit.

    `groups`, `seen` (by an earlier model) and each column of `aside` have a value for each of the data's rows.
    """

    def __init__(
        self,
        labels: Labels,
        groups: np.ndarray,
        request: Request,
        budget: Budget,
        seen: np.ndarray | None = None,
        aside: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.labels, self.target, self.all_groups = labels, labels.target, groups
        self.request, self.budget, self.rows = request, budget, np.flatnonzero(labels.known)
        self.goal = Goal(self.target.task, labels.matrix[self.rows].astype(np.float32), request.settings, request.seed)
        own = {name: each[self.rows] for name, each in (aside or {}).items()}
        self.times, self.difficulty = own.get("time"), own.get("difficulty")
        seen, count = np.zeros(len(self.rows), bool) if seen is None else seen[self.rows], request.settings.folds
        if self.times is None:
            self.folds = plan_folds(self.goal.task, self.goal.targets, groups[self.rows], count, request.seed, seen)
        else:
            self.folds = plan_forward(self.times, groups[self.rows], count, seen)
            self.goal.ages = (self.times.max() - self.times) / np.ptp(self.times)
        self.judged = judged_rows(self.folds)
        self.shown = np.sort(np.random.default_rng(0).permutation(len(self.rows))[:MOST_SHOWN])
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
        return [each for each in self.finished if not (each.view.pretrained or each.view.borrows)]

    @property
    def eligible(self) -> list[Candidate]:
        """The candidates that may ship. A method that the user names is obeyed, and the guard then only reports."""
        asked, named = self.request.methods, self.request.named

        def is_named(each: Candidate) -> bool:
            method = each.method.base if isinstance(each.method, Fading) else each.method
            names = {method.name, TUNE if each.recipe else "", SPARSE if each.view.branch.startswith(SPARSE) else ""}
            return bool(names & set(named))

        chosen = list(filter(is_named, self.finished))
        if chosen and not self.request.heads:
            return chosen
        chosen = chosen or self.finished  # what was named may have diverged, or been interrupted
        if (asked or not len(self.folds.scored)) and NO_TRANSFER not in asked:
            transferred = {each.view.kind for each in chosen if each.view.pretrained}
            chosen = [
                each for each in chosen if each.view.pretrained or each.recipe or each.view.kind not in transferred
            ]
        return chosen

    def narrow(self, kept: np.ndarray) -> None:
        """From now on, judge on these of the judged rows alone."""
        if len(kept) < len(self.judged):
            self.folds = replace(self.folds, scored=self.folds.scored[kept])
            self.judged, self._blends = self.folds.scored, {}
            for each in self.finished:
                each.settle([scores[kept] for scores in each.scores], self.goal, self.folds)

    def selector(self, rows: np.ndarray | None = None) -> Selector:
        rows = np.arange(len(self.judged)) if rows is None else rows
        return Selector(self.goal, self.goal.targets[self.judged], self.folds.groups[self.judged], rows)

    def _run(self, method: Method, view: View, regardless: bool = False) -> None:
        if any(each.method.label == method.label and each.view is view for each in self.candidates):
            return
        rivals = [
            each for each in self.finished if (each.view.branch, each.view.borrows) == (view.branch, view.borrows)
        ]
        regardless = regardless or not rivals
        seconds = planned_seconds(method, view, self.goal, self.folds)
        if self.budget.spend(f"{method.label} on {view.branch}, {view.tap}", seconds, regardless):
            rival = None if regardless or method.closed_form else min(rivals, key=lambda each: each.loss)
            self.candidates.append(validate(method, view, self.goal, self.folds, self.budget, rival))

    def _unasked(self, view: View) -> list[Method]:
        suited = [
            each for each in METHODS.values() if each.applies(view, self.goal) and each.promising(view, self.goal)
        ]
        return [variant for each in suited for variant in each.variants(view)]

    def add(self, views: list[View]) -> None:
        """Rank views of all the data's rows with the closed-form heads, or else with the first head that applies."""
        for view in [each.take(self.rows) for each in views] if self.learnable else ():
            methods = self._unasked(view)
            for method in [each for each in methods if each.closed_form] or methods[:1]:
                self._run(method, view)
            view.forget()

    def add_costly(self, view: View) -> None:
        """Every other head that promises, on a view that was added."""
        taken = dict.fromkeys(each.view for each in self.finished if each.view.scaler is view.scaler)
        for own in taken if len(self.folds.scored) else ():
            for method in self._unasked(own):
                self._run(method, own)

    def fade(self) -> None:
        """The two best heads that can weigh rows, again with old rows fading."""
        weighing = [each for each in self.eligible if getattr(each.method, "weighs", False)]
        for each in sorted(weighing, key=lambda each: each.loss)[:2]:
            self._run(Fading(each.method, each.strengths[0]), each.view, regardless=True)

    def finish(self) -> None:
        """The heads that the user named; and the costly ones, without transfer and on the best pretrained view."""
        ranked = [each.view for each in sorted(self.finished, key=lambda each: each.loss)]
        for name in self.request.heads if self.learnable else ():
            suited = [each for each in ranked if METHODS[name].applies(each, self.goal)]
            for view in {each.branch: each for each in reversed(suited)}.values():
                for method in METHODS[name].variants(view):
                    self._run(method, view, regardless=True)
            if not any(each.method.name == name for each in self.eligible):
                raise UserError(f"The method {name} does not apply to this data with these encoders.")
        best = [each for each in ranked if each.pretrained and each.bare][:1]
        wanted = best and not self.request.named and (self.goal.settings.penalty != "l2" or self.has_room())
        for view in dict.fromkeys(
            [each for each in ranked if each.bare and not each.pretrained] + (best if wanted else [])
        ):
            self.add_costly(view)
        if self.times is not None:
            self.fade()

    def so_far(self) -> Blend:
        if len(self.finished) not in self._blends:
            self._blends[len(self.finished)] = self.selector().blend(self.finished)
        return self._blends[len(self.finished)]

    def has_room(self, room: float = ROOM) -> bool:
        """Whether enough is still wrong for more work to be likely to pay."""
        if not len(self.folds.scored) or not self.learnable:
            return False
        scores = self.so_far().scores(np.arange(len(self.judged)))
        targets = self.goal.targets[self.judged]
        if self.goal.task == "class":
            right = targets[np.arange(len(targets)), scores.argmax(1)]
            recalls = right @ targets[:, targets.any(0)] / targets.sum(0)[targets.any(0)]
            return bool(1 - min(right.mean(), recalls.mean()) > room)
        blind = np.tile(links.prior(self.goal.task, targets), (len(targets), 1))
        return bool(
            links.losses(self.goal.task, scores, targets).mean()
            > room * links.losses(self.goal.task, blind, targets).mean()
        )

    def would_gain(self, subset: np.ndarray, views: list[View]) -> bool:
        """Whether `views` of a subset of the data add to the blend's main members, refitted on that subset."""
        labels = replace(self.labels, matrix=self.labels.matrix[subset], known=self.labels.known[subset])
        if not labels.known.any():
            return False
        trial = Search(labels, self.all_groups[subset], self.request, self.budget)
        if not trial.learnable or not len(trial.folds.scored):
            return False
        so_far = self.so_far()
        for view in dict.fromkeys(so_far.picks[at].candidate.view for at in np.argsort(-so_far.shares)[:4]):
            view = view.take(np.searchsorted(self.rows, subset[labels.known]))
            for method in (each for each in trial._unasked(view) if each.closed_form):
                trial._run(method, view, regardless=True)
        selector = trial.selector()
        before = selector.blend(trial.finished)
        trial.add(views)
        return selector.gain(selector.blend(trial.finished), before)[0] > 0
