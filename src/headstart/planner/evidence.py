"""One target's search, to the output that ships and the evidence for it."""

from typing import Any

import numpy as np

from headstart.heads import links
from headstart.heads.metrics import headline, metric_name, metrics_for, per_class
from headstart.model.model import Member, Output, answers
from headstart.planner import diagnosis
from headstart.planner.estimate import HeldOut, decide, hold_out
from headstart.planner.search import Search
from headstart.planner.selection import Blend


def _output(search: Search, blend: Blend, recall: dict[int, float]) -> Output:
    members = []
    for pick, weight in zip(blend.picks, blend.weights, strict=True):
        view, head = pick.candidate.view, pick.candidate.head(pick.candidate.strengths[pick.option], search.goal)
        members.append(Member(view.branch, view.tap, view.scaler, head, float(weight * pick.factor)))
    return Output(search.target, members, blend.bias, decide(search, blend, np.arange(len(search.judged)), recall))


def _training_score(search: Search, blend: Blend, output: Output) -> float:
    rows = search.shown
    parts = (
        m.weight * m.head.scores(p.candidate.view.features[slice(None) if p.candidate.recipe else rows])
        for m, p in zip(output.members, blend.picks, strict=True)
    )
    predicted = links.predict(search.goal.task, sum(parts, np.tile(blend.bias, (len(rows), 1))))
    return headline(answers(search.target, output.decision, predicted, search.goal.targets[rows]))


def _candidates(search: Search, blend: Blend) -> list[dict[str, Any]]:
    shares = {pick.candidate: float(share) for pick, share in zip(blend.picks, blend.shares, strict=True)}
    listed = []
    for each in sorted(search.candidates, key=lambda each: np.inf if each.stopped else each.loss):
        scored = not each.stopped and len(search.folds.scored)
        listed.append(
            {
                "encoder": each.view.branch,
                "tap": each.view.tap,
                "method": each.method.label,
                "recipe": each.recipe,
                "borrows": each.view.borrows,
                "pretrained": each.view.pretrained,
                "score": diagnosis.score_of(search, each.scores[0], search.judged) if scored else None,
                "loss": each.loss if scored else None,
                "seconds": each.seconds,
                "weight": shares.get(each, 0.0),
                "stopped": each.stopped,
            }
        )
    return listed


def _curves(search: Search) -> dict[str, Any]:
    curves = {}
    for pretrained, name in ((True, "with transfer"), (False, "without transfer")):
        side = [
            each
            for each in search.finished
            if each.view.pretrained == pretrained and each.view.bare and not each.recipe
        ]
        if side:
            curves[name] = diagnosis.learning_curve(search, min(side, key=lambda each: each.loss))
    return curves


def _measured(search: Search, held: HeldOut, plain: HeldOut, training: float) -> dict[str, Any]:
    task, classes = search.goal.task, search.target.classes
    estimate = held.interval(metric_name(task, None))
    blind = diagnosis.blind_score(search.goal.targets[search.judged], task)
    found: dict[str, Any] = {
        "estimate": estimate,
        "baseline": plain.interval(estimate["metric"]),
        "gain": held.gain_over(plain),
        "metric": estimate if search.metric == estimate["metric"] else held.interval(search.metric),
        "scores": {name: float(measure(held.answers)) for name, measure in metrics_for(task).items()}
        | {estimate["metric"]: estimate["value"]},
        "fit": {"training": training, "blind": blind, "verdict": diagnosis.verdict(training, estimate, blind)},
        "curves": (curves := _curves(search)),
        "gains": diagnosis.gains(curves),
        "suspects": diagnosis.suspects(search, held),
    }
    if task == "number":
        pairs = np.column_stack([held.by_row(held.answers.truth), held.by_row(held.answers.predicted)])
        return found | {"scatter": pairs[:: 1 + len(pairs) // 600].tolist()}
    found |= {"per_class": per_class(held.answers, classes, held.repeats), "reliability": held.answers.reliability()}
    return found | ({"confusion": diagnosis.confusion(held, classes)} if task == "class" else {})


def _winning_recipe(blend: Blend) -> dict[str, Any] | None:
    tuned = [blend.picks[at].candidate for at in np.argsort(-blend.shares) if blend.picks[at].candidate.recipe]
    return {"method": tuned[0].method.name, **tuned[0].recipe} if tuned else None


def _borrowing(blend: Blend) -> str:
    """The method with the most say, of those that learn from a source."""
    ranked = (blend.picks[at].candidate for at in np.argsort(-blend.shares))
    return next((each.view.branch if each.view.bare else each.method.name for each in ranked if each.view.borrows), "")


def _half_life(search: Search, blend: Blend) -> float | None:
    """That of the fading member with the most say, in the unit of the times."""
    fading = [blend.picks[at] for at in np.argsort(-blend.shares) if blend.picks[at].candidate.method.name == "fade"]
    if search.times is None or not fading:
        return None
    return float(fading[0].candidate.strengths[fading[0].option] * np.ptp(search.times))


def conclude(search: Search, costs: dict[str, float], recall: dict[int, float]) -> tuple[Output, dict[str, Any]]:
    """`costs` has each branch's work at prediction, by which ties are broken."""
    eligible, plain = search.eligible, search.plain
    blend = search.selector().choose(eligible, costs)
    output = _output(search, blend, recall)
    evidence: dict[str, Any] = {
        "target": search.target.name,
        "task": search.goal.task,
        "classes": len(search.target.classes),
        "rows": len(search.rows),
        "scored": len(search.folds.scored),
        "transfer": bool(blend.pretrained),
        "tried_transfer": any(each.view.pretrained or each.view.borrows for each in search.candidates),
        "borrowed": blend.borrows,
        "recipe": (recipe := _winning_recipe(blend)),
        "method": recipe["method"] if recipe else _borrowing(blend),
        "beside": (beside := sorted({name for each in blend.picks for name in each.candidate.beside})),
        "dropped": sorted({name for each in search.candidates for name in each.beside} - {*beside}),
        "timed": search.times is not None,
        "half_life": _half_life(search, blend),
        "recall": {str(search.target.classes[at]): wanted for at, wanted in recall.items()},
        "candidates": _candidates(search, blend),
        "estimate": None,
        "baseline": None,
    }
    if search.learnable and len(search.folds.scored):
        ways = [lambda selector: selector.choose(eligible, costs), lambda selector: selector.blend(plain)]
        found = hold_out(search, recall, *ways[: 1 if eligible == plain else 2])
        evidence |= _measured(search, found[0], found[-1], _training_score(search, blend, output))
        if any(each.view.borrows for each in eligible) and any(not each.view.borrows for each in search.finished):
            own = [each for each in search.finished if not each.view.borrows]
            (alone,) = hold_out(search, recall, lambda selector: selector.choose(own, costs))
            evidence["target_only"] = alone.interval(evidence["estimate"]["metric"])
        if search.goal.task == "number":
            output.margin = float(np.quantile(np.abs(found[0].answers.errors), 0.9, method="higher"))
    return output, evidence
