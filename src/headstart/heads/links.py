"""Scores to predictions and losses, for each task.

Each link is the canonical one of its loss, so the loss's gradient is always prediction minus target.
"""

import numpy as np


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def predict(task: str, scores: np.ndarray) -> np.ndarray:
    if task == "multilabel":
        return 1 / (1 + np.exp(-np.maximum(scores, -80)))
    return softmax(scores) if task == "class" else scores


def inverse(task: str, predictions: np.ndarray, floor: float) -> np.ndarray:
    """Scores for predictions, with probabilities kept `floor` away from 0 and 1."""
    if task == "number":
        return predictions
    return np.log((predictions + floor) / (1 if task == "class" else 1 + floor - predictions))


def losses(task: str, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A loss a row: log loss, summed over labels where there are several, or half the squared error."""
    if task == "class":
        top = scores.max(1)
        return top + np.log(np.exp(scores - top[:, None]).sum(1)) - (scores * targets).sum(1)
    if task == "multilabel":
        return (np.logaddexp(0, scores) - scores * targets).sum(1)
    return 0.5 * ((scores - targets) ** 2).sum(1)


def soften(task: str, targets: np.ndarray) -> np.ndarray:
    """Targets with one row's worth of doubt, so that a few right answers do not give certainty (Platt 1999)."""
    if task == "number":
        return targets
    doubt = 1 / (len(targets) + 2)
    return targets * (1 - doubt) + doubt / (targets.shape[1] if task == "class" else 2)


def prior(task: str, targets: np.ndarray) -> np.ndarray:
    """The scores of a model that ignores its input."""
    return inverse(task, targets.mean(0, dtype=float), 0.5 / len(targets))


def temperature(task: str, scores: np.ndarray, targets: np.ndarray) -> float:
    """The factor, zero or more, with which scores added to the prior have the least loss. By Newton's method."""
    offset, soft = prior(task, targets).astype(np.float32), soften(task, targets)
    factor, low, high = 0.0, 0.0, np.inf
    for _ in range(30):
        guess = predict(task, offset + np.float32(factor) * scores)
        slope = float(((guess - soft) * scores).sum())
        if task == "class":
            bend = float((guess * scores**2).sum() - ((guess * scores).sum(1) ** 2).sum())
        else:
            bend = float((scores**2 * (guess * (1 - guess) if task == "multilabel" else 1)).sum())
        low, high = (factor, high) if slope < 0 else (low, factor)
        step = factor - slope / max(bend, 1e-12)
        if high == 0 or abs(step - factor) <= 0.01 * factor:
            break
        factor = step if low < step < high else (low + high) / 2
    return factor
