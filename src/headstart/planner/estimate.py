"""How good the model is on new data, allowing for everything that was chosen on this data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import t as student

from headstart.data.folds import deal, strata_of
from headstart.heads import links
from headstart.heads.decision import Decision, fit_decision
from headstart.heads.metrics import Answers, metrics_for, wilson
from headstart.model.model import answers
from headstart.planner.search import Search
from headstart.planner.selection import Blend, Selector
from headstart.planner.validation import standard_error

PARTS = 8
RESAMPLES = 200
# Held-out scores share training rows, so their mean varies more than that of independent ones (Bates et al. 2023).
SHARED_TRAINING = 1.15


@dataclass
class HeldOut:
    """The answers of blends that were chosen without the row in question. `rows` gives each one's scored row.

    `lone` is the share of rows that are their class's only one. Held out they would be missed, as about that share
    of new rows will be, for belonging to a class not seen at all (Good 1953).
    """

    answers: Answers
    rows: np.ndarray
    groups: np.ndarray
    lone: float

    @property
    def repeats(self) -> int:
        return len(self.rows) // len(self.groups)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """The mean over the repeats."""
        ordered = values[np.argsort(self.rows, kind="stable")]
        return ordered.reshape(len(self.groups), self.repeats, *values.shape[1:]).mean(1)

    def quantile(self) -> float:
        return SHARED_TRAINING * float(student.ppf(0.975, max(1, len(set(self.groups)) - 1)))

    def interval(self, metric: str) -> dict[str, Any]:
        """Wilson's for accuracy, on as many rows as the groups are worth; otherwise from resampling the groups."""
        measure = metrics_for(self.answers.task)[metric]
        value = float(measure(self.answers))
        if metric == "accuracy":
            right, count = self.by_row(self.answers.right), len(self.groups)
            clustered = (standard_error(right, self.groups) / max(standard_error(right, np.arange(count)), 1e-12)) ** 2
            value *= 1 - self.lone
            low, high = wilson(value, count / (1 - self.lone) / max(1, clustered), self.quantile())
        else:
            which = np.unique(self.groups, return_inverse=True)[1][self.rows]
            rng, count = np.random.default_rng(0), which.max() + 1
            draws = (np.bincount(rng.integers(count, size=count), minlength=count)[which] for _ in range(RESAMPLES))
            half = self.quantile() * float(
                np.std([measure(self.answers.take(np.repeat(np.arange(len(which)), each))) for each in draws])
            )
            low = value - half if metric == "r2" else max(0.0, value - half)
            high = value + half if metric in ("mae", "rmse", "log_loss") else min(1.0, value + half)
        return {"metric": metric, "value": value, "low": low, "high": high}

    def gain_over(self, other: "HeldOut") -> dict[str, float]:
        """The paired difference in accuracy or R²."""

        def merits(held: HeldOut) -> np.ndarray:
            given = held.answers
            return held.by_row(-(given.errors**2) / given.truth.var() if given.task == "number" else given.right)

        gains = (merits(self) - merits(other)) * (1 - self.lone)
        half = self.quantile() * standard_error(gains, self.groups)
        return {"value": float(gains.mean()), "low": float(gains.mean() - half), "high": float(gains.mean() + half)}


def decide(search: Search, blend: Blend, rows: np.ndarray, recall: dict[int, float]) -> Decision:
    predicted = links.predict(search.goal.task, blend.scores(rows))
    return fit_decision(search.goal.task, predicted, search.goal.targets[search.judged[rows]], search.metric, recall)


def hold_out(search: Search, recall: dict[int, float], *ways: Callable[[Selector], Blend]) -> list[HeldOut]:
    """Repeat each way of choosing on part of the groups, with its calibration and thresholds, and answer the rest."""
    task, truth, groups = search.goal.task, search.goal.targets[search.judged], search.folds.groups[search.judged]
    rng, rows = np.random.default_rng(search.goal.seed + 1), []
    found: list[list[Answers]] = [[] for _ in ways]
    small = truth.size <= 10_000
    for _ in range(2 if small else 1):
        part = deal(groups, strata_of(task, truth), PARTS if small else PARTS // 2, rng)
        for each in np.unique(part):
            # A single group cannot be split. Its scores were still held out from every head.
            inside, outside = np.flatnonzero((part != each) | (part == each).all()), np.flatnonzero(part == each)
            selector = search.selector(inside)
            rows.append(outside)
            for way, so_far in zip(ways, found, strict=True):
                blend = way(selector)
                predicted = links.predict(task, blend.scores(outside))
                so_far.append(answers(search.target, decide(search, blend, inside, recall), predicted, truth[outside]))

    def joined(parts: list[Answers]) -> Answers:
        return Answers(
            task, *(np.concatenate([getattr(each, name) for each in parts]) for name in ("truth", "predicted", "given"))
        )

    lone = float((search.goal.targets.sum(0) == 1).sum() / len(search.rows)) if task == "class" else 0.0
    return [HeldOut(joined(parts), np.concatenate(rows), groups, lone) for parts in found]
