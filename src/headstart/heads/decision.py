"""Calibrated probabilities, to the labels that are given."""

from dataclasses import dataclass

import numpy as np

from headstart.heads.metrics import FOR_LABELS, Answers
from headstart.parts import part

NEVER = 2.0


@part("decision")
@dataclass
class Decision:
    """Each class's odds are multiplied by its `boost`. A class whose probability reaches its `threshold` is given."""

    task: str
    boost: np.ndarray
    threshold: np.ndarray

    def __call__(self, predicted: np.ndarray) -> np.ndarray:
        if self.task == "number":
            return predicted
        reached = predicted >= self.threshold
        if self.task == "multilabel":
            return reached | (predicted * self.boost > 1 - predicted)
        urgency = np.where(reached, predicted / np.maximum(self.threshold, 1e-30), -1)
        likeliest = (predicted * self.boost).argmax(1, keepdims=True)
        winner = np.where(reached.any(1, keepdims=True), urgency.argmax(1, keepdims=True), likeliest)
        return winner == np.arange(len(self.boost))


def fit_decision(
    task: str, predicted: np.ndarray, truth: np.ndarray, metric: str, recall: dict[int, float]
) -> Decision:
    """From held-out probabilities. Metrics that count each class alike lift the rare ones."""
    threshold, boost = np.full(truth.shape[1], NEVER), np.ones(truth.shape[1])
    if metric in ("balanced_accuracy", "macro_f1"):
        share = (truth.sum(0) + 1) / (len(truth) + 2)
        lift = (1 - share) / share if task == "multilabel" else 1 / share
        choices = [
            Decision(task, lift**power, threshold)
            for power in ([1] if metric != "macro_f1" else [0.5, 0.25, 0, 0.75, 1])
        ]
        boost = max(
            choices, key=lambda each: FOR_LABELS[metric](Answers(task, truth, predicted, each(predicted)))
        ).boost
    for column, wanted in recall.items():
        # A new example falls below the k-th lowest of n held-out ones with probability k / (n + 1).
        own = np.sort(predicted[truth[:, column] > 0, column])
        if len(own):
            threshold[column] = min(own[max(0, int((1 - wanted) * (len(own) + 1) + 1e-9) - 1)], 0.5)
    return Decision(task, boost, threshold)
