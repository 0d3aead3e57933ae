"""Scoring a model on labelled data, alone or against an older one."""

from typing import Any

import numpy as np
from scipy.stats import t as student

from headstart.data.spelling import find_column, key
from headstart.data.table import LABEL, Table
from headstart.errors import UserError
from headstart.heads.metrics import Answers, metrics_for, per_class, wilson
from headstart.model.model import Model, Output, Predictions, answers


def _answers(output: Output, table: Table, found: Predictions, column: str) -> tuple[Answers, np.ndarray, np.ndarray]:
    """Every row's answer, which rows can be scored, and which have a label that the model has never seen."""
    target, cells = output.target, table.frame[column]
    truth, known = target.encode(cells)
    known[list(found.errors)] = False
    if not known.any():
        why = f"cannot be read ({min(found.errors.values())})" if found.errors else f"have no value for {column!r}"
        raise UserError(f"There is nothing to score: the rows {why}.")
    unseen = np.zeros(len(cells), bool)
    if target.task != "number":
        unseen = known & (np.array([len(set(map(key, target.labels_in(cell)))) for cell in cells]) > truth.sum(1))
    return answers(target, output.decision, found.predicted[target.name], truth), known, unseen


def _merits(scored: Answers, unseen: np.ndarray) -> np.ndarray:
    """How well each row went, higher being better: 1 for a right answer, or minus the size of the error."""
    return -np.abs(scored.errors) if scored.task == "number" else (scored.right & ~unseen).astype(float)


def _paired(new: np.ndarray, old: np.ndarray, task: str) -> dict[str, Any]:
    gains = new - old
    # One win and one loss more keep a handful of disagreements from looking certain (Agresti and Min 2005).
    padded = gains if task == "number" else np.concatenate([gains, [1, -1]])
    half = (
        student.ppf(0.975, len(padded) - 1) * padded.std(ddof=1) / np.sqrt(len(padded)) if len(padded) > 1 else np.inf
    )
    low, high = float(padded.mean() - half), float(padded.mean() + half)
    sign = -1 if task == "number" else 1
    return {
        "metric": "mae" if task == "number" else "accuracy",
        "old": sign * float(old.mean()),
        "new": sign * float(new.mean()),
        "gain": float(gains.mean()),
        "low": max(low, -1e300),
        "high": min(high, 1e300),
        "verdict": "worse" if high < 0 else "better" if low > 0 else "no clear difference",
    }


def _column(table: Table, model: Model, name: str) -> str:
    alone = len(model.outputs) == 1
    return (
        find_column(name, table.frame.columns)
        or (alone and find_column(LABEL, table.frame.columns))
        or table.column(name)
    )


def evaluate(model: Model, table: Table, labels: list[str] | None, against: Model | None) -> dict[str, Any]:
    """The first output's scores, and under `outputs` those of each where there are several.

    `labels` has a column for each output; by default, those that have the outputs' names.
    """
    if labels and len(labels) != len(model.outputs):
        raise UserError(f"The model predicts {', '.join(model.outputs)}: give one column of labels for each.")
    named = map(table.column, labels) if labels else (_column(table, model, name) for name in model.outputs)
    columns = dict(zip(model.outputs, named, strict=True))
    found, before = model.predict(table), against.predict(table) if against else None
    results = {}
    for name, output in model.outputs.items():
        every, known, unseen = _answers(output, table, found, columns[name])
        scored, merits = every.take(known), _merits(every, unseen)
        result: dict[str, Any] = {"n": int(known.sum())}
        result |= {metric: float(measure(scored)) for metric, measure in metrics_for(every.task).items()}
        if every.task != "number":
            result["accuracy"] = float(merits[known].mean())
            result["accuracy_low"], result["accuracy_high"] = wilson(result["accuracy"], result["n"])
            result |= {"per_class": per_class(scored, output.target.classes), "unknown_labels": int(unseen.sum())}
        result |= {"unfamiliar": int(found.unfamiliar[known].sum()), "unreadable": len(found.errors)}
        if against and before:
            rival = against.outputs.get(name) or (
                next(iter(against.outputs.values())) if len(model.outputs) == 1 else None
            )
            if rival is None or rival.target.task != every.task:
                raise UserError(
                    f"The two models cannot be compared: the old one does not predict {name!r} in the same way."
                )
            theirs, also_known, their_unseen = _answers(rival, table, before, columns[name])
            result["against"] = _paired(
                merits[known & also_known], _merits(theirs, their_unseen)[known & also_known], every.task
            )
        results[name] = result
    return next(iter(results.values())) | ({"outputs": results} if len(results) > 1 else {})
