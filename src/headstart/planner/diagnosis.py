"""What the held-out answers say about the data: would more labels help, and which labels look wrong."""

from dataclasses import replace
from typing import Any

import numpy as np

from headstart.data.folds import sample, strata_of
from headstart.heads import links
from headstart.heads.decision import fit_decision
from headstart.heads.metrics import Answers, headline
from headstart.model.model import answers
from headstart.planner.estimate import HeldOut
from headstart.planner.search import Search
from headstart.planner.validation import Candidate, calibrated

SUSPECTS = 12
CONFUSION_SIDE = 20


def score_of(search: Search, scores: np.ndarray, rows: np.ndarray) -> float:
    """Accuracy or R² of one head's raw scores."""
    task, truth = search.goal.task, search.goal.targets[rows]
    predicted = links.predict(task, calibrated(task, scores, truth))
    return headline(answers(search.target, fit_decision(task, predicted, truth, "", {}), predicted, truth))


def learning_curve(search: Search, candidate: Candidate) -> list[tuple[int, float]]:
    """One head trained on an eighth, a quarter and a half of the groups and scored on the others; then on all."""
    goal, view, groups = search.goal, candidate.view, search.folds.groups
    rng, strata, points = np.random.default_rng(goal.seed), strata_of(goal.task, goal.targets), {}
    seconds = candidate.method.seconds(view, goal)
    repeats = 4 if seconds < 0.1 else 1
    if search.budget.spend(f"the learning curve of {view.branch}", repeats * seconds):
        for share in (1 / 8, 1 / 4, 1 / 2):
            found = []
            for _ in range(repeats):
                training = sample(groups, strata, share, rng)
                rest = np.setdiff1d(search.judged, training)
                if len(rest) and len(training) > 3 and np.ptp(goal.targets[training], axis=0).any():
                    head = candidate.method.learner(view.take(training), goal.take(training)).head(
                        candidate.strengths[0]
                    )
                    found.append((len(training), score_of(search, head.scores(view.features[rest]), rest)))
            if found:
                size, score = np.mean(found, axis=0)
                points[round(size)] = float(score)
    return sorted((points | {view.rows: score_of(search, candidate.scores[0], search.judged)}).items())


def gains(curves: dict[str, list[tuple[int, float]]]) -> dict[str, Any] | None:
    """The better start and the higher end, and the rows with which transfer reaches what all give without it."""
    if len(curves) < 2 or min(map(len, curves.values())) < 2:
        return None
    ours, theirs = curves["with transfer"], curves["without transfer"]
    return {
        "start": ours[0][1] - theirs[0][1],
        "start_rows": ours[0][0],
        "rows_to_match": next((rows for rows, score in ours if score >= theirs[-1][1]), None),
        "end": ours[-1][1] - theirs[-1][1],
    }


def verdict(training: float, estimate: dict[str, Any], blind: float) -> str:
    """From the scores on training rows and on held-out rows, and that of ignoring the input."""
    if estimate["low"] <= blind:
        return "no signal"
    if training - estimate["value"] > 0.1:
        return "overfitting"
    return "underfitting" if 1 - training > 0.3 * (1 - blind) else "sound"


def blind_score(truth: np.ndarray, task: str) -> float:
    return 0.0 if task == "number" else float(np.unique(truth, axis=0, return_counts=True)[1].max() / len(truth))


def confusion(held: HeldOut, classes: list[Any]) -> dict[str, Any]:
    """Rows are labels and columns are answers. Of many classes, those in the commonest mix-ups are shown."""
    once = held.answers.take(np.arange(len(held.groups)))
    counts = (once.truth.T @ once.given).astype(int)
    mistakes = counts * (1 - np.eye(len(counts)))
    worst = np.column_stack(np.unravel_index(np.argsort(-mistakes, axis=None, kind="stable"), counts.shape)).ravel()
    shown = (
        list(dict.fromkeys(worst.tolist()))[:CONFUSION_SIDE]
        if len(counts) > CONFUSION_SIDE
        else list(range(len(counts)))
    )
    return {
        "classes": [str(classes[at]) for at in shown],
        "counts": counts[np.ix_(shown, shown)].tolist(),
        "totals": counts.sum(1)[shown].tolist(),
    }


def suspects(search: Search, held: HeldOut) -> list[dict[str, Any]]:
    """The rows whose label the held-out model finds least likely."""
    task = search.goal.task
    truth, predicted = held.by_row(held.answers.truth), held.by_row(held.answers.predicted)
    if task == "number":
        doubt, guess = np.abs(truth - predicted)[:, 0], predicted
    else:
        guess = predicted == predicted.max(1, keepdims=True) if task == "class" else predicted > 0.5
        doubt = np.abs(truth - predicted).max(1) * ~Answers(task, truth, predicted, guess).right

    shown = replace(search.target, centre=0.0, scale=1.0).shown  # the answers are in the user's unit already
    return [
        {
            "row": int(search.rows[search.judged[at]]),
            "label": shown(truth[at]),
            "predicted": shown(guess[at]),
            "confidence": float(predicted[at].max()) if task == "class" else None,
        }
        for at in np.argsort(-doubt, kind="stable")[:SUSPECTS]
        if doubt[at] > 0
    ]
